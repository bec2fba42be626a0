#include "macro/functions.h"

#include "base/vec.h"
#include "classad/eval.h"
#include "classad/print.h"

#include <sys/random.h>

/* Most arguments name a macro if there is one of that name, and else stand for themselves. */
static bool resolve(const MacroCall *call, Str argument, Str *text, Error *err)
{
    bool found;
    if (!call->look_up(call, str_trim(argument), text, &found, err))
        return false;
    if (!found)
        *text = argument;
    return true;
}

static bool evaluate(const MacroCall *call, Str text, Value *value)
{
    int64_t number;
    if (str_to_int(text, &number)) {
        *value = value_int(number);
        return true;
    }
    Error ignored;
    const Expr *expr = expr_parse(call->scratch, text, &ignored);
    *value = expr ? expr_eval(&(Eval){.arena = call->scratch, .my = call->job}, expr) : ERROR_VALUE;
    return expr != NULL;
}

static bool resolve_number(const MacroCall *call, Str argument, Value *value, Error *err)
{
    Str text;
    double real;
    if (!resolve(call, argument, &text, err))
        return false;
    evaluate(call, text, value);
    return value_to_real(*value, &real) ||
           fail(err, "'" STR_FMT "' does not evaluate to a number", STR_ARG(text));
}

static bool resolve_int(const MacroCall *call, Str argument, int64_t *integer, Error *err)
{
    Value value;
    return resolve_number(call, argument, &value, err) &&
           (value_to_int(value, integer) || fail(err, "the number is too large"));
}

static StrVec split_list(Arena *arena, Str text)
{
    StrVec items = {0};
    for (bool more = text.len > 0; more;) {
        Str item;
        more = str_cut(text, ',', &item, &text);
        VEC_PUSH_IN(arena, &items, str_trim(item));
    }
    return items;
}

/* A user's printf format, made safe: one conversion from `allowed`, given the length `modifier`. */
static const char *checked_format(Arena *arena, Str format, const char *allowed,
                                  const char *modifier, Error *err)
{
    enum { MAX_WIDTH_DIGITS = 3 };
    const char *text = arena_cstr(arena, format), *checked = NULL;
    for (const char *at = strchr(text, '%'); at; at = strchr(at + 1, '%')) {
        if (*++at == '%')
            continue;
        at += strspn(at, "-+ #0");
        at += MIN(strspn(at, "0123456789"), MAX_WIDTH_DIGITS);
        if (*at == '.')
            at += 1 + MIN(strspn(at + 1, "0123456789"), MAX_WIDTH_DIGITS);
        const char *letter = at + strspn(at, "lh");
        if (checked || !*letter || !strchr(allowed, *letter)) {
            checked = NULL;
            break;
        }
        checked = arena_printf(arena, "%.*s%s%s", (int)(at - text), text,
                               *letter == 'c' ? "" : modifier, letter);
    }
    if (!checked)
        (void)fail(err, "the format '%s' must have one conversion, out of %%[%s]", text, allowed);
    return checked;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static bool run_int(MacroCall *call, Buf *out, Error *err)
{
    Str argument, format;
    int64_t integer;
    bool formatted = str_cut(call->body, ',', &argument, &format);
    if (!resolve_int(call, argument, &integer, err))
        return false;
    const char *checked =
        formatted ? checked_format(call->scratch, format, "diouxXc", "ll", err) : "%lld";
    if (checked)
        buf_printf(out, checked, (long long)integer);
    return checked != NULL;
}

static bool run_real(MacroCall *call, Buf *out, Error *err)
{
    Str argument, format;
    Value value;
    double real = 0;
    bool formatted = str_cut(call->body, ',', &argument, &format);
    if (!resolve_number(call, argument, &value, err))
        return false;
    const char *checked =
        formatted ? checked_format(call->scratch, format, "eEfgG", "", err) : "%.16G";
    if (!checked)
        return false;
    value_to_real(value, &real);
    const char *text = arena_printf(call->scratch, checked, real);
    buf_add_cstr(out, text);
    if (formatted && !strchr(text, '.'))
        buf_add(out, STR(".0"));
    return true;
}

static bool run_string(MacroCall *call, Buf *out, Error *err)
{
    Str argument, format, text;
    Value value;
    bool formatted =
        str_cut(call->body, ',', &argument, &format) && str_find_char(format, '%') >= 0;
    if (!resolve(call, formatted ? argument : call->body, &text, err))
        return false;
    if (evaluate(call, text, &value) && value.type == VALUE_STRING)
        text = value.string;
    const char *checked = formatted ? checked_format(call->scratch, format, "s", "", err) : "%s";
    if (checked)
        buf_printf(out, checked, arena_cstr(call->scratch, text));
    return checked != NULL;
}

#pragma GCC diagnostic pop

static bool run_eval(MacroCall *call, Buf *out, Error *err)
{
    Str text;
    Value value;
    if (!resolve(call, call->body, &text, err))
        return false;
    if (!evaluate(call, text, &value))
        return true;
    if (value.type == VALUE_REAL)
        buf_printf(out, "%.15E", value.real);
    else
        value_print_bare(out, value);
    return true;
}

static bool run_env(MacroCall *call, Buf *out, Error *err)
{
    (void)err;
    Str name, fallback;
    bool has_fallback = str_cut(call->body, ':', &name, &fallback);
    const char *value = getenv(arena_cstr(call->scratch, name));
    buf_add(out, value ? str_from(value) : has_fallback ? fallback : STR("UNDEFINED"));
    return true;
}

/* A list of one item is the name of a macro that holds the list. */
static bool resolve_list(const MacroCall *call, Str text, StrVec *items, Error *err)
{
    if (str_find_char(text, ',') < 0 && !resolve(call, text, &text, err))
        return false;
    *items = split_list(call->scratch, text);
    return items->count > 0 || fail(err, "there is nothing to choose from");
}

static bool run_choice(MacroCall *call, Buf *out, Error *err)
{
    Str argument, list;
    int64_t index;
    StrVec items;
    if (!str_cut(call->body, ',', &argument, &list))
        return fail(err, "it takes an index and a list");
    if (!resolve_int(call, argument, &index, err) || !resolve_list(call, list, &items, err))
        return false;
    if (index < 0 || (size_t)index >= items.count)
        return fail(err, "there is no item %lld in a list of %zu", (long long)index, items.count);
    buf_add(out, items.items[index]);
    return true;
}

static uint64_t draw_up_to(MacroCall *call, uint64_t most)
{
    uint64_t bits = 0;
    while (getrandom(&bits, sizeof bits, 0) != sizeof bits) {
    }
    call->varies = true;
    return most == UINT64_MAX ? bits : bits % (most + 1);
}

static bool run_random_choice(MacroCall *call, Buf *out, Error *err)
{
    StrVec items;
    if (!resolve_list(call, call->body, &items, err))
        return false;
    buf_add(out, items.items[draw_up_to(call, items.count - 1)]);
    return true;
}

static bool run_random_integer(MacroCall *call, Buf *out, Error *err)
{
    StrVec items = split_list(call->scratch, call->body);
    int64_t least, most, step = 1;
    if (items.count < 2 || items.count > 3 || !str_to_int(items.items[0], &least) ||
        !str_to_int(items.items[1], &most) ||
        (items.count == 3 && !str_to_int(items.items[2], &step)) || least > most || step < 1)
        return fail(err, "it takes whole numbers: the least, the most and perhaps a step");
    uint64_t steps = draw_up_to(call, ((uint64_t)most - (uint64_t)least) / (uint64_t)step);
    buf_add_int(out, (int64_t)((uint64_t)least + steps * (uint64_t)step));
    return true;
}

/* A negative start counts from the end, and a negative length leaves that much off it. */
static bool run_substr(MacroCall *call, Buf *out, Error *err)
{
    StrVec items = split_list(call->scratch, call->body);
    if (items.count < 2 || items.count > 3)
        return fail(err, "it takes a name, a start and perhaps a length");
    Str text = {0};
    bool found;
    int64_t start, length = INT64_MAX;
    if (!call->look_up(call, items.items[0], &text, &found, err) ||
        !resolve_int(call, items.items[1], &start, err) ||
        (items.count == 3 && !resolve_int(call, items.items[2], &length, err)))
        return false;
    text = str_skip(text, (size_t)(start < 0 ? MAX((int64_t)text.len + start, 0) : start));
    buf_add(out,
            str_slice(text, 0, (size_t)(length < 0 ? MAX((int64_t)text.len + length, 0) : length)));
    return true;
}

static bool add_parts(MacroCall *call, Str argument, Str letters, Buf *out, Error *err)
{
    Str path;
    if (!resolve(call, argument, &path, err))
        return false;
    path_parts_add(call, out, path, letters);
    return true;
}

static bool run_path_parts(MacroCall *call, Buf *out, Error *err)
{
    return add_parts(call, call->body, str_skip(call->name, 1), out, err);
}

static bool run_dirname(MacroCall *call, Buf *out, Error *err)
{
    return add_parts(call, call->body, STR("p"), out, err);
}

static bool run_basename(MacroCall *call, Buf *out, Error *err)
{
    Str argument, suffix;
    size_t start = out->len;
    bool has_suffix = str_cut(call->body, ',', &argument, &suffix);
    if (!add_parts(call, argument, STR("nx"), out, err))
        return false;
    if (has_suffix && str_ends_with_nocase(str_skip(buf_str(out), start), suffix))
        out->len -= suffix.len;
    return true;
}

const MacroFunction *macro_function_find(Str name)
{
    static const MacroFunction functions[] = {
        {"BASENAME", run_basename, false},
        {"CHOICE", run_choice, true},
        {"DIRNAME", run_dirname, false},
        {"ENV", run_env, false},
        {"EVAL", run_eval, false},
        {"INT", run_int, true},
        {"RANDOM_CHOICE", run_random_choice, false},
        {"RANDOM_INTEGER", run_random_integer, true},
        {"REAL", run_real, true},
        {"STRING", run_string, false},
        {"SUBSTR", run_substr, true},
    };
    static const MacroFunction path_parts = {"F", run_path_parts, false};

    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (str_equal(name, str_from(functions[i].name)))
            return &functions[i];
    for (size_t i = 1; i < name.len; i++)
        if (!strchr(PATH_PART_LETTERS, ascii_lower(name.ptr[i])))
            return NULL;
    return str_starts_with(name, STR("F")) ? &path_parts : NULL;
}
