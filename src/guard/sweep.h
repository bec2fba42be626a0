/*
 * Clearing up after a guard that was killed. Every process of a guard's jobs carries the guard's
 * mark, which survives fork, exec, setsid and an emptied environment.
 */
#pragma once

#include "base/units.h"

typedef uint64_t GuardMark;

GuardMark mark_new(void);

/* Marks this process and all that it goes on to start. It is safe after vfork. */
void mark_self(GuardMark mark);

ShortText mark_cgroup_name(GuardMark mark);

/*
 * Kills each process that has the mark, with its descendants, and removes the guard's cgroup.
 * Marks are random, so one from long ago or from another boot finds nothing.
 */
void sweep_marked(GuardMark mark);
