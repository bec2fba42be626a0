/* The manager of a DAG: a job of the scheduler universe, and an ordinary client of the pool. */
#pragma once

#include "dag/options.h"

typedef struct {
    int exit_code;
    bool interrupted; /* it must be run again, and will then recover */
} DagOutcome;

/*
 * Runs the DAG as job `id`, until it ends, SIGUSR1 removes it or SIGTERM interrupts it. `failures`
 * gains a line, safe to print, for each node that fails.
 */
bool dag_manage(const DagOptions *options, int32_t id, DagOutcome *outcome, Buf *failures,
                Error *err);
