/* Clearing up after a guard that was killed. Every process of its jobs carries its mark. */
#pragma once

#include "base/units.h"
#include "sys/mark.h"

ShortText mark_cgroup_name(GuardMark mark);

/*
 * Kills each process that has the mark, with its descendants, and removes the guard's cgroup.
 * Marks are random, so one from long ago or from another boot finds nothing.
 */
void sweep_marked(GuardMark mark);
