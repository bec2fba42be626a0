/* The process of a Slurm task: a guard that takes its orders from the spool. */
#pragma once

#include "base/error.h"

#define TASK_COMMAND "slurm-task"

/* Carries out its own run of the batch, and then others while it is young. */
bool task_serve(const char *home, const char *batch, Error *err);
