/*
 * Learns what a group of like jobs needs, and gives the ladder of memory requests with the least
 * expected waste. It is pure, and a model's size is bounded. docs/sizing.md has the method.
 */
#pragma once

#include "base/job_id.h"

enum {
    /* A model remembers this many jobs, so replaying the last so many rebuilds it. */
    SIZING_HISTORY = 256,
    SIZING_FIRST_MIB = USUAL_QUANTUM_MIB, /* the request when nothing is known */
    SIZING_MAX_STEPS = 4,
};

typedef struct {
    int64_t peak_mib;    /* if `stopped`, the limit at which that happened */
    double run_s;        /* of that run */
    int64_t input_bytes; /* 0 if not known */
    bool stopped;        /* the job needs more than `peak_mib`, and nobody knows how much */
    int64_t job;         /* any key, or 0: an observation replaces that job's earlier stop */
} Observation;

typedef struct {
    int64_t input_bytes; /* 0 if not known */
    int64_t quantum_mib; /* slots are cut in multiples of this; 0 is 1 */
    int64_t floor_mib;   /* a request that has already failed for this job, or 0 */
    bool for_batch;      /* for many jobs to come, so the latest peaks count no more than others */
} SizingQuery;

/*
 * Requests to try in turn: at least one, rising, each above the floor and a multiple of the
 * quantum. The caller caps them at its largest slot. Past the last, ask again with it as the floor.
 */
typedef struct {
    int64_t step_mib[SIZING_MAX_STEPS];
    int count;
} SizingLadder;

typedef struct SizingModel SizingModel;

SizingModel *sizing_new(void);

/* Takes NULL. */
void sizing_free(SizingModel *model);

void sizing_observe(SizingModel *model, Observation observation);

/* The answer is kept, and is worked out again only when the observations call for that. */
SizingLadder sizing_ladder(SizingModel *model, SizingQuery query);
