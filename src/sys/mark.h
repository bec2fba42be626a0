/*
 * The mark that a guard puts on the processes of its jobs. It is the value of a resource limit, and
 * so survives fork, exec and setsid. A variable would be lost at `env -i`, and seen by the job.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef uint64_t GuardMark;

GuardMark mark_new(void);

/* Marks this process and all that it goes on to start. It is safe after vfork. */
void mark_self(GuardMark mark);

/* False if hard limits that this process has inherited leave no room for the mark. */
bool mark_can_be_set(GuardMark mark);

/* The mark of a process (0 for this one), or 0 if it runs under no guard or is another user's. */
GuardMark mark_of(pid_t pid);

/* It needs no /proc. False for the id of any thread but a process's first. */
bool mark_is_on(GuardMark mark, pid_t pid);
