/* What `srun` starts is a child of Slurm's own daemon, where no guard can see it. */
#pragma once

#include <stdbool.h>

#define STEPS_WARNING                                                                              \
    "The job has run srun. Its steps are out of the guard's sight: their memory and CPU time are " \
    "not counted, and only Slurm limits them"

/* Whether a process beneath this one is srun. Only within an allocation does it look. */
bool steps_are_running(void);
