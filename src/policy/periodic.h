/* The submit side's policy: a job's own rules and the system's, which see the job's ad alone. */
#pragma once

#include "policy/verdict.h"

/*
 * One pass in HTCondor's order over a job in any state, as its JobStatus gives it: NONE, HOLD,
 * RELEASE, REMOVE or (running) EVICT. After acting on it, pass again: a held job may be removed.
 * Whoever supervises a run calls claim_step instead, which includes this.
 */
Verdict policy_periodic(const Subject *subject, Arena *arena);

/* Whether a rule may release this held job: not after a person's hold, or SYSTEM_MAX_RELEASES. */
bool policy_may_release(const Subject *subject);

/*
 * For a job whose program has ended. Its ad has the exit attributes and the last usage, and its
 * JobStatus is still 2. Gives COMPLETE, HOLD, REMOVE, or EVICT to run it again.
 */
Verdict policy_at_exit(const Subject *subject, Arena *arena);

/* Whether a completed or removed job stays in the queue. `verdict` gains notices and read_clock. */
bool policy_leaves_in_queue(const Subject *subject, Arena *arena, Verdict *verdict);
