/*
 * Takes a run through its phases, but for the program itself, and never blocks: whatever can is
 * done by a worker. One worker serves the whole run, unless it has to be killed.
 */
#pragma once

#include "engine/engine.h"
#include "engine/run/phases.h"
#include "engine/run/worker.h"

typedef struct {
    Run *run;
    void (*warn)(void *context, const char *topic, const char *text);
    void *context;

    PhaseId phase;   /* PHASE_COUNT once the run is over */
    bool is_working; /* the worker has the phase */
    Worker worker;
    size_t unwritten_ads; /* requests to the worker */
    bool was_cut;         /* a stop kept the program from starting, or its results from arriving */

    int urgency; /* 0 until a stop */
    int64_t began_ms, hurried_ms, moved_ms, cpu_ns;
} Sequence;

/* Goes on from `phase` until the worker has one, it is the program's turn, or all are done. */
void sequence_go(Sequence *sequence, PhaseId phase);

void sequence_stop(Sequence *sequence, StopManner manner);

/* Call it when the worker's descriptor is ready, or sequence_due_ms has come. */
void sequence_attend(Sequence *sequence, bool is_ready);
int64_t sequence_due_ms(const Sequence *sequence);

/* For a running job that has credentials. */
void sequence_renew_credentials(Sequence *sequence);

/* These two are for a running job whose scratch folder is not local. */
void sequence_measure_disk(Sequence *sequence);
void sequence_replace_ads(Sequence *sequence, AdTexts ads);
