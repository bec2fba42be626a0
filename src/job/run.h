/*
 * A run is one attempt at a job. The pool orders it from an engine, and the engine answers with
 * reports. A report that has a sequence number is journaled by whoever made it, and may arrive
 * again after a crash; the number lets the pool apply it exactly once.
 */
#pragma once

#include "base/job_id.h"
#include "classad/ad.h"

typedef struct {
    JobId job;
    int32_t attempt; /* from 1 */
} RunId;

/* Where a job's latest run stands, as the pool sees it. The store keeps these numbers. */
typedef enum {
    RUN_OVER = 0,     /* or there has been none */
    RUN_ORDERED = 1,  /* an engine has it */
    RUN_STOPPING = 2, /* and has been, or must be, told to stop it */
} RunState;

typedef enum {
    RUN_ALIVE,        /* at recovery: the engine still has this run, begun or not */
    RUN_QUEUED,       /* it waits in another scheduler; `attributes` say where and why */
    RUN_STARTED,      /* the program is executing */
    RUN_USAGE,        /* the peak has moved; at most one a second, and fewer as the run ages */
    RUN_WANTS_MEMORY, /* a memory rule fired; out of room, the job is held until the answer */
    RUN_SUSPENDED,
    RUN_RESUMED,
    RUN_NOTICE, /* `rule` could not be evaluated, or only warns; with none, a remark for the log */
    RUN_ENDED,  /* nothing of the job is left; always a run's last report */
    RUN_LEASE,  /* of a run that has a lease; it is never journaled */
    RUN_GREW,   /* its engine took a step for it: `attributes` are the changes, `claim_mib` the slot
                 */
} RunReportKind;

static inline int job_success_code(const Ad *job)
{
    return (int)ad_get_int(job, "JobSuccessExitCode", 0);
}

/* For a job that has completed: whether it exited with its success_exit_code. */
static inline bool job_exited_well(const Ad *job)
{
    return !ad_get_bool(job, "ExitBySignal", false) &&
           ad_get_int(job, "ExitCode", 0) == job_success_code(job);
}

/* True after a run that skip_if_dataflow ended, as a success, without its having started. */
#define ATTR_SKIPPED "DataflowJobSkipped"

typedef enum {
    ENDED_BY_EXIT,     /* the program ended by itself; on_exit_* are for the pool to judge */
    ENDED_BY_EVICTION, /* by a rule or a failure; a `code` below 1000 asks for a hold */
    ENDED_BY_REMOVAL,  /* by a rule that removes, or from outside */
    ENDED_BY_ORDER,    /* by engine_stop */
    ENDED_BY_LOSS,     /* its guard or its machine went away; the job did nothing wrong */
} RunEnding;

typedef struct {
    int64_t used_mib;
    int64_t lease_mib; /* as the guard has it */
    bool is_near;      /* it is growing towards its lease, and runs on */
    bool is_held;      /* at its lease, below its limit */
    bool confirms;     /* this answers an order to shrink */
} LeaseNews;

/* Its strings are borrowed. */
typedef struct {
    RunId run;
    RunReportKind kind;
    int32_t sequence; /* rises within a run; 0 on ALIVE, QUEUED, USAGE, WANTS_MEMORY, LEASE */
    int64_t epoch_ms;
    Str ticket;     /* the order's, on ALIVE, STARTED and ENDED */
    Str attributes; /* "Name = expression" lines for the job's ad: usage, host, timeline */

    /* ENDED; all but the first three also on WANTS_MEMORY and NOTICE */
    RunEnding ending;
    int exit_code;
    int exit_signal; /* 0 unless a signal ended the program */
    ReasonCode code;
    int subcode;
    Str rule; /* the knob or attribute that fired */
    Str reason;
    bool for_memory;   /* the job used too much memory, whatever the code and subcode say */
    int64_t used_mib;  /* its usage then */
    int64_t claim_mib; /* the slot's Memory then */
    bool warn_only;    /* NOTICE: the rule would have acted, rather than could not be evaluated */

    LeaseNews lease; /* LEASE */
} RunReport;

/*
 * Makes a job's ad that of a job that has just started: status, dates and counters, and none of the
 * last run's usage. The pool does it on RUN_STARTED, and the guard to the ad that its rules see.
 */
void run_begin(Ad *job, int64_t now);
