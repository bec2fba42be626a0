#include "cli/output.h"

#include "base/escape.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_COLUMNS = 80 };

void out_write(Buf *text)
{
    fwrite(buf_str(text).ptr, 1, text->len, stdout);
    buf_clear(text);
}

void out_write_lines(FILE *stream, Buf *text)
{
    AUTO_BUF Buf shown = {0};
    Str rest = buf_str(text), line;
    for (bool more = isatty(fileno(stream)); more;) {
        more = str_cut(rest, '\n', &line, &rest);
        escape_printable(&shown, line);
        buf_add_repeated(&shown, '\n', more);
    }
    Str bytes = buf_str(shown.len ? &shown : text);
    fwrite(bytes.ptr, 1, bytes.len, stream);
    buf_clear(text);
}

VPRINTF_LIKE(3)
static void print_line(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    AUTO_BUF Buf raw = {0};
    AUTO_BUF Buf line = {0};
    buf_vprintf(&raw, format, arguments);
    buf_add_cstr(&line, prefix);
    escape_printable(&line, buf_str(&raw));
    buf_add_char(&line, '\n');
    if (stream == stderr)
        fflush(stdout);
    fputs(buf_cstr(&line), stream);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stdout, "", format, arguments);
    va_end(arguments);
}

void say_aside(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "", format, arguments);
    va_end(arguments);
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "plimsoll: ", format, arguments);
    va_end(arguments);
}

int complain_of(const Error *err, int status)
{
    AUTO_BUF Buf text = {0};
    error_format(&text, err);
    complain("%s", buf_cstr(&text));
    return status;
}

int out_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    complain("cannot write the output: %s", strerror(errno));
    return status ? status : 1;
}

bool is_terminal(FILE *stream)
{
    const char *term = getenv("TERM");
    return isatty(fileno(stream)) && !(term && strcmp(term, "dumb") == 0);
}

bool wants_colour(FILE *stream)
{
    return is_terminal(stream) && str_from(getenv("NO_COLOR")).len == 0;
}

int terminal_columns(FILE *stream)
{
    struct winsize size;
    bool known = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return known ? size.ws_col : USUAL_COLUMNS;
}
