/* The standard tables of condor_q and condor_history that have a row for each job. */
#pragma once

#include "listing/layout.h"

typedef enum {
    JOB_TABLE_ALL,
    JOB_TABLE_RUNNING,
    JOB_TABLE_MEMORY,
    JOB_TABLE_IDLE,
    JOB_TABLE_HELD,
    JOB_TABLE_TRANSFERS,
    JOB_TABLE_GRID,
} JobTable;
typedef enum { TIME_OF_THIS_RUN, TIME_OF_ALL_RUNS, TIME_ON_CPU } JobTime;

typedef struct {
    JobTable table;
    JobTime time;
    bool node_names; /* in place of the owner of a DAG's nodes */
} JobTableStyle;

void queue_table(Layout *layout, JobTableStyle style);
void history_table(Layout *layout);
