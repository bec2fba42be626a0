/* This process's own memory cgroup, beneath which it may make others. */
#pragma once

#include "base/error.h"

#include <limits.h>

typedef struct {
    int version; /* 1 or 2 */
    char path[PATH_MAX];
} CgroupHome;

/* From the texts of /proc/self/cgroup and /proc/self/mountinfo. */
bool cgroup_home_parse(Str membership, Str mounts, CgroupHome *home, Error *err);

/* Changes nothing. For a process in the leaf (see below), home is the leaf's parent. */
bool cgroup_home_find(CgroupHome *home, Error *err);

/*
 * Makes sure that new children of `home` have the memory controller. Cgroup v2 allows that only
 * while `home` holds no process, so one that is alone there steps down into a leaf.
 */
bool cgroup_home_prepare(const CgroupHome *home, Error *err);

/* Undoes that, if this process is alone in the leaf and the leaf has no sibling. */
void cgroup_home_restore(void);
