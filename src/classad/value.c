#include "classad/value.h"

#include <math.h>

bool value_to_bool(Value value, bool *boolean)
{
    double real;
    if (!value_to_real(value, &real))
        return false;
    *boolean = real != 0;
    return true;
}

bool value_to_int(Value value, int64_t *integer)
{
    switch (value.type) {
    case VALUE_BOOL:
        *integer = value.boolean;
        return true;
    case VALUE_INT:
        *integer = value.integer;
        return true;
    case VALUE_REAL:
        /* Out of range, HTCondor gives what the x86 instruction does. */
        *integer = fabs(value.real) < 0x1p63 ? (int64_t)value.real : INT64_MIN;
        return true;
    default:
        return false;
    }
}

bool value_to_real(Value value, double *real)
{
    switch (value.type) {
    case VALUE_BOOL:
        *real = value.boolean;
        return true;
    case VALUE_INT:
        *real = (double)value.integer;
        return true;
    case VALUE_REAL:
        *real = value.real;
        return true;
    default:
        return false;
    }
}

const char *value_type_name(ValueType type)
{
    static const char *const names[] = {
        [VALUE_UNDEFINED] = "undefined",
        [VALUE_ERROR] = "error",
        [VALUE_BOOL] = "boolean",
        [VALUE_INT] = "integer",
        [VALUE_REAL] = "real",
        [VALUE_STRING] = "string",
        [VALUE_LIST] = "list",
        [VALUE_AD] = "ad",
        [VALUE_ABSTIME] = "absolute time",
        [VALUE_RELTIME] = "relative time",
    };
    return names[type];
}
