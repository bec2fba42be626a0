/* Passes over a real schedd's queue, which `tend` and `run --htcondor` share. */
#pragma once

#include "schedd/plan.h"
#include "schedd/query.h"

/* Asks the pool at most once in ten minutes. */
typedef struct {
    const Schedd *schedd;
    int64_t mib; /* -1 if it did not answer */
    int64_t good_until_ms;
} SlotSurvey;

LargestSlot slot_survey_begin(SlotSurvey *survey, const Schedd *schedd);

/* Fill in the first part, and call tending_begin. It must then stay where it is. */
typedef struct {
    Schedd schedd;
    const char *constraint;
    PlanOptions options;
    bool is_dry_run;
    bool follows_all; /* every job that leaves the queue is wanted, and changes are not announced */

    Projection projection;
    HistoryMark history;

    /* Private */
    Arena arena;
    Planner planner;
    SlotSurvey slots;
    Map told; /* of jobs that stay held */
    uint64_t queue_digest;
    int64_t changed_ms, query_ms;
    int failures;
    char *last_complaint;
} Tending;

void tending_begin(Tending *tending);
void tending_end(Tending *tending);

typedef struct {
    JobAds queued;
    JobAds ended; /* since the last pass; one may also be among `queued`, or come again */
    size_t changed, postponed;
    bool was_refused; /* some change failed, which has been said */
} TendingPass;

/* Fails if the schedd did not answer, having changed nothing. */
bool tending_pass(Tending *tending, Arena *arena, TendingPass *pass, Error *err);

/* Says why a pass failed and that there will be another, unless that has just been said. */
void tending_tell_of_failure(Tending *tending, const Error *err);

/* How long to leave the schedd alone: longer if it is slow or failing, or nothing is happening. */
int64_t tending_rest_ms(const Tending *tending);
