/*
 * What passes between the service and a worker, beyond batches. A worker's results are bulletins:
 * each has its state, and the reports of all its runs since the one before.
 */
#pragma once

#include "engine/slurm/spool.h"

/* The slot ad of a worker's own order. */
#define WORKER_TIME "Seconds" /* 0 if Slurm decides */
#define WORKER_IDLE "IdleSeconds"
#define WORKER_LARGEST "LargestMemory" /* where ladders end */
#define WORKER_ROUNDING "MemoryRounding"
#define WORKER_GROWS "GrowsInPlace"
#define WORKER_GROW_WAIT "GrowWaitMs"

/* In a job's ad: a worker's time ran out under it, and it must be given this long. */
#define LEAST_RUN_TIME "PlimsollLeastRunTime"

/* A run that the worker has no time for. */
typedef struct {
    RunId run;
    int64_t needs_ms;
    bool is_too_long; /* for any worker of its kind */
} Declined;

typedef VEC(Declined) DeclinedRuns;

typedef struct {
    int64_t number; /* from 1 */
    bool is_last;
    NodeSize taken;  /* by the jobs that it runs */
    int64_t left_ms; /* in which it may run jobs */
    DeclinedRuns declined;
    Str entries; /* of a journal, without its header */
} Bulletin;

void bulletin_put(Buf *out, const Bulletin *bulletin);

/* False unless it is whole. It points into `bytes` and `arena`. */
bool bulletin_get(Str bytes, Arena *arena, Bulletin *bulletin);

/* A worker is known by the place of its own run. */
const char *worker_name(Arena *arena, SpooledRun worker);

/* That folder holds the batches of its backlog, by number, and WORKER_AD_FILE. */
const char *worker_folder(Arena *arena, SpooledRun worker);

#define WORKER_AD_FILE "ad"

/* A worker's slot ad, for `status`. With no node, it is in Slurm's queue for that reason. */
typedef struct {
    TaskId task;
    const char *node;
    Str wait_reason;
    NodeSize size, taken;
    int64_t running, backlog;
    int64_t ends_epoch_s; /* or 0 */
} WorkerStatus;

void worker_status_write(SpooledRun worker, const WorkerStatus *status);
