/* START_LOCAL_UNIVERSE and START_SCHEDULER_UNIVERSE: limits on the jobs that take no slot. */
#pragma once

#include "pool/state.h"

/* For Site; `context` is the pool. */
bool unslotted_may_start(void *context, const Ad *job);
