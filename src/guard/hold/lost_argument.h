/*
 * On aarch64 a call's result replaces its first argument, and the kernel shows a tracer no other
 * copy. That argument is nearly always a descriptor, so it can often be told from those that the
 * process has open: only one of them could have given this result, or none could have been cut.
 */
#pragma once

#include "guard/hold/cut_call.h"

/*
 * As call_assess, and it sets the first argument where there is something to mend. `asleep_in` is
 * the call in which the thread was seen asleep just before it was interrupted, or is zeroed.
 */
Cut call_assess_without_first_argument(EndedCall *ended, const Call *asleep_in, Remainder *rest);
