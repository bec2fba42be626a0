#include "classad/lines.h"

#include "classad/lexer.h"
#include "classad/print.h"

/*
 * The ads of one file list their attributes in much the same order, so the name that followed this
 * one last time is a good guess, and checking it is several times as quick as interning.
 */
enum { FOLLOWER_COUNT = 1024, TYPICAL_LINE_BYTES = 20, MOST_RESERVED = 512 };
static const Name *followers[FOLLOWER_COUNT];

static bool is_name_byte(char c)
{
    return ascii_is_word(c) || c == '.';
}

static size_t bare_name_length(Str text)
{
    size_t length = 0;
    while (length < text.len && is_name_byte(text.ptr[length]))
        length++;
    return length;
}

/* Of 'odd name', with its quotes; or 0. */
static size_t quoted_name_length(Str text)
{
    for (size_t i = 1; i < text.len; i += text.ptr[i] == '\\' ? 2 : 1) {
        if (text.ptr[i] == '\'')
            return i + 1;
    }
    return 0;
}

/* The name of a line "Name = value" that does not begin with a blank, or NULL. */
static const Name *split_line(Arena *arena, Str line, Str *value)
{
    bool quoted = str_starts_with(line, STR("'"));
    size_t length = quoted ? quoted_name_length(line) : bare_name_length(line);
    Str rest = str_trim_left(str_skip(line, length));
    *value = str_trim(str_skip(rest, 1));
    if (!length || !value->len || rest.ptr[0] != '=')
        return NULL;
    return name_intern(quoted ? string_unescape(arena, str_slice(line, 1, length - 1))
                              : str_slice(line, 0, length));
}

/* Whether the line begins "Name = " for that name, with just those blanks, and has no others. */
static bool line_fits(Str line, const Name *name)
{
    size_t length = name->text.len;
    return line.len > length + 3 && memcmp(line.ptr + length, " = ", 3) == 0 &&
           memcmp(line.ptr, name->text.ptr, length) == 0 && !ascii_is_space(line.ptr[line.len - 1]);
}

size_t ad_take_lines(Ad *ad, Str *rest, Syntax syntax)
{
    const Name **guess = &followers[0];
    size_t count = 0;
    for (const char *at = rest->ptr, *end = at + rest->len; at < end; count++) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        Str line = {at, (size_t)((newline ? newline : end) - at)}, value;
        const Name *name = *guess;
        if (name && line_fits(line, name))
            value = (Str){at + name->text.len + 3, line.len - name->text.len - 3};
        else if (!(name = split_line(ad->arena, str_trim_left(line), &value)))
            break;
        else if (is_name_byte(*at))
            *guess = name;
        ad_put_text(ad, name, value, syntax);
        guess = &followers[name->id % FOLLOWER_COUNT];
        at = newline ? newline + 1 : end;
        *rest = (Str){at, (size_t)(end - at)};
    }
    return count;
}

size_t ad_add_lines(Ad *ad, Str text, Syntax syntax)
{
    if (!ad->attrs.count)
        ad_reserve(ad, MIN(text.len / TYPICAL_LINE_BYTES, MOST_RESERVED));
    size_t junk = 0;
    for (Str line; ad_take_lines(ad, &text, syntax), str_next_line(&text, &line);) {
        line = str_trim_left(line);
        junk += line.len && line.ptr[0] != '#';
    }
    return junk;
}

Ad *ad_load(Arena *arena, Str text, const Ad *parent)
{
    Ad *ad = ad_new(arena, parent);
    ad_add_lines(ad, arena_str(arena, text), SYNTAX_STORED);
    return ad;
}

static void line_start(Buf *out, Str name)
{
    if (name.len && bare_name_length(name) == name.len) {
        buf_add(out, name);
    } else {
        buf_add_char(out, '\'');
        string_print_body(out, name, '\'', SYNTAX_STORED);
        buf_add_char(out, '\'');
    }
    buf_add(out, STR(" = "));
}

void line_print(Buf *out, const Ad *owner, const Attr *attr, Syntax syntax)
{
    line_start(out, attr->name->text);
    attr_print(out, owner, attr, syntax);
    buf_add_char(out, '\n');
}

void ad_store(Buf *out, const Ad *ad)
{
    VEC_EACH(attr, &ad->attrs)
        line_print(out, ad, attr, SYNTAX_STORED);
}

void ad_store_merged(Buf *out, const Ad *ad)
{
    AD_EACH(each, ad)
    line_print(out, each.owner, each.attr, SYNTAX_STORED);
}

void line_store_value(Buf *out, const char *name, Value value)
{
    line_start(out, str_from(name));
    value_print(out, value, SYNTAX_STORED);
    buf_add_char(out, '\n');
}

void line_store_expr(Buf *out, const char *name, const Expr *expr)
{
    line_start(out, str_from(name));
    expr_print(out, expr, SYNTAX_STORED);
    buf_add_char(out, '\n');
}
