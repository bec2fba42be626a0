#include "base/escape.h"

#include "base/utf8.h"

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

/* Appends the stand-in for one character and returns true, or returns false to keep it. */
typedef bool Substitute(Buf *out, Str bytes, int32_t code_point);

static bool needs_no_care(char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '&' && c != '<' && c != '>' &&
           c != '\'';
}

static void escape(Buf *out, Str text, Substitute *substitute)
{
    while (text.len) {
        size_t plain = 0;
        while (plain < text.len && needs_no_care(text.ptr[plain]))
            plain++;
        buf_add(out, str_slice(text, 0, plain));
        text = str_skip(text, plain);
        if (text.len == 0)
            return;

        Str from = text;
        int32_t code_point = utf8_next(&text);
        Str bytes = str_slice(from, 0, from.len - text.len);
        if (!substitute(out, bytes, code_point))
            buf_add(out, bytes);
    }
}

static bool is_layout(int32_t code_point)
{
    return code_point == '\n' || code_point == '\r' || code_point == '\t';
}

/* These would have a terminal show the rest of the line in another order. */
static bool sets_direction(int32_t code_point)
{
    return (code_point >= 0x202A && code_point <= 0x202E) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

static bool substitute_printable(Buf *out, Str bytes, int32_t code_point)
{
    if (code_point >= ' ' && (code_point < 0x7F || code_point > 0x9F) &&
        !sets_direction(code_point))
        return false;
    if (is_layout(code_point)) {
        buf_add_char(out, ' ');
        return true;
    }
    for (size_t i = 0; i < bytes.len; i++)
        buf_printf(out, "\\x%02x", (unsigned char)bytes.ptr[i]);
    return true;
}

void escape_printable(Buf *out, Str text)
{
    escape(out, text, substitute_printable);
}

static bool substitute_json(Buf *out, Str bytes, int32_t code_point)
{
    (void)bytes;
    if (code_point == UTF8_INVALID)
        buf_add(out, STR(REPLACEMENT_CHARACTER));
    else if (code_point == '"' || code_point == '\\')
        buf_printf(out, "\\%c", code_point);
    else if (code_point == '\n')
        buf_add(out, STR("\\n"));
    else if (code_point == '\t')
        buf_add(out, STR("\\t"));
    else if (code_point < ' ' || (code_point >= 0x7F && code_point <= 0x9F))
        buf_printf(out, "\\u%04x", (unsigned)code_point);
    else
        return false;
    return true;
}

void escape_json(Buf *out, Str text)
{
    buf_add_char(out, '"');
    escape(out, text, substitute_json);
    buf_add_char(out, '"');
}

static bool substitute_markup(Buf *out, Str bytes, int32_t code_point)
{
    (void)bytes;
    if (code_point == '&')
        buf_add(out, STR("&amp;"));
    else if (code_point == '<')
        buf_add(out, STR("&lt;"));
    else if (code_point == '>')
        buf_add(out, STR("&gt;"));
    else if (code_point == '"')
        buf_add(out, STR("&quot;"));
    else if (code_point == '\'')
        buf_add(out, STR("&apos;"));
    else if ((code_point < ' ' && !is_layout(code_point)) || (code_point | 1) == 0xFFFF)
        buf_add(out, STR(REPLACEMENT_CHARACTER));
    else
        return false;
    return true;
}

void escape_markup(Buf *out, Str text)
{
    escape(out, text, substitute_markup);
}

void escape_shell(Buf *out, Str text)
{
    bool plain = text.len > 0;
    for (size_t i = 0; plain && i < text.len; i++)
        plain = ascii_is_word(text.ptr[i]) || str_find_char(STR("+,-./:@"), text.ptr[i]) >= 0;
    if (plain) {
        buf_add(out, text);
        return;
    }
    buf_add_char(out, '\'');
    for (size_t i = 0; i < text.len; i++)
        buf_add(out, text.ptr[i] == '\'' ? STR("'\\''") : str_slice(text, i, i + 1));
    buf_add_char(out, '\'');
}
