/*
 * Runs jobs on one node through the real plan(), in simulated time. It stands in for the pool, for
 * each job's guard, and for the messages between them.
 */
#pragma once

#include "place/plan.h"

enum { MOST_STEPS = 16 };

typedef struct {
    int program;
    Terms terms;
    int64_t request_mib;
    int64_t step_mib; /* the second rung of its ladder, or 0 */
    int64_t cpus;
    double seconds;   /* may be infinite; each step then takes a second, and the last for ever */
    double arrives_s; /* in the order of the list */
    int steps;
    double mib[MOST_STEPS]; /* each is held for an equal share of the time */
} SimJob;

typedef VEC(SimJob) SimJobs;

typedef struct {
    int64_t memory_mib;
    int64_t cpus;
    double lateness_mib; /* the mean by which a job passes its lease when its guard is late */
    double ms_per_mib;   /* the CPU time that a job takes to gain memory; may be 0 */
    double cores;        /* the real ones that it takes that from */
    double delay_ms;     /* that a busy machine adds before a guard has its answer */
} SimMachine;

typedef struct {
    double seconds; /* to the last end */
    int unfinished; /* of the jobs that can end */
    int restarts;
    int ceiling_restarts; /* of jobs that were within their requests */
    int most_passed;      /* the most starts that any job saw while it was the first in line */
    bool was_overdrawn;   /* the leases together passed the node's memory */
    double fullest_mib;
    double waited_s; /* by all the jobs together */
    int64_t plans;
    int64_t messages;
} SimResult;

SimResult simulate(const SimJobs *jobs, SimMachine machine);
