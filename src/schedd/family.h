/*
 * Jobs whose needs speak for each other: those of one owner, program and first request, within one
 * cluster or one DAG, or else submitted singly as a workflow manager does.
 */
#pragma once

#include "base/job_id.h"
#include "base/map.h"
#include "classad/ad.h"

#define FAMILY_ATTRIBUTES                                                                          \
    "Owner Cmd Args Arguments PlimsollCmd PlimsollSizingGroup DAGManJobId TotalSubmitProcs"

/* What one job has shown. */
typedef struct {
    JobId id;
    int64_t peak_mib;     /* of a finished job that was measured; or 0 */
    int64_t fitted_mib;   /* the request with which it finished; or 0 */
    int64_t outgrown_mib; /* it needs more than this; or 0 */
    int64_t limit_mib;    /* what it had then, which is less if HTCondor found it well past that */
    double run_s;
} Evidence;

typedef struct Family Family;

/* A zeroed one is empty. */
typedef struct {
    Map by_key;
} Families;

Family *families_find(Families *families, const Ad *job, int64_t first_mib, int64_t now);

/* Drops those that have not been asked for in a long time. */
void families_forget(Families *families, int64_t now);
void families_free(Families *families);

/* It replaces what the same job showed before. */
void family_learn(Family *family, Evidence evidence);

/* The peak so far of a job that has not finished. */
void family_note_peak(Family *family, int64_t peak_mib);

/* The request to follow a stop. */
int64_t family_next_mib(Family *family, const Evidence *stopped);

/* What a job that has yet to run should have. Both are 0 unless enough have outgrown a request. */
typedef struct {
    int64_t least_mib;  /* they have shown that less will not do */
    int64_t likely_mib; /* with a guess for those that were stopped */
    size_t outgrown;
} Need;

Need family_need(Family *family);

/* What would do for all of them, once enough have finished; or 0. */
int64_t family_enough_mib(Family *family);
