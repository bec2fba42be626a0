/*
 * Starts jobs in order of priority, then of age. When the first does not fit, later ones may use
 * the room, but only a few of them if they could keep it waiting: a large job is never starved.
 */
#pragma once

#include "pool/state.h"

void schedule(Pool *pool);
