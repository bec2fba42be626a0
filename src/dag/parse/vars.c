#include "dag/parse/vars.h"

#include "base/utf8.h"

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

static bool is_name(Str name)
{
    for (size_t i = 0; i < name.len; i++) {
        if (!ascii_is_word(name.ptr[i]) && !(name.ptr[i] && strchr(i ? ".-" : "+", name.ptr[i])))
            return false;
    }
    return name.len > 0;
}

/*
 * Before version 25, DAGMan needed no blank between one pair and the next. A comma in its place
 * thus makes a bad name, which is refused, and not a longer value.
 */
static bool begins_pair(Str text)
{
    Str name, value;
    return str_cut(text, '"', &name, &value) && str_ends_with(name, STR("=")) &&
           str_find_char(name, ' ') < 0;
}

/* Where the quote at the start of `text` is closed; or 0. */
static size_t find_closing(Str text)
{
    size_t at = 1;
    while (at < text.len && text.ptr[at] != text.ptr[0])
        at += text.ptr[at] == '\\' ? 2 : 1;
    return at < text.len ? at : 0;
}

/* DAGMan 25 drops every backslash within quotes, which silently spoils a pattern such as \d+. */
static bool is_escape(const char *at, char quote)
{
    return at[0] == '\\' && (at[1] == quote || at[1] == '\\');
}

/*
 * A value ends at a blank that is outside quotes. Only the quotes around all of it are dropped, so
 * "a "b" c" keeps two.
 */
static VarStatus take_value(Arena *arena, Str *rest, Str *value)
{
    AUTO_BUF Buf text = {0};
    bool is_quoted = is_quote(rest->ptr[0]), is_closed = false;
    while (rest->len && !ascii_is_space(rest->ptr[0]) &&
           !(is_quoted && is_closed && begins_pair(*rest))) {
        size_t last = is_quote(rest->ptr[0]) ? find_closing(*rest) : 0;
        is_closed = last > 0;
        if (is_quoted && !is_closed && is_quote(rest->ptr[0]))
            return VAR_NEVER_CLOSED;
        for (size_t at = 0; at <= last; at++) {
            at += is_closed && is_escape(rest->ptr + at, rest->ptr[0]);
            buf_add_char(&text, rest->ptr[at]);
        }
        *rest = str_skip(*rest, last + 1);
    }
    *value = arena_str(arena, str_slice(buf_str(&text), is_quoted, text.len - is_quoted));
    return is_quoted && !is_closed ? VAR_RUNS_ON : VAR_READ;
}

VarStatus vars_next(Arena *arena, Str *rest, Str *name, Str *value)
{
    bool assigns = str_cut(*rest, '=', name, rest);
    *name = str_trim(*name);
    *rest = str_trim_left(*rest);
    size_t offset = 1;
    if (!assigns || !is_name(*name) || !rest->len ||
        (utf8_find_lookalike(str_slice(*rest, 0, 4), &offset) && offset == 0))
        return VAR_MALFORMED;
    VarStatus status = take_value(arena, rest, value);
    *rest = str_trim_left(*rest);
    return status;
}

MacroPlace vars_place(const VarsLine *line, Str name)
{
    MacroPlace place = line->place;
    if (line->text.ptr == place.source->text.ptr + place.offset)
        place.offset += (uint32_t)(name.ptr - line->text.ptr);
    return place;
}
