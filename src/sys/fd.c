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

bool fd_write_all(int fd, Str bytes)
{
    while (bytes.len) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.ptr, bytes.len));
        if (written < 0)
            return false;
        bytes = str_skip(bytes, (size_t)written);
    }
    return true;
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
