/* Why an expression gave nothing that a rule can use. */
#pragma once

#include "classad/eval.h"

typedef struct {
    const char *text;    /* NULL if there is nothing to report */
    const Name *missing; /* the first undefined attribute that is not a standard one, or NULL */
} Cause;

/*
 * Nothing is reported where the rule only awaits the first start of `job`, or its first reading;
 * nor where it says `undefined` in so many words.
 */
Cause cause_find(const Eval *eval, const Ad *job, const Expr *expr);
