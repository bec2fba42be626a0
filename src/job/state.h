/*
 * What the pool knows of a job and acts on. The store keeps each field in a column. Users and their
 * rules see the same facts as attributes, but those are a projection: the pool never reads them
 * back.
 */
#pragma once

#include "job/run.h"
#include "place/terms.h"

typedef struct {
    JobStatus status; /* 0 until it is in the queue */
    RunState run;
    int32_t attempt;  /* of the latest run */
    int32_t sequence; /* of that run's last report */

    /* What job_settle makes of it. */
    bool watched; /* time alone may change its fate, so it must be settled again */
    bool stalled; /* only a command can move it */

    /* Of the present run; zero between runs. */
    const Name *engine;  /* NULL for this machine's */
    int64_t slot_number; /* N in slot1_N; 0 for a run that takes nothing from this machine */
    int64_t started_ms;  /* since the epoch */
    Terms terms;
    int64_t loan_mib;

    /* Its dealings with memory so far. */
    int64_t limit_mib;         /* of the latest run, with any loan */
    int64_t first_request_mib; /* 0 if the request was never raised */
    int64_t least_mib;         /* what a run had reached when it was restarted for memory */
    int64_t growths;           /* raises in place */
    int64_t retries;           /* restarts with more, or for lack of room */
    bool is_held_for_memory;
    bool is_rerun;     /* after a failure that a long wait may have caused */
    bool must_reserve; /* a lease has failed it, so it gets no other */
    bool is_favoured;  /* loans were called in for it, so it goes before all others */
} JobState;

bool job_state_equal(const JobState *a, const JobState *b);

/* Writes the attributes of the fields that differ from `shown`, and brings that up to date. */
void job_state_project(const JobState *state, JobState *shown, Ad *ad);

/*
 * The reverse, for stored lines that come from elsewhere: a run's ticket or report, or the ad of a
 * job in a store of format 1. Fields that they do not name are left alone.
 */
void job_state_take_lines(JobState *state, Str lines);
