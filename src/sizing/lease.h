/* What a guard and the planner must agree on about a lease: the memory that a job may hold for now.
 */
#pragma once

#include <stdint.h>

/* Below its limit, a job is held this far short of its lease, since it takes a moment to stop. */
enum { OVERSHOOT_MIB = 2 };

/* The least lease under which a job that uses so much can go on. */
static inline int64_t lease_snug_mib(int64_t used_mib)
{
    return used_mib + used_mib / 64 + 1 + OVERSHOOT_MIB;
}
