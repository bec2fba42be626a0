#include "guard/process/sweep.h"

#include "sys/cgroup.h"
#include "sys/clock.h"
#include "sys/procfs.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { PATIENCE_MS = 10000, RETRY_US = 2000 };

ShortText mark_cgroup_name(GuardMark mark)
{
    ShortText name;
    snprintf(name.text, sizeof name.text, "plimsoll-%" PRIx64, mark);
    return name;
}

static bool is_zombie(pid_t pid)
{
    AUTO_BUF Buf text = {0};
    ProcStat stat;
    return proc_read_stat(pid, &stat, &text) && proc_is_zombie(&stat);
}

/* Where /proc hides some, every pid is tried, which takes up to a second. */
static void list_marked(GuardMark mark, PidVec *marked)
{
    AUTO_VEC PidVec shown = {0};
    pid_t last_pid = proc_hides_processes() ? proc_highest_pid() : 0;
    if (!last_pid)
        proc_list(0, NULL, &shown);
    VEC_EACH(pid, &shown) {
        if (mark_is_on(mark, *pid))
            VEC_PUSH(marked, *pid);
    }
    for (pid_t pid = 1; pid <= last_pid; pid++) {
        if (mark_is_on(mark, pid))
            VEC_PUSH(marked, pid);
    }
}

/* A guard within the job gives its own job another mark, so descendants go too. */
static void kill_family(pid_t pid)
{
    AUTO_VEC PidVec family = {0};
    VEC_PUSH(&family, pid);
    for (size_t i = 0; i < family.count; i++) {
        kill(family.items[i], SIGSTOP);
        proc_list_children(family.items[i], &family);
    }
    VEC_EACH(member, &family)
        kill(*member, SIGKILL);
}

/* True if there were any. */
static bool kill_marked(GuardMark mark)
{
    AUTO_VEC PidVec pids = {0};
    list_marked(mark, &pids);
    bool found = false;
    VEC_EACH(pid, &pids) {
        if (*pid != getpid() && !is_zombie(*pid)) {
            kill_family(*pid);
            found = true;
        }
    }
    return found;
}

void sweep_marked(GuardMark mark)
{
    Error ignored;
    CgroupHome home;
    bool has_home = cgroup_home_find(&home, &ignored);
    int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;
    while (
        (kill_marked(mark) || (has_home && !cgroup_remove(&home, mark_cgroup_name(mark).text))) &&
        clock_steady_ms() < deadline_ms)
        usleep(RETRY_US);
}
