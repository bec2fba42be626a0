/*
 * The memory of processes that hidepid keeps from us, as it does any that is not dumpable.
 *
 * The cgroup that we are in (a login session, a Slurm job, a container) is readable by anybody.
 * What it holds beyond its visible members is held by the hidden ones; and what they have gained
 * since the job had none is the job's, as far as the CPU time of its hidden processes could account
 * for it.
 */
#pragma once

#include "guard/process/tree.h"

/* Zeroed, it is ready for hidden_reset. */
typedef struct {
    bool can_measure; /* not in the root cgroup, where every other user's memory would count */

    /* Private. */
    bool is_open;
    int cgroup_fd;
    int64_t strangers_bytes; /* held by hidden processes that are not the job's */
    int64_t gains_bytes[2];  /* at the two latest looks */
    int64_t looked_at_ns, rest_until_ns;
    Buf text;
} HiddenMemory;

/* Call this just before a job starts. */
void hidden_reset(HiddenMemory *hidden, const Tree *tree);
void hidden_free(HiddenMemory *hidden);

/* What the tree's hidden processes hold. It looks afresh as often as the cost allows. */
int64_t hidden_follow(HiddenMemory *hidden, const Tree *tree);
