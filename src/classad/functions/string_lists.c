/* Functions over lists kept in one string, such as "north, south". */
#include "base/map.h"
#include "classad/functions/call.h"
#include "classad/functions/pattern.h"
#include "classad/operators.h"

typedef struct {
    Call *call;
    Str rest;
    bool separates[256];
} Items;

/* The list in one argument, parted by the separators in another if that was given. */
static Items items_of(Call *call, size_t list_index, size_t separators_index)
{
    Value list = call->args[list_index], given = call->args[separators_index];
    Items items = {call, list.type == VALUE_STRING ? list.string : STR("")};
    Str separators = given.type == VALUE_STRING ? given.string : STR(", ");
    /* HTCondor's functions that take two lists, or an item and a list, also part them at tabs. */
    if (given.type != VALUE_STRING && separators_index == 2)
        separators = STR(", \t\r\n");
    for (size_t i = 0; i < separators.len; i++)
        items.separates[(unsigned char)separators.ptr[i]] = true;
    return items;
}

/* Items are trimmed, and never empty. */
static bool items_next(Items *items, Str *item)
{
    while (items->rest.len && evaluator_spend_steps(items->call->run, 1)) {
        size_t length = 0;
        while (length < items->rest.len &&
               !items->separates[(unsigned char)items->rest.ptr[length]])
            length++;
        *item = str_trim(str_slice(items->rest, 0, length));
        items->rest = str_skip(items->rest, length + 1);
        if (item->len)
            return true;
    }
    return false;
}

static Value count_items(Call *call)
{
    Items items = items_of(call, 0, 1);
    int64_t count = 0;
    for (Str item; items_next(&items, &item);)
        count++;
    return value_int(count);
}

enum { SUM, AVERAGE, LEAST, MOST };

/* The result is an integer if every item is written as one. */
static Value summarise(Call *call)
{
    Items items = items_of(call, 0, 1);
    AUTO_BUF Buf copy = {0};
    double total = 0, count = 0, number;
    bool all_whole = true;
    for (Str item; items_next(&items, &item); count++) {
        buf_clear(&copy);
        buf_add(&copy, item);
        if (!coerce_to_real(value_string(str_from(buf_cstr(&copy))), &number))
            return ERROR_VALUE;
        all_whole = all_whole && strspn(copy.ptr, "+-0123456789") == item.len;
        if (call->variant == SUM || call->variant == AVERAGE)
            total += number;
        else if (count == 0 || (call->variant == LEAST ? number < total : number > total))
            total = number;
    }
    if (count == 0)
        return call->variant == SUM || call->variant == AVERAGE ? value_real(0) : UNDEFINED_VALUE;
    Value real = value_real(call->variant == AVERAGE ? total / count : total), whole = value_int(0);
    value_to_int(real, &whole.integer);
    return all_whole ? whole : real;
}

enum { EXACT_CASE, ANY_CASE };

/* An UNDEFINED argument is an empty string here, unless the first two both are. */
static bool check_loose_args(const Call *call, Value *result)
{
    *result = ERROR_VALUE;
    for (size_t i = 0; i < call->count; i++) {
        if (call->args[i].type != VALUE_STRING && call->args[i].type != VALUE_UNDEFINED)
            return false;
    }
    *result = UNDEFINED_VALUE;
    return call->args[0].type == VALUE_STRING || call->args[1].type == VALUE_STRING;
}

static Value is_member(Call *call)
{
    Value result;
    if (!check_loose_args(call, &result))
        return result;
    Str sought = call->args[0].type == VALUE_STRING ? call->args[0].string : STR("");
    Items items = items_of(call, 1, 2);
    for (Str item; items_next(&items, &item);) {
        if ((call->variant == ANY_CASE ? str_equal_nocase : str_equal)(item, sought))
            return value_bool(true);
    }
    return value_bool(false);
}

/* Whether some item of the first list is in the second (or, if not `present`, is not in it). */
static bool has_item_that_is(Call *call, bool present)
{
    AUTO_MAP Map second = {.ignore_case = call->variant == ANY_CASE};
    Items items = items_of(call, 1, 2);
    for (Str item; items_next(&items, &item) && evaluator_spend_steps(call->run, 4);)
        map_put(&second, item, call);
    items = items_of(call, 0, 2);
    for (Str item; items_next(&items, &item);) {
        if ((map_get(&second, item) != NULL) == present)
            return true;
    }
    return false;
}

static Value is_subset(Call *call)
{
    Value result;
    if (!check_loose_args(call, &result))
        return result;
    /* "" is part of every list, but "," is part of none. */
    Items first = items_of(call, 0, 2);
    bool only_separators = first.rest.len && !items_next(&first, &(Str){0});
    return value_bool(!only_separators && !has_item_that_is(call, false));
}

static Value intersect(Call *call)
{
    return value_bool(has_item_that_is(call, true));
}

static Value has_matching_item(Call *call)
{
    Items items = items_of(call, 1, 2);
    Str item;
    if (!items_next(&items, &item))
        return UNDEFINED_VALUE;
    Pattern *pattern = pattern_get(call, call->args[0].string, call->args[3].string);
    if (!pattern)
        return ERROR_VALUE;
    do {
        if (pattern_match(call, pattern, item, 0))
            return value_bool(true);
    } while (items_next(&items, &item));
    return value_bool(false);
}

/* clang-format off */
const Function string_list_functions[] = {
    {"stringListSize", 1, 2, TYPE_INT,             {TYPE_STRING}, ARGS_EXACT, count_items},
    {"stringListSum",  1, 2, TYPE_INT | TYPE_REAL, {TYPE_STRING}, ARGS_EXACT, summarise, SUM},
    {"stringListAvg",  1, 2, TYPE_INT | TYPE_REAL, {TYPE_STRING}, ARGS_EXACT, summarise, AVERAGE},
    {"stringListMin",  1, 2, TYPE_INT | TYPE_REAL, {TYPE_STRING}, ARGS_EXACT, summarise, LEAST},
    {"stringListMax",  1, 2, TYPE_INT | TYPE_REAL, {TYPE_STRING}, ARGS_EXACT, summarise, MOST},

    {"stringListMember",        2, 3, TYPE_BOOL, {TYPE_STRING}, ARGS_ANY, is_member, EXACT_CASE},
    {"stringListIMember",       2, 3, TYPE_BOOL, {TYPE_STRING}, ARGS_ANY, is_member, ANY_CASE},
    {"stringListSubsetMatch",   2, 3, TYPE_BOOL, {TYPE_STRING}, ARGS_ANY, is_subset, EXACT_CASE},
    {"stringListISubsetMatch",  2, 3, TYPE_BOOL, {TYPE_STRING}, ARGS_ANY, is_subset, ANY_CASE},
    {"stringListsIntersect",    2, 3, TYPE_BOOL, {TYPE_STRING}, ARGS_ERROR_FIRST, intersect},
    {"stringList_regexpMember", 2, 4, TYPE_BOOL, {TYPE_STRING}, ARGS_EXACT, has_matching_item},
    {0},
};
/* clang-format on */
