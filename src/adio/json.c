#include "adio/json.h"

#include "base/escape.h"
#include "base/utf8.h"
#include "classad/lazy.h"

#include <jansson.h>
#include <math.h>

/* Whether a JSON value is an expression in disguise, and its text. */
static bool holds_expr(const json_t *json, Str *text)
{
    Str opener = STR("/Expr("), closer = STR(")/");
    Str string = {json_string_value(json), json_string_length(json)};
    if (!str_starts_with(string, opener) || !str_ends_with(string, closer))
        return false;
    *text = str_slice(string, opener.len, string.len - closer.len);
    return true;
}

static const Expr *expr_from_json(Arena *arena, json_t *json);

static void put_member(Ad *ad, const Name *name, json_t *member)
{
    Str text;
    if (holds_expr(member, &text))
        ad_put_text(ad, name, arena_str(ad->arena, text), SYNTAX_NEW);
    else
        ad_put_expr(ad, name, expr_from_json(ad->arena, member));
}

static Ad *ad_from_json(Arena *arena, json_t *object)
{
    Ad *ad = ad_new(arena, NULL);
    for (void *each = json_object_iter(object); each; each = json_object_iter_next(object, each))
        put_member(ad, name_intern(str_from(json_object_iter_key(each))),
                   json_object_iter_value(each));
    return ad;
}

static const Expr *list_from_json(Arena *arena, const json_t *array)
{
    size_t count = json_array_size(array);
    const Expr **items = ARENA_ARRAY(arena, const Expr *, count);
    for (size_t i = 0; i < count; i++)
        items[i] = expr_from_json(arena, json_array_get(array, i));
    return expr_list(arena, items, count);
}

static const Expr *expr_from_json(Arena *arena, json_t *json)
{
    Str text;
    if (holds_expr(json, &text))
        return expr_parse_or_error(arena, text, SYNTAX_NEW);
    Value value = UNDEFINED_VALUE;
    switch (json_typeof(json)) {
    case JSON_ARRAY:
        return list_from_json(arena, json);
    case JSON_OBJECT:
        value = (Value){.type = VALUE_AD, .ad = ad_from_json(arena, json)};
        break;
    case JSON_STRING:
        value = value_string(str_from(json_string_value(json)));
        break;
    case JSON_INTEGER:
        value = value_int(json_integer_value(json));
        break;
    case JSON_REAL:
        value = value_real(json_real_value(json));
        break;
    case JSON_TRUE:
    case JSON_FALSE:
        value = value_bool(json_is_true(json));
        break;
    case JSON_NULL:
        break;
    }
    return expr_from_value(arena, value);
}

static bool take_mark(Str *rest, char mark)
{
    *rest = str_trim_left(*rest);
    if (!rest->len || rest->ptr[0] != mark)
        return false;
    *rest = str_skip(*rest, 1);
    return true;
}

/* Takes a value that reads the same in JSON as in a ClassAd, if that is what comes next. */
static bool take_plain(Str *rest, Str *plain)
{
    Str text = str_trim_left(*rest);
    size_t length = 0;
    if (text.len && text.ptr[0] == '"')
        length = (size_t)(str_find_char(str_skip(text, 1), '"') + 2);
    while (length < text.len && (ascii_is_word(text.ptr[length]) || text.ptr[length] == '.'))
        length++;
    *plain = str_slice(text, 0, length);
    if (!text_is_plain(*plain) || str_starts_with(*plain, STR("\"/Expr(")))
        return false;
    *rest = str_skip(text, length);
    return true;
}

static bool take_member(Ad *ad, Str *rest)
{
    Str key, plain;
    if (!take_plain(rest, &key) || key.ptr[0] != '"' || !take_mark(rest, ':'))
        return false;
    const Name *name = name_intern(str_slice(key, 1, key.len - 1));
    if (take_plain(rest, &plain)) {
        ad_put_text(ad, name, plain, SYNTAX_NEW);
        return true;
    }
    json_error_t end;
    json_t *value =
        json_loadb(rest->ptr, rest->len, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end);
    if (!value)
        return false;
    put_member(ad, name, value);
    json_decref(value);
    *rest = str_skip(*rest, (size_t)end.position);
    return true;
}

/*
 * Nine members in ten are plain, and indexing those is several times as quick as decoding them.
 * It gives NULL at anything unusual, and leaves Jansson to decode or explain the whole.
 */
static Ad *index_members(Arena *arena, Str text)
{
    Ad *ad = ad_new(arena, NULL);
    bool more = take_mark(&text, '{');
    while (more && take_member(ad, &text))
        more = take_mark(&text, ',');
    return !more && take_mark(&text, '}') ? ad : NULL;
}

/* HTCondor writes a job's bytes as they are. One that is not UTF-8 is read as Latin-1. */
static json_t *load_with_latin1(Str text, json_error_t *fault)
{
    AUTO_BUF Buf mended = {0};
    while (text.len) {
        Str from = text;
        if (utf8_next(&text) == UTF8_INVALID)
            buf_printf(&mended, "\\u%04x", (unsigned char)from.ptr[0]);
        else
            buf_add(&mended, str_slice(from, 0, from.len - text.len));
    }
    return json_loadb(mended.ptr, mended.len, 0, fault);
}

Ad *json_read_ad(Arena *arena, Str text, Error *err)
{
    Ad *indexed = index_members(arena, text);
    if (indexed)
        return indexed;
    json_error_t fault;
    json_t *object = json_loadb(text.ptr, text.len, 0, &fault);
    if (!object && json_error_code(&fault) == json_error_invalid_utf8)
        object = load_with_latin1(text, &fault);
    if (!object) {
        /* Jansson quotes the token that it stopped at. */
        const Lookalike *odd = utf8_find_lookalike(str_from(fault.text), &(size_t){0});
        fail_at(err, ((Origin){.line = fault.line}), "this is not JSON: %s%s%s", fault.text,
                odd ? ", which is a " : "", odd ? odd->name : "");
        return NULL;
    }
    Ad *ad = ad_from_json(arena, object);
    json_decref(object);
    return ad;
}

/* The depth of what is written on one line. */
enum { ONE_LINE = -1 };

static int deeper(int depth)
{
    return depth == ONE_LINE ? ONE_LINE : depth + 1;
}

static void break_line(Buf *out, int depth)
{
    if (depth != ONE_LINE) {
        buf_add_char(out, '\n');
        buf_add_repeated(out, ' ', 2 * (size_t)depth);
    }
}

static void begin_member(Buf *out, size_t index, int depth)
{
    if (index)
        buf_add_char(out, ',');
    break_line(out, deeper(depth));
}

static void write_expr(Buf *out, const Expr *expr, int depth);

static void write_object(Buf *out, const AdEntries *entries, int depth)
{
    buf_add_char(out, '{');
    VEC_EACH(entry, entries) {
        begin_member(out, (size_t)(entry - entries->items), depth);
        escape_json(out, entry->attr->name->text);
        buf_add(out, STR(": "));
        Str plain;
        if (attr_is_plain(entry->attr, &plain))
            buf_add(out, plain);
        else
            write_expr(out, attr_expr(entry->owner, entry->attr), deeper(depth));
    }
    break_line(out, depth);
    buf_add_char(out, '}');
}

static void write_disguised(Buf *out, const Expr *expr)
{
    AUTO_BUF Buf text = {0}, quoted = {0};
    expr_print(&text, expr, SYNTAX_NEW);
    escape_json(&quoted, buf_str(&text));
    buf_add(out, STR("\"\\/Expr("));
    buf_add(out, str_slice(buf_str(&quoted), 1, quoted.len - 1));
    buf_add(out, STR(")\\/\""));
}

static void write_expr(Buf *out, const Expr *expr, int depth)
{
    ValueType type = expr->kind == EXPR_LITERAL ? expr->value.type : VALUE_ERROR;
    if (expr->kind == EXPR_RECORD) {
        AUTO_VEC AdEntries entries = record_entries(expr->record);
        write_object(out, &entries, depth);
    } else if (expr->kind == EXPR_LIST) {
        buf_add_char(out, '[');
        for (size_t i = 0; i < expr->count; i++) {
            begin_member(out, i, depth);
            write_expr(out, expr->children[i], deeper(depth));
        }
        break_line(out, depth);
        buf_add_char(out, ']');
    } else if (type == VALUE_UNDEFINED) {
        buf_add(out, STR("null"));
    } else if (type == VALUE_STRING) {
        escape_json(out, expr->value.string);
    } else if (type == VALUE_BOOL || type == VALUE_INT ||
               (type == VALUE_REAL && isfinite(expr->value.real))) {
        value_print(out, expr->value, SYNTAX_OLD);
    } else {
        write_disguised(out, expr);
    }
}

void json_write_ad(Buf *out, const AdEntries *entries, bool on_one_line)
{
    write_object(out, entries, on_one_line ? ONE_LINE : 0);
}
