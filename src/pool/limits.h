/* The config's concurrency limits, as resources of the machine. */
#pragma once

#include "config/config.h"
#include "job/machine.h"

/* They live in the arena of the machine's ad. Those that cannot be counted are noted as such. */
void limits_add(Machine *machine, const Config *config);
