#include "explain/page.h"

#include "base/escape.h"
#include "base/utf8.h"

#define ESCAPE '\033'

VPRINTF_LIKE(3) static void put(Page *page, Tone tone, const char *format, va_list arguments)
{
    static const char *const codes[] = {
        [TONE_STRONG] = "1", [TONE_FAINT] = "2", [TONE_ALERT] = "1;31", [TONE_WARNING] = "33"};
    AUTO_BUF Buf raw = {0};
    buf_vprintf(&raw, format, arguments);
    bool coloured = page->colour && tone != TONE_PLAIN;
    if (coloured)
        buf_printf(&page->text, "%c[%sm", ESCAPE, codes[tone]);
    escape_printable(&page->text, buf_str(&raw));
    if (coloured)
        buf_printf(&page->text, "%c[m", ESCAPE);
}

void page_put(Page *page, Tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put(page, tone, format, arguments);
    va_end(arguments);
}

void page_line(Page *page, Tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put(page, tone, format, arguments);
    va_end(arguments);
    page_end_line(page);
}

void page_end_line(Page *page)
{
    buf_add_char(&page->text, '\n');
}

static size_t current_column(const Page *page)
{
    Str text = buf_str(&page->text);
    size_t start = text.len, column = 0;
    while (start && text.ptr[start - 1] != '\n')
        start--;

    bool in_code = false;
    for (Str rest = str_skip(text, start); rest.len;) {
        int32_t character = utf8_next(&rest);
        in_code |= character == ESCAPE;
        column += !in_code;
        in_code &= character != 'm';
    }
    return column;
}

void page_tab(Page *page, size_t column)
{
    size_t at = current_column(page);
    buf_add_repeated(&page->text, ' ', MAX(column, at + 2) - at);
}

void page_end_with_origin(Page *page, Origin origin)
{
    AUTO_BUF Buf place = {0};
    origin.column = 0;
    if (origin.file) {
        origin_format(&place, origin);
        page_put(page, TONE_FAINT, "  (%s)", buf_cstr(&place));
    }
    page_end_line(page);
}
