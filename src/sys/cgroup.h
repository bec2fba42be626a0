/* A memory cgroup of our own making, in either version of the interface. */
#pragma once

#include "sys/cgroup_home.h"

#include <sys/types.h>

typedef struct Cgroup Cgroup;

#define CGROUP_NO_LIMIT INT64_MAX

/* `home` must have been prepared. */
Cgroup *cgroup_new(const CgroupHome *home, const char *name, Error *err);

/* Removes it too. It takes NULL. */
void cgroup_free(Cgroup *group);

/* Removes a cgroup with all those beneath it. True if it is gone, which it is not while in use. */
bool cgroup_remove(const CgroupHome *home, const char *name);

/* The kernel's limit, which counts file cache too, and reclaims that before it kills. */
bool cgroup_set_limit(Cgroup *group, int64_t limit_bytes);

/* All that is charged to it, file cache included. It is far cheaper to read than the next. */
int64_t cgroup_charged_bytes(Cgroup *group);

/* Anonymous and shared memory, resident or swapped. */
int64_t cgroup_memory_bytes(Cgroup *group);

/* Whether the kernel has ever killed in it for reaching its limit. */
bool cgroup_ran_out(Cgroup *group);

/* Kills all its processes in one step, where the kernel can. */
void cgroup_kill(const Cgroup *group);

/*
 * As fork, but the child is born in the cgroup and the parent waits until it has run a program or
 * ended. Moving a process instead takes milliseconds on v2. Gives -1 where the kernel cannot.
 */
pid_t cgroup_fork_into(const Cgroup *group);

/* Moves the calling process, which has one thread, into the cgroup. It is safe after vfork. */
bool cgroup_join(const Cgroup *group);
