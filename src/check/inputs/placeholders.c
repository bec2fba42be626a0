#include "check/inputs/placeholders.h"

#include "check/kinds.h"
#include "classad/catalogue.h"

static Str word_at(Str text, size_t start)
{
    size_t end = start;
    while (end < text.len && ascii_is_word(text.ptr[end]))
        end++;
    return start < text.len && !ascii_is_digit(text.ptr[start]) ? str_slice(text, start, end)
                                                                : STR("");
}

/* {{ name }} is a tag, and {{1, 2}, {3}} is a list of lists. */
static bool starts_tag(Str text)
{
    Str inner = str_skip(text, 2);
    if (str_starts_with(text, STR("<%")) || str_starts_with(text, STR("{%")))
        return inner.len == 0 || strchr(" \t=-#+%", inner.ptr[0]) ||
               str_find(inner, STR("%}")) >= 0;
    ptrdiff_t end = str_starts_with(text, STR("{{")) ? str_find_char(inner, '}') : -1;
    Str content = str_trim(str_slice(inner, 0, (size_t)MAX(end, 0)));
    return content.len && str_starts_with(str_skip(inner, (size_t)end), STR("}}")) &&
           (ascii_is_alpha(content.ptr[0]) || strchr("_.-$(", content.ptr[0]) ||
            str_find_char(content, '|') >= 0);
}

MacroPlace find_template_tag(const MacroSource *source)
{
    enum { MOST_TAG_BYTES = 1000 };
    MacroPlace place = {source, 0, 1};
    if (str_find_char(source->text, '\0') >= 0)
        return (MacroPlace){0};
    for (Str rest = source->text, line; str_next_line(&rest, &line); place.line++) {
        line = str_trim(line);
        for (size_t at = 0; at < line.len && line.ptr[0] != '#'; at++) {
            if ((line.ptr[at] == '{' || line.ptr[at] == '<') &&
                starts_tag(str_slice(line, at, at + MOST_TAG_BYTES))) {
                place.offset = (uint32_t)(line.ptr + at - source->text.ptr);
                return place;
            }
        }
    }
    return (MacroPlace){0};
}

/* A macro that the file sets is spelt somewhere without a dollar sign. */
static bool is_named_plainly(Str text, Str name)
{
    for (size_t at = 0; at < text.len; at++) {
        if (text.ptr[at] == '#')
            at += (size_t)MAX(str_find_char(str_skip(text, at), '\n'), 0);
        bool starts =
            at == 0 || !(ascii_is_word(text.ptr[at - 1]) || strchr("${", text.ptr[at - 1]));
        if (starts && str_equal(word_at(text, at), name))
            return true;
    }
    return false;
}

static bool starts_placeholder(Str file, Str text)
{
    bool has_dollar = text.ptr[0] == '$';
    size_t start = has_dollar && text.len > 1 && text.ptr[1] == '{' ? 2
                   : str_starts_with(text, STR("%("))               ? 2
                                                                    : 1;
    Str name = word_at(text, start), after = str_skip(text, start + name.len);
    if (name.len == 0)
        return false;
    if (has_dollar)
        return !str_starts_with(after, STR("(")) && !is_named_plainly(file, name);
    if (text.ptr[0] == '{')
        return str_starts_with(after, STR("}")) && !catalogue_find(name);
    return (text.ptr[0] == '@' && str_starts_with(after, STR("@"))) ||
           (text.ptr[0] == '%' &&
            (str_starts_with(after, STR("%")) || str_starts_with(after, STR(")s")) ||
             str_starts_with(after, STR(")d"))));
}

bool is_at_placeholder(const Finding *finding)
{
    enum { MOST_TRIED = 20 };
    MacroPlace place = finding->place;
    if (finding->severity != SEVERITY_ERROR || !place.line ||
        place.source->kind == SOURCE_TEMPLATE || !place.source->text.len)
        return false;
    Str line = macro_place_line(place);
    for (size_t at = 0, tried = 0; at < line.len && tried < MOST_TRIED; at++) {
        if (!strchr("${@%", line.ptr[at]) || (at && line.ptr[at - 1] == '$'))
            continue;
        tried += at + 1 < line.len && line.ptr[at + 1] != '(';
        if (starts_placeholder(place.source->text, str_skip(line, at)))
            return true;
    }
    return false;
}

Finding template_note(MacroPlace tag)
{
    return (Finding){
        .severity = SEVERITY_NOTE,
        .kind = all_kinds[KIND_TEMPLATE].name,
        .message = "this file is a template, which another program fills in, so it is not checked",
        .place = tag,
        .length = 1,
        .statement = tag,
        .advice = "check what it renders to: RENDER | plimsoll check -"};
}
