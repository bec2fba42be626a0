/*
 * A run's shape is all that it asks of Slurm, as bytes. Runs of one shape can share an array, and
 * any of them can run in the task of any other.
 */
#pragma once

#include "engine/slurm/grants.h"
#include "engine/slurm/options.h"

/* A job that has this attribute gets a task to itself. */
#define RUNS_ALONE "PlimsollRunsAlone"

/* What has been given up, because Slurm refused it. */
typedef struct {
    MemoryOption memory_option;
    bool has_no_margin;
    bool has_no_worker;
} Concessions;

typedef struct {
    const SlurmOptions *options;
    const SlurmSite *site;
    Concessions concessions;
    Concessions for_workers;
} Asking;

/* It is a worker's if the job suits one. Fails if its own arguments for sbatch cannot be used. */
bool shape_of_order(Buf *shape, const RunOrder *order, const Ad *job, const Asking *asking,
                    Error *err);

/* The most that its partition grants; of any partition, if that one is unknown or `job` NULL. */
NodeSize shape_largest(const Ad *job, const Asking *asking);

/* What a task of that shape runs. The spool keeps these numbers. */
typedef enum { TAKES_ONE_RUN = 0, TAKES_RUNS_OF_ITS_BATCH = 1, TAKES_BACKLOGS = 2 } TaskRole;

TaskRole shape_role(Str shape);

/* Slurm's name for an array of this shape: the user's name for it, if any, then ours. */
const char *shape_job_name(Arena *arena, Str shape, const char *own_name);
Str job_name_own_part(Str job_name);

typedef VEC(const char *) Arguments;

/* Adds the arguments for sbatch, which point into the shape. */
void shape_add_arguments(Str shape, Arena *arena, Arguments *arguments);
