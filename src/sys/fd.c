#include "sys/fd.h"

#include <errno.h>
#include <unistd.h>

enum { LEAST_READ_BYTES = 4096 };

void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

bool fd_write_some(int fd, Str *rest)
{
    while (rest->len) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, rest->ptr, rest->len));
        if (written < 0)
            return false;
        *rest = str_skip(*rest, (size_t)written);
    }
    return true;
}

bool fd_write_all(int fd, Str bytes)
{
    return fd_write_some(fd, &bytes);
}

bool fd_is_at(int fd, const char *path, struct stat *file)
{
    struct stat named;
    return fstat(fd, file) == 0 && stat(path, &named) == 0 && named.st_dev == file->st_dev &&
           named.st_ino == file->st_ino;
}

bool fd_read_all(int fd, size_t limit_bytes, Buf *out)
{
    size_t start = out->len;
    for (;;) {
        char *end = buf_reserve(out, LEAST_READ_BYTES);
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, end, out->capacity - out->len - 1));
        if (got <= 0)
            return got == 0;
        out->len += (size_t)got;
        if (out->len - start > limit_bytes) {
            errno = EFBIG;
            return false;
        }
    }
}
