/* A running DAG as the pool's store shows it: its manager, and the jobs of it and its sub-DAGs. */
#pragma once

#include "base/error.h"
#include "cli/progress.h"
#include "cli/summary.h"

typedef struct {
    int32_t manager;
    const char *path; /* of the DAG file */
    int64_t look_at_ms;
    int stalled_looks;
} Workflow;

/* The total and what is done count nodes; the rest count jobs. */
bool workflow_progress(const Workflow *workflow, Progress *progress, Error *err);

/* Whether only a command can move it: the manager waits, and so does each job that it waits for. */
bool workflow_is_stalled(Workflow *workflow, bool *stalled, Error *err);

/* Adds every attempt of every node, but no manager. */
bool workflow_summarise(const Workflow *workflow, Summary *summary, Error *err);

/* Says how the DAG ended, or that it has not, and how to go on. */
bool workflow_report(const Workflow *workflow, bool *succeeded, Error *err);
