/* The process of a local guard: it takes orders from the service, and outlives it. */
#pragma once

#include "base/error.h"

#define SLOT_COMMAND "slot-guard"

/* Returns once it has no job and no service. `name` is that of its folder. */
bool slot_serve(const char *home, const char *name, Error *err);
