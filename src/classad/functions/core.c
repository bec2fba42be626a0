/* Testing and converting types, choosing, and looking into expressions. */
#include "base/map.h"
#include "classad/functions/call.h"
#include "classad/functions/pattern.h"
#include "classad/print.h"

static Value is_type(Call *call)
{
    return value_bool(call->args[0].type == (ValueType)call->variant);
}

static Value to_real(Call *call)
{
    double real;
    return coerce_to_real(call->args[0], &real) ? value_real(real) : ERROR_VALUE;
}

static Value to_int(Call *call)
{
    int64_t integer;
    double real;
    if (value_to_int(call->args[0], &integer) ||
        (coerce_to_real(call->args[0], &real) && value_to_int(value_real(real), &integer)))
        return value_int(integer);
    return ERROR_VALUE;
}

static Value to_string(Call *call)
{
    return value_string(call_text(call, call->args[0]));
}

static Value to_bool(Call *call)
{
    Value value = call->args[0];
    if (value.type != VALUE_STRING)
        return value_bool(value_is_true(to_real(call)));
    if (str_is(value.string, "true") || str_is(value.string, "false"))
        return value_bool(str_is(value.string, "true"));
    return UNDEFINED_VALUE;
}

static Value if_then_else(Call *call)
{
    return evaluate_choice(call->run, call->scope, call->expr);
}

static Value first_arg(Call *call)
{
    return call->args[0];
}

static Value eval_text(Call *call)
{
    Str text = call_text(call, call->args[0]);
    if (!evaluator_spend_bytes(call->run, (text.len + 1) * 2 * sizeof(Expr)))
        return ERROR_VALUE;
    return evaluate(call->run, call->scope,
                    expr_parse_or_error(call->run->eval->arena, text, SYNTAX_NEW));
}

/* The expression that the first argument names, or NULL. False if that is not a name. */
static bool find_named(Call *call, const Expr **expr)
{
    const Expr *reference = call->expr->children[0];
    const Scope *scope = call->scope;
    bool is_mine = reference->kind == EXPR_ATTR && reference->scope != SCOPE_TARGET;
    *expr = is_mine ? scope_lookup(call->run, &scope, reference->name) : NULL;
    return reference->kind == EXPR_ATTR || reference->kind == EXPR_SELECT;
}

static Value unparse(Call *call)
{
    const Expr *expr;
    if (!find_named(call, &expr))
        return ERROR_VALUE;
    AUTO_BUF Buf text = {0};
    if (expr)
        expr_print(&text, expr, SYNTAX_NEW);
    return call_string(call, buf_str(&text));
}

typedef struct {
    Call *call;
    Map seen;
    VEC(const Expr *) unvisited;
    StrVec missing;
} References;

static bool note_reference(const Expr *node, void *context)
{
    References *references = context;
    Evaluator *run = references->call->run;
    if (!evaluator_spend_steps(run, 1) || node->kind != EXPR_ATTR)
        return !run->eval->trouble;

    const Scope *scope = references->call->scope;
    const Expr *found = node->scope == SCOPE_TARGET ? NULL : scope_lookup(run, &scope, node->name);
    if (!found && node->scope != SCOPE_MY && ad_find(run->eval->target, node->name, NULL))
        return true;
    Str key = found ? MAP_KEY(found) : node->name->text;
    if (!map_get(&references->seen, key)) {
        map_put(&references->seen, arena_str(references->seen.arena, key), references);
        if (found)
            VEC_PUSH_IN(references->seen.arena, &references->unvisited, found);
        else if (!name_equal(node->name, NAME("CurrentTime")))
            VEC_PUSH_IN(references->seen.arena, &references->missing, node->name->text);
    }
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return str_compare_nocase(*(const Str *)a, *(const Str *)b);
}

static Value any_name_matches(Call *call, const StrVec *names)
{
    Value text = call_evaluate(call, 1);
    Pattern *pattern = text.type == VALUE_STRING ? pattern_get(call, text.string, STR("i")) : NULL;
    if (!pattern)
        return ERROR_VALUE;
    VEC_EACH(name, names) {
        if (pattern_match(call, pattern, *name, 0))
            return value_bool(true);
    }
    return value_bool(false);
}

/* The names that an attribute needs and its ad lacks; or whether one of them fits a pattern. */
static Value unresolved(Call *call)
{
    const Expr *expr;
    if (!find_named(call, &expr))
        return ERROR_VALUE;
    if (!expr)
        return UNDEFINED_VALUE;
    AUTO_ARENA Arena scratch = {0};
    References references = {.call = call, .seen = {.arena = &scratch}};
    VEC_PUSH_IN(&scratch, &references.unvisited, expr);
    for (size_t i = 0; i < references.unvisited.count; i++)
        expr_walk(references.unvisited.items[i], note_reference, &references);
    if (call->count == 2)
        return any_name_matches(call, &references.missing);

    VEC_SORT(&references.missing, compare_names);
    AUTO_BUF Buf text = {0};
    VEC_EACH(name, &references.missing) {
        if (!text.len || !str_equal_nocase(*name, name[-1]))
            buf_printf(&text, "%s" STR_FMT, text.len ? "," : "", STR_ARG(*name));
    }
    return call_string(call, buf_str(&text));
}

/* clang-format off */
const Function core_functions[] = {
    {"isUndefined", 1, 1, TYPE_BOOL, {TYPE_ANY}, ARGS_ANY, is_type, VALUE_UNDEFINED},
    {"isError",     1, 1, TYPE_BOOL, {TYPE_ANY}, ARGS_ANY, is_type, VALUE_ERROR},
    {"isBoolean",   1, 1, TYPE_BOOL, {TYPE_ANY}, ARGS_ANY, is_type, VALUE_BOOL},
    {"isInteger",   1, 1, TYPE_BOOL, {TYPE_ANY}, ARGS_ANY, is_type, VALUE_INT},
    {"isReal",      1, 1, TYPE_BOOL, {TYPE_ANY}, ARGS_ANY, is_type, VALUE_REAL},
    {"isString",    1, 1, TYPE_BOOL, {TYPE_ANY}, ARGS_ANY, is_type, VALUE_STRING},
    {"isList",      1, 1, TYPE_BOOL, {TYPE_ANY}, ARGS_ANY, is_type, VALUE_LIST},
    {"isClassAd",   1, 1, TYPE_BOOL, {TYPE_ANY}, ARGS_ANY, is_type, VALUE_AD},
    {"isAbsTime",   1, 1, TYPE_BOOL, {TYPE_ANY}, ARGS_ANY, is_type, VALUE_ABSTIME},
    {"isRelTime",   1, 1, TYPE_BOOL, {TYPE_ANY}, ARGS_ANY, is_type, VALUE_RELTIME},

    {"bool",   1, 1, TYPE_BOOL,   {TYPE_SCALAR & ~TYPE_ABSTIME}, ARGS_ERROR_FIRST, to_bool},
    {"int",    1, 1, TYPE_INT,    {TYPE_SCALAR}, ARGS_ERROR_FIRST, to_int},
    {"real",   1, 1, TYPE_REAL,   {TYPE_SCALAR}, ARGS_ERROR_FIRST, to_real},
    {"string", 1, 1, TYPE_STRING, {TYPE_ANY},    ARGS_ERROR_FIRST, to_string},

    {"ifThenElse", 3, 3, TYPE_ANY,    {TYPE_NUMBER, TYPE_ANY}, ARGS_LAZY,  if_then_else},
    {"debug",      1, 1, TYPE_ANY,    {TYPE_ANY},              ARGS_ANY,   first_arg},
    {"eval",       1, 1, TYPE_ANY,    {TYPE_ANY},              ARGS_EXACT, eval_text},
    {"unparse",    1, 1, TYPE_STRING, {TYPE_ANY},              ARGS_LAZY,  unparse},
    {"unresolved", 1, 2, TYPE_STRING | TYPE_BOOL, {TYPE_ANY, TYPE_STRING}, ARGS_LAZY, unresolved},
    {0},
};
/* clang-format on */
