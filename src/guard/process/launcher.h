/* Starts a job's first process: marked, in its cgroup, and without copying our address space. */
#pragma once

#include "guard/launch.h"
#include "guard/process/sweep.h"
#include "sys/cgroup.h"

#include <signal.h>

typedef struct {
    GuardMark mark;
    sigset_t first_mask; /* these two are as this process had them before it became a guard */
    bool ignored_children;
    struct LaunchChild *child; /* all that the child uses until its program runs */
} Launcher;

/* It also stops ignoring SIGCHLD, which would lose the job's status. */
Launcher launcher_open(GuardMark mark);
void launcher_close(Launcher *launcher);

/* `cgroup` may be NULL. */
LaunchResult launcher_start(const Launcher *launcher, const Launch *launch, const Cgroup *cgroup,
                            pid_t *pid, Error *err);
