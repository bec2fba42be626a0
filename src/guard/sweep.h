/*
 * Clearing up after a guard that was killed. Every process of a guard's jobs carries the guard's
 * mark, which survives fork, exec, setsid and an emptied environment.
 */
#pragma once

#include <stdint.h>

typedef uint64_t GuardMark;

/*
 * Kills each process that has the mark, with its descendants, and removes the guard's cgroup.
 * Marks are random, so one from long ago or from another boot finds nothing.
 */
void sweep_marked(GuardMark mark);
