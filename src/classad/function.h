/* The built-in functions, as a table that the evaluator runs and `check` reads. */
#pragma once

#include "classad/value.h"

#include <limits.h>

/* A set of ValueTypes. UNDEFINED and ERROR are possible everywhere, and are left out. */
typedef unsigned TypeSet;

enum {
    TYPE_BOOL = 1U << VALUE_BOOL,
    TYPE_INT = 1U << VALUE_INT,
    TYPE_REAL = 1U << VALUE_REAL,
    TYPE_STRING = 1U << VALUE_STRING,
    TYPE_LIST = 1U << VALUE_LIST,
    TYPE_AD = 1U << VALUE_AD,
    TYPE_ABSTIME = 1U << VALUE_ABSTIME,
    TYPE_RELTIME = 1U << VALUE_RELTIME,
    TYPE_NUMBER = TYPE_BOOL | TYPE_INT | TYPE_REAL,
    TYPE_TIME = TYPE_ABSTIME | TYPE_RELTIME,
    TYPE_SCALAR = TYPE_NUMBER | TYPE_STRING | TYPE_TIME,
    TYPE_ANY = TYPE_SCALAR | TYPE_LIST | TYPE_AD,
};

enum { ANY_COUNT = INT_MAX, FUNCTION_TYPED_ARGS = 4 };

/* What a function gives when an argument is UNDEFINED, ERROR or of the wrong type. */
typedef enum {
    ARGS_EXACT,           /* ERROR */
    ARGS_UNDEFINED_FIRST, /* UNDEFINED if any is; else ERROR */
    ARGS_ERROR_FIRST,     /* ERROR if any is; else UNDEFINED if any is; else ERROR */
    ARGS_ANY,             /* it decides for itself */
    ARGS_LAZY,            /* it also decides which to evaluate */
} ArgsRule;

typedef struct Call Call;

typedef struct Function {
    const char *name;
    int least_args;
    int most_args; /* or ANY_COUNT */
    TypeSet result;
    TypeSet args[FUNCTION_TYPED_ARGS]; /* the last one given holds for the rest */
    ArgsRule rule;
    Value (*run)(Call *call);
    int variant; /* tells apart the functions that share a `run` */
} Function;

/* In any case; NULL if there is none. Calling a function that does not exist gives ERROR. */
const Function *function_find(Str name);

/* Each function in turn, from 0; NULL after the last. */
const Function *function_at(size_t index);

/* The types that make sense for an argument. */
TypeSet function_arg_types(const Function *function, size_t index);
