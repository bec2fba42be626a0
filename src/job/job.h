/*
 * A job's life, as pure functions: each takes a job and something that happened, changes the job,
 * and adds to its effects. Nothing here does I/O or reads the clock. The pool loads a job, gives it
 * an event, calls job_settle, and stores the job together with its effects.
 */
#pragma once

#include "eventlog/event.h"
#include "job/machine.h"
#include "job/state.h"
#include "job/tally.h"
#include "policy/verdict.h"
#include "sizing/sizing.h"

/* All that bears on a job from outside. */
typedef struct {
    const Rules *rules;
    const Machine *machine;
    int64_t max_evictions; /* by one rule, before the job is held */
    int64_t now_ms;
    bool has_leases; /* a job's memory can follow its use */
    bool packs;      /* unless the job says otherwise */
    bool grows_in_place;
    bool lends; /* unclaimed memory, to a job that has no step left */
    bool logs_every_job;

    /* What is known of the program that an automatically sized job runs. */
    SizingModel *(*model_of)(void *context, const Ad *job);

    /* Optional: the most that this job can be given, where that is less than the machine's. */
    int64_t (*largest_mib_of)(void *context, const Ad *job);

    /* Optional: whether a job that takes no slot may start, beside those that are running. */
    bool (*may_start_unslotted)(void *context, const Ad *job);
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
    JobState state;
    JobState shown; /* as the ad has it */

    /* What job_settle makes of it. */
    bool startable;
    Amounts need; /* if it is startable */
    bool leaves;  /* it is finished, and goes to history */

    /* Effects. */
    VEC(Event) events;
    VEC(JobNotice) notices;
    VEC(Observation) peaks;
} Job;

typedef enum {
    /* From a command, a rule or the pool. */
    ON_HOLD,
    ON_RELEASE,
    ON_REMOVE,
    ON_VACATE,
    ON_SUSPEND,
    ON_CONTINUE,
    ON_ORDER, /* of a run */
    ON_GROW,
    ON_BORROW,

    /* From its run. */
    ON_START,
    ON_USAGE,
    ON_SUSPENSION, /* or its end */
    ON_NOTICE,
    ON_END,
    JOB_EVENT_COUNT,
} JobEventKind;

typedef struct {
    JobEventKind kind;
    ReasonCode code;         /* HOLD and VACATE */
    int subcode;             /* HOLD */
    Str reason;              /* those, RELEASE and REMOVE */
    Str lines;               /* ORDER: the ticket, which says what the run was given */
    const Ad *changes;       /* GROW: to the request and its ladder */
    int64_t limit_mib;       /* GROW and BORROW */
    const RunReport *report; /* from its run */
} JobEvent;

/* Brings the ad up to date with the state. Events and job_settle do it themselves. */
static inline void job_project(Job *job)
{
    job_state_project(&job->state, &job->shown, job->ad);
}

static inline int64_t site_now(const Site *site)
{
    return site->now_ms / 1000;
}

static inline bool job_is_finished(const Job *job)
{
    return job->state.status == JOB_COMPLETED || job->state.status == JOB_REMOVED;
}

static inline bool job_is_executing(const Job *job)
{
    return job->state.status == JOB_RUNNING || job->state.status == JOB_SUSPENDED;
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

/* Returns false, having done nothing, if the job is not in a state to take it. */
bool job_take_event(const Site *site, Job *job, const JobEvent *event);

/* The event that a report on the latest run amounts to. One that is old does nothing. */
void job_take_report(const Site *site, Job *job, const RunReport *report);

static inline bool job_dispatch(const Site *site, Job *job, Str ticket)
{
    return job_take_event(site, job, &(JobEvent){ON_ORDER, .lines = ticket});
}

static inline bool job_hold(const Site *site, Job *job, ReasonCode code, int subcode, Str reason)
{
    return job_take_event(site, job, &(JobEvent){ON_HOLD, code, subcode, reason});
}

static inline bool job_release(const Site *site, Job *job, Str reason)
{
    return job_take_event(site, job, &(JobEvent){ON_RELEASE, .reason = reason});
}

static inline bool job_remove(const Site *site, Job *job, Str reason)
{
    return job_take_event(site, job, &(JobEvent){ON_REMOVE, .reason = reason});
}

static inline bool job_vacate(const Site *site, Job *job, ReasonCode code, Str reason)
{
    return job_take_event(site, job, &(JobEvent){ON_VACATE, code, .reason = reason});
}
