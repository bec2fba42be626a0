/* What each built-in function is given, and the tables that list them. */
#pragma once

#include "classad/evaluator.h"
#include "classad/function.h"

/*
 * The count of arguments has been checked. Unless the function is lazy, they have been evaluated
 * too, and its Arguments rule applied; those that were not given are UNDEFINED.
 */
struct Call {
    Evaluator *run;
    const Scope *scope;
    const Expr *expr;
    int variant;
    size_t count;
    Value args[FUNCTION_TYPED_ARGS];
};

Value call_function(Evaluator *run, const Scope *scope, const Expr *expr);

/* For lazy functions. */
Value call_evaluate(Call *call, size_t index);

/* A copy of `text` as a value. */
Value call_string(Call *call, Str text);

/* Appends a value as string() gives it. False if the evaluation has ended. */
bool call_append(Call *call, Buf *out, Value value);

/* A value as string() gives it. */
Str call_text(Call *call, Value value);

/* A value as real() gives it, if it gives one. */
bool coerce_to_real(Value value, double *real);

static inline ListBuilder call_list(const Call *call)
{
    return (ListBuilder){.run = call->run, .scope = call->scope};
}

/* Each ends in a zeroed row. */
extern const Function core_functions[], number_functions[], list_functions[], string_functions[],
    string_list_functions[], regex_functions[], time_functions[], job_functions[];
