#include "base/buf.h"

#include <stdio.h>

enum { FIRST_CAPACITY = 128, LARGEST_STEP_BYTES = 64 << 20 };

void buf_grow(Buf *buf, size_t extra_bytes)
{
    if (extra_bytes > PTRDIFF_MAX / 2)
        out_of_memory();
    size_t grown = MAX(buf->capacity + MIN(buf->capacity, LARGEST_STEP_BYTES), FIRST_CAPACITY);
    buf->capacity = MAX(grown, buf->len + extra_bytes + 1);
    buf->ptr = xrealloc(buf->ptr, buf->capacity, 1);
}

void buf_add_repeated(Buf *buf, char c, size_t count)
{
    memset(buf_reserve(buf, count), c, count);
    buf->len += count;
}

void buf_add_int(Buf *buf, int64_t number)
{
    char digits[24];
    size_t start = sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        digits[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0)
        digits[--start] = '-';
    buf_add(buf, (Str){digits + start, sizeof digits - start});
}

void buf_vprintf(Buf *buf, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char *end = buf_reserve(buf, strlen(format));
    size_t room = buf->capacity - buf->len;
    int length = vsnprintf(end, room, format, arguments);
    if (length < 0)
        out_of_memory();
    if ((size_t)length >= room)
        vsnprintf(buf_reserve(buf, (size_t)length), (size_t)length + 1, format, again);
    va_end(again);
    buf->len += (size_t)length;
}

void buf_printf(Buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

void buf_drop_front(Buf *buf, size_t count)
{
    count = MIN(count, buf->len);
    buf->len -= count;
    if (count && buf->len)
        memmove(buf->ptr, buf->ptr + count, buf->len);
}

void buf_free(Buf *buf)
{
    free(buf->ptr);
    *buf = (Buf){0};
}
