#include "classad/functions/call.h"

#include "base/map.h"
#include "classad/lazy.h"
#include "classad/print.h"
#include "classad/times.h"

#include <math.h>

static const Function *const tables[] = {
    core_functions,        number_functions, list_functions, string_functions,
    string_list_functions, regex_functions,  time_functions, job_functions,
};

const Function *function_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const Function *function = tables[i]; function->name; function++) {
            if (index-- == 0)
                return function;
        }
    }
    return NULL;
}

const Function *function_find(Str name)
{
    static Arena arena;
    static Map by_name = {.ignore_case = true, .arena = &arena};
    if (!by_name.count) {
        for (size_t i = 0; i < COUNT_OF(tables); i++) {
            for (const Function *function = tables[i]; function->name; function++)
                map_put(&by_name, str_from(function->name),
                        arena_copy(&arena, &function, sizeof(const Function *)));
        }
    }
    const Function *const *found = map_get(&by_name, name);
    return found ? *found : NULL;
}

TypeSet function_arg_types(const Function *function, size_t index)
{
    index = MIN(index, FUNCTION_TYPED_ARGS - 1U);
    while (index > 0 && !function->args[index])
        index--;
    return function->args[index];
}

Value call_evaluate(Call *call, size_t index)
{
    return evaluate(call->run, call->scope, call->expr->children[index]);
}

/* Evaluates the arguments. False if the function's rule settles the result without it. */
static bool prepare_args(Call *call, const Function *function, Value *result)
{
    bool undefined = false, error = false, mistyped = false;
    for (size_t i = 0; i < call->count; i++) {
        call->args[i] = call_evaluate(call, i);
        ValueType type = call->args[i].type;
        if (type == VALUE_UNDEFINED)
            undefined = true;
        else if (type == VALUE_ERROR)
            error = true;
        else if (!(function_arg_types(function, i) & 1U << type))
            mistyped = true;
    }
    bool passes_undefined =
        function->rule == ARGS_UNDEFINED_FIRST || (function->rule == ARGS_ERROR_FIRST && !error);
    *result = undefined && passes_undefined ? UNDEFINED_VALUE : ERROR_VALUE;
    return function->rule == ARGS_ANY || !(undefined || error || mistyped);
}

Value call_function(Evaluator *run, const Scope *scope, const Expr *expr)
{
    const Function *function = expr->function;
    if (!function || (int)expr->count < function->least_args ||
        (int)expr->count > function->most_args)
        return ERROR_VALUE;
    Call call = {run, scope, expr, function->variant, expr->count};
    Value result;
    if (function->rule != ARGS_LAZY && !prepare_args(&call, function, &result))
        return result;
    return run->eval->trouble ? ERROR_VALUE : function->run(&call);
}

Value call_string(Call *call, Str text)
{
    if (!evaluator_spend_bytes(call->run, text.len + sizeof(Str)))
        return ERROR_VALUE;
    return value_string(arena_str(call->run->eval->arena, text));
}

bool call_append(Call *call, Buf *out, Value value)
{
    size_t before = out->len;
    if (value.type == VALUE_RELTIME)
        value.real = trunc(value.real);
    if (value.type == VALUE_STRING)
        buf_add(out, value.string);
    else if (value.type == VALUE_ABSTIME || value.type == VALUE_RELTIME)
        time_print(out, value);
    else
        value_print(out, value, SYNTAX_NEW);
    return evaluator_spend_bytes(call->run, out->len - before);
}

Str call_text(Call *call, Value value)
{
    if (value.type == VALUE_STRING)
        return value.string;
    AUTO_BUF Buf text = {0};
    return call_append(call, &text, value) ? arena_str(call->run->eval->arena, buf_str(&text))
                                           : STR("");
}

bool coerce_to_real(Value value, double *real)
{
    char *end;
    int64_t whole;
    switch (value.type) {
    case VALUE_STRING:
        /* Most are whole numbers, for which strtod is several times slower. */
        if (text_to_plain_number(value.string, &whole)) {
            *real = (double)whole;
            return true;
        }
        *real = strtod(value.string.ptr, &end);
        return end != value.string.ptr;
    case VALUE_ABSTIME:
        *real = (double)value.time.epoch;
        return true;
    case VALUE_RELTIME:
        *real = trunc(value.real);
        return true;
    default:
        return value_to_real(value, real);
    }
}
