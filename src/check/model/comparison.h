/* The <, <=, > and >= of a formula, each with what it weighs and what else must hold for it to
 * count. */
#pragma once

#include "check/model/linear.h"
#include "check/model/range.h"

typedef struct Guard {
    const Expr *test;
    bool must_hold; /* else it must be false */
    const struct Guard *next;
} Guard;

struct Comparison {
    const Expr *node;
    bool decides;  /* the formula is nearer to true when `excess` is above 0; else it is unknown */
    Linear excess; /* one comparison gives one of these for each way in which it can be read */
    const Guard *guards;

    /* The terms of `excess` that are sizes, if there are at most two and else only cores. */
    const Term *usage;     /* what the job uses, or NULL */
    const Term *allowance; /* any other size, or NULL */
    bool per_core;         /* the constant of `excess` is that of a job with one core */
};

void comparisons_collect(Checker *checker, Formula *formula);

/* Whether all that guards the comparison may let it count. */
bool comparison_may_count(const Comparison *comparison, const World *world);

/* Whether `other` is a reading of the same test, or has a say in whether this one counts. */
bool comparisons_act_together(const Comparison *comparison, const Comparison *other);

/* Whether it is of a size or of a time. */
bool weighs_run(const Comparison *comparison);

static inline bool tests_overuse(const Comparison *comparison)
{
    return comparison->decides && comparison->usage && comparison->usage->factor > 0;
}

static inline bool tests_underuse(const Comparison *comparison)
{
    return comparison->decides && comparison->usage && comparison->usage->factor < 0;
}

/* Whether the attribute's name starts with `name`, so that X_RAW counts as X. */
bool term_is(const Term *term, const char *name);

/* The first comparison that makes the formula true for using too much memory, or NULL. */
const Comparison *find_memory_overuse(const Formula *formula);
