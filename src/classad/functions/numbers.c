/* Rounding, powers and chance. */
#include "classad/functions/call.h"
#include "classad/operators.h"

#include <math.h>
#include <sys/random.h>

enum { ROUND_DOWN, ROUND_UP, ROUND_TO_EVEN };

static Value round_number(Call *call)
{
    double real;
    if (call->args[0].type == VALUE_INT)
        return call->args[0];
    if (!coerce_to_real(call->args[0], &real))
        return ERROR_VALUE;
    real = call->variant == ROUND_DOWN ? floor(real)
           : call->variant == ROUND_UP ? ceil(real)
                                       : rint(real);
    Value result = value_int(0);
    value_to_int(value_real(real), &result.integer);
    return result;
}

static Value power(Call *call)
{
    double base, exponent;
    if (!coerce_to_real(call->args[0], &base) || !coerce_to_real(call->args[1], &exponent))
        return ERROR_VALUE;
    Value real = value_real(pow(base, exponent));
    Value whole = value_int(0);
    value_to_int(real, &whole.integer);
    bool is_whole =
        call->args[0].type == VALUE_INT && call->args[1].type == VALUE_INT && exponent >= 0;
    return is_whole ? whole : real;
}

/* The least multiple of `step` that is at least `value`. */
static Value round_up_to(Value value, Value step)
{
    double real, step_real;
    if (!coerce_to_real(value, &real) || !coerce_to_real(step, &step_real))
        return ERROR_VALUE;
    if (fabs(step_real) <= 1e-8)
        return value;
    if (value.type != VALUE_INT || step.type != VALUE_INT)
        return value_real(ceil(real / step_real) * step_real);
    Value padded = operate_binary(OP_ADD, value, operate_binary(OP_SUBTRACT, step, value_int(1)));
    return operate_binary(OP_MULTIPLY, operate_binary(OP_DIVIDE, padded, step), step);
}

/* With a list: its first item that is large enough, or else a multiple of its last. */
static Value quantize(Call *call)
{
    Value value = call->args[0], steps = call->args[1];
    if (steps.type != VALUE_LIST)
        return round_up_to(value, steps);
    double real, step_real;
    if (!coerce_to_real(value, &real))
        return ERROR_VALUE;
    Value step = value_int(0);
    for (size_t i = 0; i < steps.list->count; i++) {
        step = evaluate_item(call->run, steps, i);
        if (!coerce_to_real(step, &step_real))
            return ERROR_VALUE;
        if (step_real >= real)
            return step;
    }
    return round_up_to(value, step);
}

static Value random_below(Call *call)
{
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, 0) != (ssize_t)sizeof bits ||
        !evaluator_spend_steps(call->run, 10))
        return ERROR_VALUE;
    Value bound = call->count ? call->args[0] : value_real(1);
    if (bound.type == VALUE_INT)
        return bound.integer > 0 ? value_int((int64_t)(bits % (uint64_t)bound.integer))
                                 : ERROR_VALUE;
    return bound.real > 0 ? value_real((double)(bits >> 11) * 0x1p-53 * bound.real) : ERROR_VALUE;
}

/* clang-format off */
const Function number_functions[] = {
    {"floor",    1, 1, TYPE_INT, {TYPE_SCALAR}, ARGS_EXACT, round_number, ROUND_DOWN},
    {"ceiling",  1, 1, TYPE_INT, {TYPE_SCALAR}, ARGS_EXACT, round_number, ROUND_UP},
    {"ceil",     1, 1, TYPE_INT, {TYPE_SCALAR}, ARGS_EXACT, round_number, ROUND_UP},
    {"round",    1, 1, TYPE_INT, {TYPE_SCALAR}, ARGS_EXACT, round_number, ROUND_TO_EVEN},
    {"pow",      2, 2, TYPE_INT | TYPE_REAL, {TYPE_SCALAR}, ARGS_EXACT, power},
    {"quantize", 2, 2, TYPE_INT | TYPE_REAL, {TYPE_SCALAR, TYPE_SCALAR | TYPE_LIST}, ARGS_EXACT, quantize},
    {"random",   0, 1, TYPE_INT | TYPE_REAL, {TYPE_INT | TYPE_REAL}, ARGS_EXACT, random_below},
    {0},
};
/* clang-format on */
