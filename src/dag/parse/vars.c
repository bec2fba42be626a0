#include "dag/parse/vars.h"

#include "base/utf8.h"

/* A value is a bare word or is quoted; within quotes, a backslash keeps a quote or itself. */
static bool take_value(Arena *arena, Str *rest, Str *value)
{
    char quote = rest->ptr[0];
    if (quote != '"' && quote != '\'')
        return str_next_token(rest, " \t", value);
    size_t end = 1, len = 0;
    while (end < rest->len && rest->ptr[end] != quote)
        end += rest->ptr[end] == '\\' ? 2 : 1;
    if (end >= rest->len)
        return false;
    char *text = arena_alloc(arena, end);
    for (size_t at = 1; at < end; at++) {
        at += rest->ptr[at] == '\\' && (rest->ptr[at + 1] == quote || rest->ptr[at + 1] == '\\');
        text[len++] = rest->ptr[at];
    }
    text[len] = '\0';
    *value = (Str){text, len};
    *rest = str_skip(*rest, end + 1);
    return true;
}

VarStatus vars_next(Arena *arena, Str *rest, Str *name, Str *value)
{
    bool assigns = str_cut(*rest, '=', name, rest);
    *name = str_trim(*name);
    *rest = str_trim_left(*rest);
    bool valid = assigns && name->len && rest->len;
    for (size_t i = 0; valid && i < name->len; i++)
        valid = ascii_is_word(name->ptr[i]) || name->ptr[i] == (i ? '.' : '+');
    size_t offset = 1;
    if (!valid || (utf8_find_lookalike(str_slice(*rest, 0, 4), &offset) && offset == 0))
        return VAR_MALFORMED;
    if (!take_value(arena, rest, value))
        return VAR_NEVER_CLOSED;
    *rest = str_trim_left(*rest);
    return VAR_READ;
}

MacroPlace vars_place(const VarsLine *line, Str name)
{
    MacroPlace place = line->place;
    if (line->text.ptr == place.source->text.ptr + place.offset)
        place.offset += (uint32_t)(name.ptr - line->text.ptr);
    return place;
}
