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
    sigset_t set_signals;      /* those that are caught or ignored */
    struct LaunchChild *child; /* all that the child uses until its program runs */
} Launcher;

/*
 * It also stops ignoring SIGCHLD, which would lose the job's status. Catch or ignore any other
 * signal before this call, or jobs will inherit that.
 */
Launcher launcher_open(GuardMark mark);
void launcher_close(Launcher *launcher);

/* `cgroup` may be NULL. */
LaunchResult launcher_start(const Launcher *launcher, const Launch *launch, const Cgroup *cgroup,
                            pid_t *pid, Error *err);
