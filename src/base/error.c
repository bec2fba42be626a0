#include "base/error.h"

#include "base/escape.h"

#include <errno.h>
#include <stdio.h>

/* The arguments may point into the old message, so the new one is built aside. */
VPRINTF_LIKE(3)
static void set_message(Error *err, const char *cause, const char *format, va_list arguments)
{
    AUTO_BUF Buf text = {0};
    buf_vprintf(&text, format, arguments);
    if (cause) {
        /* The cause matters most, so it is the context that gives way. */
        size_t half = sizeof err->message / 2;
        if (text.len > half && text.len + strlen(cause) >= sizeof err->message) {
            text.len = half;
            buf_add(&text, STR("..."));
        }
        buf_printf(&text, ": %s", cause);
    }
    snprintf(err->message, sizeof err->message, "%s", buf_cstr(&text));
}

static void set_origin(Error *err, Origin origin)
{
    if (origin.file != err->file)
        snprintf(err->file, sizeof err->file, "%s", origin.file ? origin.file : "");
    err->line = origin.line;
    err->column = origin.column;
}

void error_set(Error *err, Origin origin, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(err, NULL, format, arguments);
    va_end(arguments);
    set_origin(err, origin);
    err->code = code;
}

void error_set_errno(Error *err, const char *format, ...)
{
    int code = errno;
    va_list arguments;
    va_start(arguments, format);
    set_message(err, strerror(code), format, arguments);
    va_end(arguments);
    set_origin(err, NO_ORIGIN);
    err->code = code;
}

void error_locate(Error *err, Origin origin)
{
    if (!err->file[0] && origin.file)
        set_origin(err, origin);
}

void error_add_context(Error *err, Origin origin, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(err, err->message, format, arguments);
    va_end(arguments);
    error_locate(err, origin);
}

void origin_format(Buf *out, Origin origin)
{
    escape_printable(out, str_from(origin.file));
    if (origin.line > 0)
        buf_printf(out, ":%d", origin.line);
    if (origin.line > 0 && origin.column > 0)
        buf_printf(out, ":%d", origin.column);
}

void error_format(Buf *out, const Error *err)
{
    if (err->file[0]) {
        origin_format(out, (Origin){err->file, err->line, err->column});
        buf_add(out, STR(": "));
    }
    escape_printable(out, str_from(err->message));
}
