/* What packing would do for jobs that reserve their requests, by their program's forecast. */
#pragma once

#include "pool/state.h"

/* How many times sooner `count` jobs like this one would be done; 1 if not enough to speak of. */
double hint_packing_gain(Pool *pool, const Site *site, const Job *job, int64_t count);
