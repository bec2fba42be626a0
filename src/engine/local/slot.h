/* The process of a local guard: it takes orders from the service, and outlives it. */
#pragma once

#include "base/error.h"

#define SLOT_COMMAND "slot-guard"

/* Returns once it has no job and no service. `name` is that of its folder. */
/* `pool_home` is NULL unless the guard is a Slurm worker's, and `home` that worker's folder. */
bool slot_serve(const char *home, const char *name, const char *pool_home, Error *err);
