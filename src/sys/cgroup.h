/* A memory cgroup of our own making, in either version of the interface. */
#pragma once

#include "sys/cgroup_home.h"

#include <poll.h>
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
int64_t cgroup_limit_bytes(const Cgroup *group);

/* All that is charged to it, file cache included. It is far cheaper to read than the next. */
int64_t cgroup_charged_bytes(Cgroup *group);

/* Anonymous and shared memory, resident or swapped. */
int64_t cgroup_memory_bytes(Cgroup *group);

/*
 * Has the kernel tell us when the charge passes this, once. The result is for poll, and stands
 * until the alarm is cleared; its `fd` is -1 if there can be no alarm. Under v2 the cgroup is
 * slowed once it has rung, so clear it promptly.
 */
struct pollfd cgroup_set_alarm(Cgroup *group, int64_t charged_bytes);
void cgroup_clear_alarm(Cgroup *group);

/* Whether the kernel has ever killed in it for reaching its limit. */
bool cgroup_ran_out(Cgroup *group);

/* Kills all its processes in one step, where the kernel can. */
void cgroup_kill(const Cgroup *group);

/*
 * As fork, but the child is born in the cgroup. Moving a process instead takes milliseconds on v2.
 * Gives -1 where the kernel cannot.
 */
pid_t cgroup_fork_into(const Cgroup *group);

/* Moves the calling process, which has one thread, into the cgroup. It is safe after vfork. */
bool cgroup_join(const Cgroup *group);
