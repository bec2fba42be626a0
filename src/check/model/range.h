/*
 * Evaluation over all the values that a job can take. A World says what is known of a job, and a
 * Range holds every value that an expression could have there, and perhaps more. So "cannot be
 * true" and "is surely true" are proofs.
 */
#pragma once

#include "base/job_id.h"
#include "check/model/checker.h"

/* What time() gives in every world, and a number beyond any that an attribute has by default. */
#define WORLD_NOW 2e9
#define BEYOND_ALL 1e18

typedef struct {
    bool undefined, error;
    bool number; /* from `low` to `high`; false and true are 0 and 1 */
    double low, high;
    bool other; /* a string, a list or an ad */
    Str string; /* which string, if `ptr` is set */
} Range;

typedef struct {
    const char *name;
    Range range;
} Pin;

enum { MAX_PINS = 32 };

/* An attribute that is not pinned has any value that the catalogue allows. */
typedef struct {
    const Checker *checker;
    bool lawless;          /* or any value at all */
    bool unstarted;        /* the job has only what its submit file gave it */
    const Formula *voided; /* if set, its void parts have no value */
    int status;            /* or 0 */
    Pin pins[MAX_PINS];
    size_t pin_count;
} World;

World world_of_status(const Checker *checker, JobStatus status);

/* A job that has just ended, which has an exit code or a signal and never both. */
World world_of_exit(const Checker *checker, bool by_signal);

/* A first run that has lasted for at most that long. */
World world_of_young_run(const Checker *checker, double seconds);

/* A job in its first run, just started, which uses `share` of the memory and disk that it has. */
World world_of_usage(const Checker *checker, double share);

/* A later pin hides an earlier one. */
void world_pin(World *world, const char *name, Range range);

static inline Range range_between(double low, double high)
{
    return (Range){.number = true, .low = low, .high = high};
}

static inline Range range_exactly(double value)
{
    return range_between(value, value);
}

Range range_of(const World *world, const Expr *expr);

static inline bool range_may_be_true(Range range)
{
    return range.number && (range.low != 0 || range.high != 0);
}

static inline bool range_may_be_false(Range range)
{
    return range.number && range.low <= 0 && range.high >= 0;
}

bool may_be_true(const World *world, const Expr *expr);
bool is_surely_true(const World *world, const Expr *expr);
