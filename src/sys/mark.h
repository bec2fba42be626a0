/* The mark that a guard puts on the processes of its jobs (guard/sweep.h), for those who look. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#define MARK_RESOURCE RLIMIT_LOCKS

/* A mark has this bit and none above it, which is far from any limit that somebody would set. */
enum { MARK_TOP_BIT = 62 };

/* The mark of a process (0 for this one), or 0 if it runs under no guard. */
static inline uint64_t mark_of(pid_t pid)
{
    struct rlimit limit;
    return prlimit(pid, MARK_RESOURCE, NULL, &limit) == 0 && limit.rlim_cur >> MARK_TOP_BIT == 1
               ? limit.rlim_cur
               : 0;
}
