/* What the pool does unasked: it sweeps the queue as time passes, and keeps history in bounds. */
#pragma once

#include "pool/state.h"

/* Settles every job again, if the rules or the machine have changed since that was last done. */
void upkeep_sweep_all(Pool *pool);

/* Once a second. */
void upkeep_tick(Pool *pool);
