/* A condition as its conjuncts or its alternatives, however brackets and ! have arranged them. */
#pragma once

#include "check/model/checker.h"

/* That an expression is true; or else, that it is false. */
typedef struct {
    const Expr *expr;
    bool holds;
} Test;

typedef VEC(Test) Tests;

/* The tests that, joined by `op` (OP_AND or OP_OR), come to this one. None has a ! or brackets on
 * top. */
Tests test_split(Arena *arena, Test test, Operator op);

/* An expression that is true when the test is met. */
const Expr *test_expr(Arena *arena, Test test);
