/*
 * What `run --failed` goes by. For each list or submit file that was run in a folder, a file in the
 * pool pairs each job's identity with its id. How the job ended is the store's to say, so the
 * record holds even if `run` was killed. Jobs of one identity are told apart by their order.
 */
#pragma once

#include "base/map.h"
#include "cli/run/plan.h"
#include "listing/selection.h"

typedef struct {
    Arena *arena;
    const char *path;
    const char *last_each_path; /* for --each, a copy that serves a command which has been mended */
    Buf entries;                /* of this run */
    int64_t count;              /* of those */

    /* Of the last run, with only_failed. */
    Map earlier;
    Map taken_numbers;             /* that its jobs had in their runs, if they succeeded */
    Selection replaced;            /* its jobs that are in the queue, and will not go on */
    int64_t succeeded, unfinished; /* of the jobs that are passed over */
} RunRecord;

/* Fills a plan of no kind from the last one that was run in this folder. */
bool record_recall_plan(RunPlan *plan, Error *err);

/* With only_failed, it fails if the plan has not been run here. Free it even then. */
bool record_open(RunRecord *record, const RunPlan *plan, Error *err);

/* Whether the next job of this identity is to run. If so, it is noted under `id`. */
bool record_admits(RunRecord *record, Str identity, JobId id);

/* Whether the job just admitted stands where another did when that one succeeded. */
bool record_took_number(const RunRecord *record);

bool record_save(const RunRecord *record, const RunPlan *plan, Error *err);

void record_free(RunRecord *record);
