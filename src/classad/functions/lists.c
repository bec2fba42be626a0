/* Functions over lists. */
#include "classad/functions/call.h"
#include "classad/operators.h"

static Value size(Call *call)
{
    Value value = call->args[0];
    if (value.type == VALUE_STRING)
        return value_int((int64_t)value.string.len);
    if (value.type == VALUE_LIST)
        return value_int(value.list->count);
    int64_t count = 0;
    AD_EACH(each, value.ad)
    count++;
    return evaluator_spend_steps(call->run, (size_t)count) ? value_int(count) : ERROR_VALUE;
}

enum { FOLD_SUM, FOLD_AVERAGE, FOLD_LEAST, FOLD_MOST };

static Value fold_step(int kind, Value total, Value item)
{
    if (kind == FOLD_SUM || kind == FOLD_AVERAGE)
        return operate_binary(OP_ADD, total, item);
    bool beats =
        value_is_true(operate_binary(kind == FOLD_LEAST ? OP_LESS : OP_GREATER, item, total));
    Value result =
        total.type == VALUE_REAL || item.type == VALUE_REAL ? value_real(0) : value_int(0);
    if (result.type == VALUE_REAL)
        value_to_real(beats ? item : total, &result.real);
    else
        value_to_int(beats ? item : total, &result.integer);
    return result;
}

/* UNDEFINED items are passed over. */
static Value fold(Call *call)
{
    Value list = call->args[0], total = UNDEFINED_VALUE;
    int64_t count = 0;
    for (size_t i = 0; i < list.list->count; i++) {
        Value item = evaluate_item(call->run, list, i);
        if (item.type == VALUE_UNDEFINED)
            continue;
        if (!(TYPE_NUMBER & 1U << item.type))
            return ERROR_VALUE;
        total = count++ ? fold_step(call->variant, total, item) : item;
    }
    if (!count && (call->variant == FOLD_SUM || call->variant == FOLD_AVERAGE))
        return value_int(0);
    if (call->variant == FOLD_AVERAGE)
        return operate_binary(OP_DIVIDE, total, value_real((double)count));
    return total;
}

static Value member(Call *call)
{
    Value sought = call->args[0], list = call->args[1];
    bool is_strict = call->variant == OP_EQUAL;
    if (list.type == VALUE_UNDEFINED || (is_strict && sought.type == VALUE_UNDEFINED))
        return UNDEFINED_VALUE;
    if (list.type != VALUE_LIST || sought.type == VALUE_LIST || sought.type == VALUE_AD ||
        (is_strict && sought.type == VALUE_ERROR))
        return ERROR_VALUE;
    for (size_t i = 0; i < list.list->count; i++) {
        Value item = evaluate_item(call->run, list, i);
        if (value_is_true(operate_binary((Operator)call->variant, item, sought)))
            return value_bool(true);
    }
    return value_bool(false);
}

static Operator comparison_named(Str name)
{
    for (Operator op = OP_EQUAL; operator_compares(op); op++) {
        const char *text = op == OP_IS ? "is" : op == OP_ISNT ? "isnt" : operator_text(op);
        if (str_equal(name, str_from(text)))
            return op;
    }
    return OP_NONE;
}

/* The variant is the outcome of one comparison that settles the result. */
static Value compare_each(Call *call)
{
    Value name = call->args[0], list = call->args[1];
    if (name.type == VALUE_UNDEFINED)
        return name;
    Operator op = name.type == VALUE_STRING ? comparison_named(name.string) : OP_NONE;
    if (op != OP_NONE && list.type == VALUE_UNDEFINED)
        return list;
    if (op == OP_NONE || list.type != VALUE_LIST)
        return ERROR_VALUE;
    for (size_t i = 0; i < list.list->count; i++) {
        Value outcome = operate_binary(op, evaluate_item(call->run, list, i), call->args[2]);
        if (outcome.type == VALUE_ERROR)
            return outcome;
        if (value_is_true(outcome) == call->variant)
            return value_bool(call->variant);
    }
    return value_bool(!call->variant);
}

enum { EACH_VALUE, EACH_COUNT };

/* Evaluates an expression, or the one that a name stands for, within each ad of a list. */
static Value in_each_context(Call *call)
{
    const Expr *expr = call->expr->children[0];
    const Scope *scope = call->scope;
    const Expr *named = expr->kind == EXPR_ATTR && expr->scope != SCOPE_TARGET
                            ? scope_lookup(call->run, &scope, expr->name)
                            : NULL;
    Value list = call_evaluate(call, 1);
    if (list.type == VALUE_UNDEFINED)
        return call->variant == EACH_COUNT ? value_int(0) : list;
    if (list.type != VALUE_LIST)
        return ERROR_VALUE;

    ListBuilder values = call_list(call);
    int64_t matches = 0;
    for (size_t i = 0; i < list.list->count; i++) {
        Value value = evaluate_item(call->run, list, i);
        if (value.type == VALUE_AD)
            value = evaluate(call->run, value.scope, named ? named : expr);
        else if (value.type != VALUE_UNDEFINED)
            value = ERROR_VALUE;
        matches += value_is_true(value);
        if (call->variant == EACH_VALUE)
            list_add(&values, value);
    }
    return call->variant == EACH_COUNT ? value_int(matches) : list_finish(&values);
}

/* clang-format off */
const Function list_functions[] = {
    {"size", 1, 1, TYPE_INT, {TYPE_STRING | TYPE_LIST | TYPE_AD}, ARGS_ERROR_FIRST, size},
    {"sum",  1, 1, TYPE_INT | TYPE_REAL, {TYPE_LIST}, ARGS_ERROR_FIRST, fold, FOLD_SUM},
    {"avg",  1, 1, TYPE_REAL,            {TYPE_LIST}, ARGS_ERROR_FIRST, fold, FOLD_AVERAGE},
    {"min",  1, 1, TYPE_INT | TYPE_REAL, {TYPE_LIST}, ARGS_ERROR_FIRST, fold, FOLD_LEAST},
    {"max",  1, 1, TYPE_INT | TYPE_REAL, {TYPE_LIST}, ARGS_ERROR_FIRST, fold, FOLD_MOST},

    {"member",          2, 2, TYPE_BOOL, {TYPE_SCALAR, TYPE_LIST}, ARGS_ANY, member, OP_EQUAL},
    {"identicalMember", 2, 2, TYPE_BOOL, {TYPE_SCALAR, TYPE_LIST}, ARGS_ANY, member, OP_IS},
    {"anyCompare", 3, 3, TYPE_BOOL, {TYPE_STRING, TYPE_LIST, TYPE_SCALAR}, ARGS_ANY, compare_each, true},
    {"allCompare", 3, 3, TYPE_BOOL, {TYPE_STRING, TYPE_LIST, TYPE_SCALAR}, ARGS_ANY, compare_each, false},

    {"evalInEachContext", 2, 2, TYPE_LIST, {TYPE_ANY, TYPE_LIST}, ARGS_LAZY, in_each_context, EACH_VALUE},
    {"countMatches",      2, 2, TYPE_INT,  {TYPE_ANY, TYPE_LIST}, ARGS_LAZY, in_each_context, EACH_COUNT},
    {0},
};
/* clang-format on */
