#include "sys/kernel_file.h"

#include "base/units.h"
#include "sys/fd.h"

#include <fcntl.h>
#include <unistd.h>

enum { CHUNK_BYTES = 4096 };

bool kernel_file_read(int folder_fd, const char *path, Buf *text)
{
    buf_clear(text);
    AUTO_CLOSE int fd = openat(folder_fd, path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fd_read_all(fd, 256 * MIB, text);
}

bool kernel_file_reread(int fd, Buf *text)
{
    buf_clear(text);
    for (;;) {
        ssize_t count = pread(fd, buf_reserve(text, CHUNK_BYTES), CHUNK_BYTES, (off_t)text->len);
        if (count < 0)
            return false;
        text->len += (size_t)count;
        /* The kernel gives as many lines as fit a page, so one that is half empty is the last. */
        if (count < CHUNK_BYTES / 2)
            return true;
    }
}

bool kernel_file_write(int folder_fd, const char *path, const char *text)
{
    AUTO_CLOSE int fd = openat(folder_fd, path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && fd_write_all(fd, str_from(text));
}

int64_t kernel_next_number(Str *rest)
{
    size_t at = 0;
    uint64_t number = 0;
    while (at < rest->len && ascii_is_space(rest->ptr[at]))
        at++;
    for (; at < rest->len && ascii_is_digit(rest->ptr[at]); at++)
        number = number * 10 + (uint64_t)(rest->ptr[at] - '0');
    while (at < rest->len && !ascii_is_space(rest->ptr[at]))
        at++;
    *rest = str_skip(*rest, at);
    return (int64_t)number;
}

int64_t kernel_keyed_number(Str text, const char *key, int64_t fallback)
{
    Str word = str_from(key);
    for (ptrdiff_t at; (at = str_find(text, word)) >= 0;) {
        bool starts_line = at == 0 || text.ptr[at - 1] == '\n';
        text = str_skip(text, (size_t)at + word.len);
        if (starts_line && text.len && ascii_is_space(text.ptr[0]))
            return kernel_next_number(&text);
    }
    return fallback;
}
