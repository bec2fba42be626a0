/* What an expression evaluates to. A zeroed Value is UNDEFINED. A Value owns nothing. */
#pragma once

#include "base/str.h"

typedef struct Ad Ad;
typedef struct Expr Expr;
typedef struct Scope Scope;

typedef enum {
    VALUE_UNDEFINED,
    VALUE_ERROR,
    VALUE_BOOL,
    VALUE_INT,
    VALUE_REAL,
    VALUE_STRING,
    VALUE_LIST,
    VALUE_AD,
    VALUE_ABSTIME,
    VALUE_RELTIME,
} ValueType;

typedef struct {
    ValueType type;
    union {
        bool boolean;
        int64_t integer;
        double real; /* also the seconds of a VALUE_RELTIME */
        Str string;  /* ends in NUL */
        struct {
            int64_t epoch;
            int64_t offset_seconds; /* east of Greenwich */
        } time;
        /* Items and attributes are evaluated when asked for: see eval_item and eval_member. */
        struct {
            union {
                const Expr *list; /* an EXPR_LIST */
                const Ad *ad;
            };
            const Scope *scope;
        };
    };
} Value;

#define UNDEFINED_VALUE ((Value){.type = VALUE_UNDEFINED})
#define ERROR_VALUE ((Value){.type = VALUE_ERROR})

static inline Value value_bool(bool boolean)
{
    return (Value){.type = VALUE_BOOL, .boolean = boolean};
}

static inline Value value_int(int64_t integer)
{
    return (Value){.type = VALUE_INT, .integer = integer};
}

static inline Value value_real(double real)
{
    return (Value){.type = VALUE_REAL, .real = real};
}

/* `text` is borrowed, and must end in NUL. */
static inline Value value_string(Str text)
{
    return (Value){.type = VALUE_STRING, .string = text};
}

/*
 * Booleans, integers and reals convert to each other, as wherever HTCondor reads a policy: a real
 * is truncated, and any number but 0 is true. For other types these give false and set nothing.
 */
static inline bool value_to_int(Value value, int64_t *integer)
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
        *integer = __builtin_fabs(value.real) < 0x1p63 ? (int64_t)value.real : INT64_MIN;
        return true;
    default:
        return false;
    }
}

static inline bool value_to_real(Value value, double *real)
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

static inline bool value_to_bool(Value value, bool *boolean)
{
    double real;
    if (!value_to_real(value, &real))
        return false;
    *boolean = real != 0;
    return true;
}

static inline bool value_is_true(Value value)
{
    bool boolean;
    return value_to_bool(value, &boolean) && boolean;
}

/* "undefined", "error", "boolean", "integer", "real", "string", "list", "ad" and so on. */
const char *value_type_name(ValueType type);
