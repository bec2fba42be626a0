/* Joining, cutting and comparing strings. */
#include "classad/functions/call.h"
#include "classad/operators.h"

static Value concatenate(Call *call)
{
    AUTO_BUF Buf text = {0};
    for (size_t i = 0; i < call->count; i++) {
        Value part = call_evaluate(call, i);
        if (part.type == VALUE_UNDEFINED || part.type == VALUE_ERROR)
            return part;
        call_append(call, &text, part);
    }
    return call_string(call, buf_str(&text));
}

/* join(separator, a, b...), join(separator, list) or join(list). UNDEFINED parts are left out. */
static Value join(Call *call)
{
    Value first = call_evaluate(call, 0);
    Value list = call->count == 1   ? first
                 : call->count == 2 ? call_evaluate(call, 1)
                                    : UNDEFINED_VALUE;
    bool has_list = list.type == VALUE_LIST;
    if (first.type == VALUE_ERROR)
        return first;
    bool has_separator = call->count > 1 && first.type != VALUE_UNDEFINED;
    Value separator = value_string(has_separator ? call_text(call, first) : STR(""));

    AUTO_BUF Buf text = {0};
    size_t count = has_list ? list.list->count : call->count - 1, joined = 0;
    for (size_t i = 0; i < count; i++) {
        Value part = has_list     ? evaluate_item(call->run, list, i)
                     : count == 1 ? list
                                  : call_evaluate(call, i + 1);
        if (part.type == VALUE_ERROR)
            return part;
        if (part.type == VALUE_UNDEFINED)
            continue;
        joined++;
        if (text.len)
            call_append(call, &text, separator);
        call_append(call, &text, part);
    }
    return !joined && (count || first.type == VALUE_UNDEFINED) ? UNDEFINED_VALUE
                                                               : call_string(call, buf_str(&text));
}

enum { TO_LOWER, TO_UPPER };

static Value change_case(Call *call)
{
    AUTO_BUF Buf text = {0};
    call_append(call, &text, call->args[0]);
    for (size_t i = 0; i < text.len; i++)
        text.ptr[i] = (call->variant == TO_UPPER ? ascii_upper : ascii_lower)(text.ptr[i]);
    return call_string(call, buf_str(&text));
}

/* A negative offset counts from the end, and a negative length is what to leave off the end. */
static Value substring(Call *call)
{
    Str text = call->args[0].string;
    int64_t offset = call->args[1].integer;
    text = str_skip(text, (size_t)(offset >= 0 ? offset : MAX((int64_t)text.len + offset, 0)));
    if (call->count == 3) {
        int64_t length = call->args[2].integer;
        text =
            str_slice(text, 0, (size_t)(length >= 0 ? length : MAX((int64_t)text.len + length, 0)));
    }
    return call_string(call, text);
}

enum { BY_BYTES, BY_LETTERS };

static Value compare_strings(Call *call)
{
    const char *a = call_text(call, call->args[0]).ptr, *b = call_text(call, call->args[1]).ptr;
    int order = call->variant == BY_BYTES ? str_compare(str_from(a), str_from(b))
                                          : str_compare_nocase(str_from(a), str_from(b));
    return value_int((order > 0) - (order < 0));
}

static int version_order(Call *call, size_t first, size_t second)
{
    return strverscmp(call_text(call, call->args[first]).ptr,
                      call_text(call, call->args[second]).ptr);
}

/* The variant is the comparison to make, or OP_NONE for the order itself. */
static Value compare_versions(Call *call)
{
    Value order = value_int(version_order(call, 0, 1));
    return call->variant == OP_NONE ? order
                                    : operate_binary((Operator)call->variant, order, value_int(0));
}

static Value version_in_range(Call *call)
{
    if (call->args[1].type == VALUE_UNDEFINED || call->args[2].type == VALUE_UNDEFINED)
        return UNDEFINED_VALUE;
    if (call->args[0].type == VALUE_UNDEFINED)
        return ERROR_VALUE;
    for (size_t i = 0; i < call->count; i++) {
        if (call->args[i].type == VALUE_ERROR)
            return ERROR_VALUE;
    }
    return value_bool(version_order(call, 1, 0) <= 0 && version_order(call, 0, 2) <= 0);
}

/* Runs of separators count as one, except that the same mark twice has an empty item between. */
static Value split(Call *call)
{
    const char *separators = call->count == 2 ? call->args[1].string.ptr : ", \t";
    const char *at = call->args[0].string.ptr;
    ListBuilder items = call_list(call);
    while (*at && evaluator_spend_steps(call->run, 1 + call->args[1].string.len / 32)) {
        size_t length = strcspn(at, separators);
        if (length)
            list_add(&items, value_string((Str){at, length}));
        at += length;
        char last_mark = 0;
        for (const char *end = at + strspn(at, separators); at < end; at++) {
            if (*at == last_mark)
                list_add(&items, value_string(STR("")));
            if (!ascii_is_space(*at))
                last_mark = *at;
        }
    }
    return list_finish(&items);
}

/* Which half a name with no @ is. */
enum { IS_USER, IS_HOST };

static Value split_at_sign(Call *call)
{
    Str before, after = STR("");
    bool swap = !str_cut(call->args[0].string, '@', &before, &after) && call->variant == IS_HOST;
    ListBuilder halves = call_list(call);
    list_add(&halves, value_string(swap ? after : before));
    list_add(&halves, value_string(swap ? before : after));
    return list_finish(&halves);
}

/* clang-format off */
const Function string_functions[] = {
    {"strcat",  0, ANY_COUNT, TYPE_STRING, {TYPE_ANY}, ARGS_LAZY, concatenate},
    {"join",    1, ANY_COUNT, TYPE_STRING, {TYPE_ANY}, ARGS_LAZY, join},
    {"toLower", 1, 1, TYPE_STRING, {TYPE_ANY}, ARGS_ERROR_FIRST, change_case, TO_LOWER},
    {"toUpper", 1, 1, TYPE_STRING, {TYPE_ANY}, ARGS_ERROR_FIRST, change_case, TO_UPPER},
    {"substr",  2, 3, TYPE_STRING, {TYPE_STRING, TYPE_INT}, ARGS_UNDEFINED_FIRST, substring},
    {"strcmp",  2, 2, TYPE_INT, {TYPE_ANY}, ARGS_UNDEFINED_FIRST, compare_strings, BY_BYTES},
    {"stricmp", 2, 2, TYPE_INT, {TYPE_ANY}, ARGS_UNDEFINED_FIRST, compare_strings, BY_LETTERS},

    {"versioncmp", 2, 2, TYPE_INT,  {TYPE_ANY}, ARGS_UNDEFINED_FIRST, compare_versions, OP_NONE},
    {"versionEQ",  2, 2, TYPE_BOOL, {TYPE_ANY}, ARGS_UNDEFINED_FIRST, compare_versions, OP_EQUAL},
    {"versionLT",  2, 2, TYPE_BOOL, {TYPE_ANY}, ARGS_UNDEFINED_FIRST, compare_versions, OP_LESS},
    {"versionLE",  2, 2, TYPE_BOOL, {TYPE_ANY}, ARGS_UNDEFINED_FIRST, compare_versions, OP_LESS_EQUAL},
    {"versionGT",  2, 2, TYPE_BOOL, {TYPE_ANY}, ARGS_UNDEFINED_FIRST, compare_versions, OP_GREATER},
    {"versionGE",  2, 2, TYPE_BOOL, {TYPE_ANY}, ARGS_UNDEFINED_FIRST, compare_versions, OP_GREATER_EQUAL},
    {"version_in_range", 3, 3, TYPE_BOOL, {TYPE_ANY}, ARGS_ANY, version_in_range},

    {"split",         1, 2, TYPE_LIST, {TYPE_STRING}, ARGS_EXACT, split},
    {"splitUserName", 1, 1, TYPE_LIST, {TYPE_STRING}, ARGS_EXACT, split_at_sign, IS_USER},
    {"splitSlotName", 1, 1, TYPE_LIST, {TYPE_STRING}, ARGS_EXACT, split_at_sign, IS_HOST},
    {0},
};
/* clang-format on */
