/* A Buf is text that grows on the heap. A zeroed Buf is empty. */
#pragma once

#include "base/alloc.h"
#include "base/str.h"

#include <stdarg.h>

typedef struct {
    char *ptr;
    size_t len;
    size_t capacity;
} Buf;

void buf_grow(Buf *buf, size_t extra_bytes);

/* Makes room for `extra_bytes` and a NUL, and returns where they go. The caller adds to `len`. */
static inline char *buf_reserve(Buf *buf, size_t extra_bytes)
{
    if (!buf->ptr || buf->capacity - buf->len <= extra_bytes)
        buf_grow(buf, extra_bytes);
    return buf->ptr + buf->len;
}

static inline void buf_add(Buf *buf, Str text)
{
    if (text.len)
        memcpy(buf_reserve(buf, text.len), text.ptr, text.len);
    buf->len += text.len;
}

static inline void buf_add_char(Buf *buf, char c)
{
    *buf_reserve(buf, 1) = c;
    buf->len++;
}

static inline void buf_add_cstr(Buf *buf, const char *text)
{
    buf_add(buf, str_from(text));
}

void buf_add_repeated(Buf *buf, char c, size_t count);
void buf_add_int(Buf *buf, int64_t number);
void buf_printf(Buf *buf, const char *format, ...) PRINTF_LIKE(2);
void buf_vprintf(Buf *buf, const char *format, va_list arguments) VPRINTF_LIKE(2);

/* Both are valid until the next change. */
static inline Str buf_str(const Buf *buf)
{
    return (Str){buf->ptr ? buf->ptr : "", buf->len};
}

static inline const char *buf_cstr(Buf *buf)
{
    *buf_reserve(buf, 0) = '\0';
    return buf->ptr;
}

static inline void buf_clear(Buf *buf)
{
    buf->len = 0;
}

void buf_drop_front(Buf *buf, size_t count);
void buf_free(Buf *buf);

#define AUTO_BUF __attribute__((cleanup(buf_free)))
