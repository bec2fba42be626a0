/* The process of a worker: it plans its own node, and runs its backlog under local guards. */
#pragma once

#include "engine/slurm/spool.h"

/* `own` is the worker's own run, which says what it has. */
bool worker_serve(SpooledRun own, TaskId task, Error *err);
