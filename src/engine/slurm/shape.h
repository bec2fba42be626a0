/*
 * A run's shape is all that it asks of Slurm, as bytes. Runs of one shape can share an array, and
 * any of them can run in the task of any other.
 */
#pragma once

#include "engine/slurm/cluster.h"
#include "engine/slurm/options.h"

/* A job that has this attribute gets a task to itself. */
#define RUNS_ALONE "PlimsollRunsAlone"

/* Fails if the job's own arguments for sbatch cannot be used. */
bool shape_of_order(Buf *shape, const RunOrder *order, const SlurmOptions *options,
                    const Nodes *nodes, Error *err);

bool shape_may_be_packed(Str shape);

typedef VEC(const char *) Arguments;

/* Adds the arguments for sbatch, which point into the shape. */
void shape_add_arguments(Str shape, Arena *arena, Arguments *arguments);
