/*
 * Evaluation. Fill in an Eval, and use it for as many expressions as you like:
 *
 *     Eval eval = {.arena = &scratch, .my = slot, .target = job, .now = now};
 *     if (value_is_true(expr_eval(&eval, preempt))) ...
 *
 * A bare name is sought in MY and then in TARGET. An attribute found in TARGET is evaluated from
 * there, with the two swapped. Evaluation has no effects, so any node of a tree may be evaluated
 * on its own. A cycle, or more work or memory than the limits allow, ends it with ERROR.
 */
#pragma once

#include "classad/ad.h"

/* One attribute reference, reported once its value is known: inner ones come first. */
typedef struct {
    const Expr *reference; /* an EXPR_ATTR */
    const Ad *ad;          /* where it was found: `my`, `target` or a nested ad; NULL if nowhere */
    const Expr *expr;      /* what was found, or NULL */
    Value value;
    int depth; /* 0 if the expression itself refers to it, 1 if an attribute of that does... */
} Lookup;

typedef enum {
    EVAL_FINISHED,
    EVAL_CYCLE,     /* an attribute depends on itself */
    EVAL_TOO_DEEP,  /* past EVAL_MAX_DEPTH */
    EVAL_TOO_LONG,  /* past EVAL_MAX_STEPS, or a regular expression's limit */
    EVAL_TOO_LARGE, /* past EVAL_MAX_BYTES */
} EvalTrouble;

enum { EVAL_MAX_DEPTH = 6000, EVAL_MAX_STEPS = 5000000, EVAL_MAX_BYTES = 64 << 20 };

typedef struct {
    Arena *arena; /* for computed strings, lists and ads; numbers need none of it */
    const Ad *my; /* either may be NULL */
    const Ad *target;
    int64_t now; /* seconds since 1970; 0 asks the system */

    void (*observe)(void *context, const Lookup *lookup); /* optional */
    void *context;

    bool read_clock;     /* set by time(), CurrentTime and their like; only the caller clears it */
    EvalTrouble trouble; /* of the last evaluation */
} Eval;

/* The value may point into `expr`, the ads and the arena. */
Value expr_eval(Eval *eval, const Expr *expr);

/* MY.name. */
Value eval_attr(Eval *eval, const Name *name);

/* One of the `list.list->count` items of a VALUE_LIST, and one attribute of a VALUE_AD. */
Value eval_item(Eval *eval, Value list, size_t index);
Value eval_member(Eval *eval, Value ad, const Name *name);

/* "an attribute refers to itself", and so on. */
const char *eval_trouble_text(EvalTrouble trouble);
