#include "classad/value.h"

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
