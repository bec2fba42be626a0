/*
 * A job's life, as pure functions: each takes a job and something that happened, changes the job,
 * and adds to its effects. Nothing here does I/O or reads the clock. The pool loads a job, applies
 * one of these, calls job_settle, and stores the job together with its effects.
 */
#pragma once

#include "eventlog/event.h"
#include "job/machine.h"
#include "job/run.h"
#include "job/tally.h"
#include "policy/verdict.h"
#include "sizing/sizing.h"

/* All that bears on a job from outside. */
typedef struct {
    const Rules *rules;
    const Machine *machine;
    int64_t max_evictions; /* by one rule, before the job is held */
    int64_t now_ms;

    /* What is known of the program that an automatically sized job runs. */
    SizingModel *(*model_of)(void *context, const Ad *job);
    void *context;
} Site;

typedef struct {
    const char *rule;
    const char *text;
    bool warn_only; /* otherwise the rule could not be evaluated */
} JobNotice;

/* All of it lives in the arena of its ad. */
typedef struct {
    JobId id;
    Ad *ad;
    JobStatus status;
    RunState run;
    int32_t attempt;  /* of the latest run */
    int32_t sequence; /* of that run's last report */

    /* What job_settle makes of it. */
    bool startable;
    Amounts need; /* if it is startable */
    bool watched; /* time alone may change its fate, so it must be settled again */
    bool stalled; /* only a command can move it */
    bool leaves;  /* it is finished, and goes to history */

    /* Effects. */
    VEC(Event) events;
    VEC(JobNotice) notices;
    VEC(Observation) peaks;
} Job;

static inline int64_t site_now(const Site *site)
{
    return site->now_ms / 1000;
}

static inline bool job_is_finished(const Job *job)
{
    return job->status == JOB_COMPLETED || job->status == JOB_REMOVED;
}

static inline bool job_is_executing(const Job *job)
{
    return job->status == JOB_RUNNING || job->status == JOB_SUSPENDED;
}

/* The scheduler and local universes run beside the pool, and take nothing from it. */
bool job_is_unslotted(const Ad *job);

/* The job's part in its cluster's tally. */
Tally job_tally(const Job *job);

/* Whether a job that is not yet in the queue will enter it held or idle. */
JobStatus job_pending_status(const Ad *job);

/* It enters the queue. If it was held while it was pending, its log hears of that now. */
void job_admit(const Site *site, Job *job);

/* Applies the rules on a job that is not executing, and works out where it now stands. */
void job_settle(const Site *site, Job *job);

/* Settles it as a sibling was, where that one's precedent (job/precedent.h) covers it. */
void job_settle_like(Job *job, const Job *sibling);

/* Whether it could start on the empty machine. If not, `why` (which may be NULL) gains the cause.
 */
bool job_can_ever_start(const Site *site, const Ad *job, Buf *why);

/* A run has been ordered. The ticket is stored lines, which say what the run was given. */
void job_dispatch(Job *job, Str ticket);

/* A report on the latest run, other than ALIVE and WANTS_MEMORY. One that is old does nothing. */
void job_take_report(const Site *site, Job *job, const RunReport *report);

/* Each returns false, having done nothing, if the job is not in a state to take it. */
bool job_hold(const Site *site, Job *job, ReasonCode code, int subcode, Str reason);
bool job_release(const Site *site, Job *job, Str reason);
bool job_remove(const Site *site, Job *job, Str reason);
bool job_vacate(Job *job, ReasonCode code, Str reason);
