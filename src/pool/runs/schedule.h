/* Asks plan() what should happen on this machine, and does it. */
#pragma once

#include "pool/state.h"

void schedule(Pool *pool);

/* Only for the running jobs, which needs no commit to come first. */
void schedule_growth(Pool *pool);
