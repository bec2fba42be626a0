/*
 * JOB_TRANSFORM_*, as a schedd applies them to each job that is submitted. It is pure: a config's
 * macros, a job and a time give changes. The pool, `preview` and `why` all call this one copy.
 */
#pragma once

#include "classad/ad.h"
#include "macro/set.h"

typedef struct {
    const char *name; /* as JOB_TRANSFORM_NAMES lists it */
    Origin origin;
    Str body;                 /* unexpanded */
    const Ad *ad;             /* the body, if it is in the older syntax; or NULL */
    const Expr *requirements; /* or NULL */
} Transform;

typedef struct {
    MacroSet *config; /* as the schedd sees it */
    VEC(Transform) list;
    StrVec ignored; /* a sentence on each that cannot be read, which a schedd passes over */
} Transforms;

/* They live in `arena`, and borrow the config. */
Transforms transforms_load(Arena *arena, const MacroSet *config);

typedef struct {
    Ad *job;        /* chained to the job as it came: its own attributes are the changes */
    StrVec applied; /* the names of the transforms whose requirements it met */
    StrVec skipped; /* a sentence on each step that could not be done */
} Transformed;

/* An attribute that is deleted becomes UNDEFINED. Where this fails, a schedd refuses the job. */
bool transforms_apply(const Transforms *transforms, const Ad *job, int64_t now, Arena *arena,
                      Transformed *result, Error *err);

/* What the pool notes in a job that it has transformed: the names, and an ad of earlier values. */
#define ATTR_TRANSFORMS "PlimsollTransforms"
#define ATTR_UNTRANSFORMED "PlimsollUntransformed"

/* Adds those two to the changes, unless there are none. */
void transformed_record(Transformed *result);

/* The job as it was before the changes that are recorded in it. */
const Ad *job_untransformed(const Ad *job, Arena *arena);
