#include "classad/operators.h"

#include "classad/times.h"

#include <math.h>

/* Integers wrap around, as they do in HTCondor. */
static Value wrapped(uint64_t bits)
{
    return value_int((int64_t)bits);
}

Value operate_unary(Operator op, Value operand)
{
    bool truth;
    if (operand.type == VALUE_UNDEFINED)
        return operand;
    if (op == OP_NOT)
        return value_to_bool(operand, &truth) ? value_bool(!truth) : ERROR_VALUE;
    if (operand.type == VALUE_INT && op == OP_PLUS)
        return operand;
    if (operand.type == VALUE_INT)
        return wrapped(op == OP_MINUS ? -(uint64_t)operand.integer : ~(uint64_t)operand.integer);
    if (op == OP_BIT_NOT || (operand.type != VALUE_REAL && operand.type != VALUE_RELTIME))
        return ERROR_VALUE;
    if (op == OP_MINUS)
        operand.real = -operand.real;
    return operand;
}

/* `decisive` is the truth that settles the matter: true for ||, false for &&. */
static Value logical(bool decisive, Value left, Value right)
{
    bool truth;
    if (left.type != VALUE_UNDEFINED && !value_to_bool(left, &truth))
        return ERROR_VALUE;
    if (left.type != VALUE_UNDEFINED && truth == decisive)
        return value_bool(decisive);
    if (right.type == VALUE_UNDEFINED)
        return right;
    if (!value_to_bool(right, &truth))
        return ERROR_VALUE;
    return left.type == VALUE_UNDEFINED && truth != decisive ? left : value_bool(truth);
}

static Value identical(Value left, Value right)
{
    if (left.type != right.type)
        return value_bool(false);
    switch (left.type) {
    case VALUE_UNDEFINED:
    case VALUE_ERROR:
        return value_bool(true);
    case VALUE_BOOL:
        return value_bool(left.boolean == right.boolean);
    case VALUE_INT:
        return value_bool(left.integer == right.integer);
    case VALUE_REAL:
    case VALUE_RELTIME:
        return value_bool(left.real == right.real);
    case VALUE_STRING:
        return value_bool(str_equal(left.string, right.string));
    case VALUE_ABSTIME:
        return value_bool(left.time.epoch == right.time.epoch &&
                          left.time.offset_seconds == right.time.offset_seconds);
    default:
        return ERROR_VALUE;
    }
}

static Value compare_reals(Operator op, double left, double right)
{
    switch (op) {
    case OP_EQUAL:
        return value_bool(left == right);
    case OP_NOT_EQUAL:
        return value_bool(left != right);
    case OP_LESS:
        return value_bool(left < right);
    case OP_LESS_EQUAL:
        return value_bool(left <= right);
    case OP_GREATER:
        return value_bool(left > right);
    default:
        return value_bool(left >= right);
    }
}

static Value compare_ints(Operator op, int64_t left, int64_t right)
{
    return compare_reals(op, (left > right) - (left < right), 0);
}

static bool works_on_bits(Operator op)
{
    return (op >= OP_BIT_OR && op <= OP_BIT_AND) ||
           (op >= OP_SHIFT_LEFT && op <= OP_SHIFT_RIGHT_UNSIGNED);
}

static Value on_bits(Operator op, int64_t left, int64_t right)
{
    unsigned shift = (unsigned)right & 63;
    switch (op) {
    case OP_BIT_OR:
        return value_int(left | right);
    case OP_BIT_XOR:
        return value_int(left ^ right);
    case OP_BIT_AND:
        return value_int(left & right);
    case OP_SHIFT_LEFT:
        return wrapped((uint64_t)left << shift);
    case OP_SHIFT_RIGHT:
        return value_int(left >> (left < 0 && right > 63 ? 63 : shift));
    default:
        return wrapped((uint64_t)left >> shift);
    }
}

Value operate_on_ints(Operator op, int64_t left, int64_t right)
{
    switch (op) {
    case OP_ADD:
        return wrapped((uint64_t)left + (uint64_t)right);
    case OP_SUBTRACT:
        return wrapped((uint64_t)left - (uint64_t)right);
    case OP_MULTIPLY:
        return wrapped((uint64_t)left * (uint64_t)right);
    case OP_DIVIDE:
        if (left == INT64_MIN && right == -1)
            return value_int(INT64_MAX);
        return right ? value_int(left / right) : ERROR_VALUE;
    case OP_MODULO:
        return right ? value_int(right == -1 ? 0 : left % right) : ERROR_VALUE;
    case OP_ELVIS:
        return value_int(left);
    case OP_OR:
        return value_bool(left || right);
    case OP_AND:
        return value_bool(left && right);
    case OP_IS:
    case OP_EQUAL:
        return value_bool(left == right);
    case OP_ISNT:
    case OP_NOT_EQUAL:
        return value_bool(left != right);
    default:
        return works_on_bits(op) ? on_bits(op, left, right) : compare_ints(op, left, right);
    }
}

static Value on_reals(Operator op, double left, double right)
{
    double result;
    switch (op) {
    case OP_ADD:
        result = left + right;
        break;
    case OP_SUBTRACT:
        result = left - right;
        break;
    case OP_MULTIPLY:
        result = left * right;
        break;
    case OP_DIVIDE:
        result = left / right;
        break;
    case OP_MODULO:
        return ERROR_VALUE;
    default:
        return compare_reals(op, left, right);
    }
    /* HTCondor takes only the positive infinity for an overflow. */
    return result == HUGE_VAL ? ERROR_VALUE : value_real(result);
}

static Value shifted_time(Value time, double seconds)
{
    int64_t whole = 0;
    value_to_int(value_real(seconds), &whole);
    time.time.epoch = operate_on_ints(OP_ADD, time.time.epoch, whole).integer;
    return time;
}

static Value on_abstime(Operator op, Value time, Value right)
{
    if (right.type == VALUE_RELTIME && (op == OP_ADD || op == OP_SUBTRACT))
        return shifted_time(time, op == OP_ADD ? right.real : -right.real);
    if (right.type == VALUE_ABSTIME && op == OP_SUBTRACT)
        return value_reltime((double)time.time.epoch - (double)right.time.epoch);
    if (right.type == VALUE_ABSTIME && operator_compares(op))
        return compare_ints(op, time.time.epoch, right.time.epoch);
    return ERROR_VALUE;
}

static Value on_reltime(Operator op, double seconds, Value right)
{
    double factor;
    if (right.type == VALUE_ABSTIME && op == OP_ADD)
        return shifted_time(right, seconds);
    if (right.type == VALUE_RELTIME && operator_compares(op))
        return compare_reals(op, seconds, right.real);
    if (right.type == VALUE_RELTIME && (op == OP_ADD || op == OP_SUBTRACT))
        return value_reltime(op == OP_ADD ? seconds + right.real : seconds - right.real);
    if (right.type != VALUE_BOOL && value_to_real(right, &factor) &&
        (op == OP_MULTIPLY || op == OP_DIVIDE))
        return value_reltime(op == OP_MULTIPLY ? seconds * factor : seconds / factor);
    return ERROR_VALUE;
}

/* The operators that pass on ERROR, and failing that UNDEFINED. */
static Value strict(Operator op, Value left, Value right)
{
    if (left.type == VALUE_INT && right.type == VALUE_INT)
        return operate_on_ints(op, left.integer, right.integer);
    if (left.type == VALUE_ERROR || right.type == VALUE_ERROR)
        return ERROR_VALUE;
    if (left.type == VALUE_UNDEFINED || right.type == VALUE_UNDEFINED)
        return UNDEFINED_VALUE;
    if (works_on_bits(op))
        return ERROR_VALUE;
    if (left.type == VALUE_STRING && right.type == VALUE_STRING && operator_compares(op))
        return compare_ints(op, str_compare_nocase(left.string, right.string), 0);
    if (left.type == VALUE_ABSTIME)
        return on_abstime(op, left, right);
    if (left.type == VALUE_RELTIME)
        return on_reltime(op, left.real, right);
    if (right.type == VALUE_RELTIME && op == OP_MULTIPLY)
        return on_reltime(op, right.real, left);

    int64_t ints[2];
    double reals[2];
    if (left.type != VALUE_REAL && right.type != VALUE_REAL && value_to_int(left, &ints[0]) &&
        value_to_int(right, &ints[1]))
        return operate_on_ints(op, ints[0], ints[1]);
    if (value_to_real(left, &reals[0]) && value_to_real(right, &reals[1]))
        return on_reals(op, reals[0], reals[1]);
    return ERROR_VALUE;
}

Value operate_binary(Operator op, Value left, Value right)
{
    switch (op) {
    case OP_ELVIS:
        return left.type == VALUE_UNDEFINED ? right : left;
    case OP_OR:
    case OP_AND:
        return logical(op == OP_OR, left, right);
    case OP_IS:
        return identical(left, right);
    case OP_ISNT:
        return operate_unary(OP_NOT, identical(left, right));
    default:
        return strict(op, left, right);
    }
}
