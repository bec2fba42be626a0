#include "classad/lazy.h"

#include "base/map.h"
#include "classad/node.h"

static bool is_plain_string(Str text)
{
    size_t end = 1;
    while (end < text.len && text.ptr[end] >= ' ' && text.ptr[end] <= '~' && text.ptr[end] != '"' &&
           text.ptr[end] != '\\')
        end++;
    return end == text.len - 1 && text.ptr[end] == '"';
}

bool text_to_plain_number(Str text, int64_t *number)
{
    enum { SAFE_DIGITS = 18 };
    if (!text.len || text.len > SAFE_DIGITS || (text.len > 1 && text.ptr[0] == '0'))
        return false;
    int64_t sum = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (!ascii_is_digit(text.ptr[i]))
            return false;
        sum = sum * 10 + (text.ptr[i] - '0');
    }
    *number = sum;
    return true;
}

static bool is_plain_boolean(Str text)
{
    return str_equal(text, STR("true")) || str_equal(text, STR("false"));
}

bool text_is_plain(Str text)
{
    if (!text.len)
        return false;
    if (text.ptr[0] == '"')
        return is_plain_string(text);
    return text_to_plain_number(text, &(int64_t){0}) || is_plain_boolean(text);
}

/* NULL unless the text is plain. */
static const Expr *parse_plain(Arena *arena, Str text)
{
    int64_t number = 0;
    bool is_number = text_to_plain_number(text, &number);
    if (!is_number && !text_is_plain(text))
        return NULL;
    Expr *node = node_new(arena, EXPR_LITERAL, NULL, 0);
    node->end = (uint32_t)text.len;
    /* Field by field, as in attr_set_text. */
    if (is_number) {
        node->value.type = VALUE_INT;
        node->value.integer = number;
    } else if (text.ptr[0] == '"') {
        node->value.type = VALUE_STRING;
        node->value.string = arena_str(arena, str_slice(text, 1, text.len - 1));
    } else {
        node->value = value_bool(text.ptr[0] == 't');
    }
    return node;
}

/*
 * The same few expressions come in ad after ad, so the first ones met are parsed once and kept.
 * Strings and numbers are not: they would use up the allowance.
 */
enum { KEPT_TEXT_BYTES = 32 << 10 };

const Expr *lazy_parse(Arena *arena, Str text, Syntax syntax)
{
    static Arena kept_arena;
    static Map kept[SYNTAX_STORED + 1];
    static size_t kept_bytes;

    const Expr *plain = parse_plain(arena, text);
    if (plain)
        return plain;
    const Expr *const *found = map_get(&kept[syntax], text);
    if (found)
        return *found;

    const Expr *expr = expr_parse_or_error(arena, text, syntax);
    if (expr->kind != EXPR_LITERAL && kept_bytes + text.len <= KEPT_TEXT_BYTES) {
        const Expr *copy = expr_copy(&kept_arena, expr);
        map_put(&kept[syntax], arena_str(&kept_arena, text),
                arena_copy(&kept_arena, &copy, sizeof(const Expr *)));
        kept_bytes += text.len;
    }
    return expr;
}
