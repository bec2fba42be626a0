/*
 * All policy on a running job, as a step function: its own rules and the system's, then the
 * startd's state machine, then the built-in memory limit. A subject without a slot has only the
 * first two.
 *
 * To supervise a run: usage_write, claim_step, act on the verdict. Do so when usage reaches
 * claim_memory_threshold, when the ads or the rules change, and once a second; then ask for the
 * threshold again.
 */
#pragma once

#include "policy/verdict.h"

typedef enum {
    ACTIVITY_BUSY,
    ACTIVITY_SUSPENDED,
    ACTIVITY_RETIRING,
    ACTIVITY_VACATING,
    ACTIVITY_KILLING,
} Activity;

/* A plain value. To undo a step, as when a job grows in place, keep a copy from before it. */
typedef struct {
    Activity activity;
    bool preempted; /* PREEMPT has been true: there is no way back */
    bool preempted_for_memory;
    int64_t started, entered_activity; /* epoch seconds */
    int64_t suspended_seconds;         /* in the suspensions that are over */
    int64_t waited_seconds;            /* held for want of memory: no rule counts that time */
    int64_t kill_at;                   /* while vacating */
    bool is_cut_short;                 /* KILL was true when vacating began */
} Claim;

Claim claim_begin(int64_t now);

/* Takes how long the run has been held for want of memory, in all. */
void claim_note_waiting(Claim *claim, int64_t waited_seconds);

/*
 * Gives NONE, SUSPEND or CONTINUE; or, once, HOLD, EVICT or REMOVE with `grace_seconds`, which
 * also ends a suspension; and after that NONE or KILL. A stop for memory has no grace. Rules see
 * the claim as the slot's State, Activity, JobStart and so on: the caller need not write those.
 */
Verdict claim_step(Claim *claim, const Subject *subject, Arena *arena);

/*
 * The subject as a step shows it to the rules: the slot has the claim, and the job's
 * RemoteWallClockTime counts this run too, as it does in HTCondor's shadow. The run seems to have
 * started later by as long as it has waited for memory.
 */
Subject claim_subject(const Claim *claim, const Subject *subject, Arena *arena);

/* Begins an eviction that was ordered from outside. Returns the seconds of grace, which may be 0.
 */
int64_t claim_vacate(Claim *claim, const Subject *subject, Arena *arena);

#define NO_THRESHOLD INT64_MAX

/*
 * The least memory usage in bytes, from the job's present usage up, at which a step now would act
 * because of that usage; or NO_THRESHOLD. With the built-in limit alone it is Memory plus one byte.
 */
int64_t claim_memory_threshold(const Claim *claim, const Subject *subject, Arena *arena);
