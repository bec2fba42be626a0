/* What should be done for each job of a real queue. It reads ads, and calls nothing but `largest`.
 */
#pragma once

#include "schedd/family.h"
#include "schedd/retries.h"
#include "schedd/statement.h"

#define ATTR_FIRST_REQUEST "PlimsollFirstRequestMemory"

/* The job has been given its answer to any hold that began by this time. */
#define ATTR_RAISED_FOR "PlimsollRaisedFor"

/* All that is read of a job, beside what its own expressions refer to. */
extern const char plan_attributes[];

typedef struct {
    bool shrinks;
    bool within_ladders; /* raise a job only as far as its own retries would */
    int64_t max_mib;     /* or 0 */
    LargestSlot largest; /* may give -1, if the pool cannot say now */
} PlanOptions;

typedef enum {
    REMEDY_NONE,
    REMEDY_PROMPT,     /* its guard has stopped it, and its shadow has yet to notice */
    REMEDY_RELEASE,    /* it has its larger request already */
    REMEDY_RAISE_HELD, /* and release it */
    REMEDY_RAISE_IDLE, /* before it fails as its siblings did */
    REMEDY_SHRINK,
    REMEDY_AT_MAX, /* these stay held for memory */
    REMEDY_AT_LARGEST,
    REMEDY_WOULD_NOT_HELP,
} RemedyKind;

typedef struct {
    RemedyKind kind;
    const Ad *job;
    JobId id;
    int64_t first_mib, from_mib, to_mib;
    Steps steps; /* its new ladder; empty if it gets a plain request */
} Remedy;

typedef VEC(Remedy) Remedies;

typedef struct {
    PlanOptions options;
    Families families;
    const Expr *hold_test;
    int64_t now;
} Planner;

/* Takes in a job that has left the queue. */
void plan_learn(Planner *planner, const Ad *job);

/* Takes in all of these jobs, and then gives a remedy for each that needs one. */
Remedies plan_remedies(Planner *planner, Ad *const *jobs, size_t count, Arena *arena);

/* What the job asked for before any retry or change. */
int64_t plan_first_request_mib(const Ad *job);
