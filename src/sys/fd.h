/* Descriptors. These report failure as the system calls do: false, with errno set. */
#pragma once

#include "base/buf.h"

#include <sys/stat.h>

/* Closes `*fd` unless it is negative, sets it to -1, and keeps errno. */
void fd_close(int *fd);

#define AUTO_CLOSE __attribute__((cleanup(fd_close)))

/* Takes a descriptor out of an AUTO_CLOSE variable. */
static inline int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

bool fd_write_all(int fd, Str bytes);

/* The same, for a caller that goes on after a failure: `*rest` is what has not been written. */
bool fd_write_some(int fd, Str *rest);

/* Whether `path` still names the open file. If so, `*file` is its status. */
bool fd_is_at(int fd, const char *path, struct stat *file);

/* Appends all that is left to read. More than `limit_bytes` fails with EFBIG. */
bool fd_read_all(int fd, size_t limit_bytes, Buf *out);
