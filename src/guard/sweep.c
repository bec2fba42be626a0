/*
 * The mark is the value of RLIMIT_LOCKS, which every child inherits and which Linux has ignored
 * since 2.4.25. An environment variable would be lost at `env -i`, and seen by the job.
 */
#include "guard/sweep.h"

#include "sys/cgroup.h"
#include "sys/clock.h"
#include "sys/procfs.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PATIENCE_MS = 10000, RETRY_US = 2000 };

GuardMark mark_new(void)
{
    uint64_t bits = (uint64_t)getpid() << 40 ^ (uint64_t)clock_read_ns(CLOCK_REALTIME), noise;
    if (getrandom(&noise, sizeof noise, GRND_NONBLOCK) == sizeof noise)
        bits ^= noise;
    return bits >> 2 | UINT64_C(1) << 62; /* far from any limit that somebody would set */
}

void mark_self(GuardMark mark)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_LOCKS, &limit) == 0)
        setrlimit(RLIMIT_LOCKS, &(struct rlimit){mark, limit.rlim_max});
}

ShortText mark_cgroup_name(GuardMark mark)
{
    ShortText name;
    snprintf(name.text, sizeof name.text, "plimsoll-%" PRIx64, mark);
    return name;
}

static bool is_alive(pid_t pid)
{
    AUTO_BUF Buf text = {0};
    ProcStat stat;
    return proc_read_stat(pid, &stat, &text) && !proc_is_zombie(&stat);
}

static bool has_mark(pid_t pid, GuardMark mark)
{
    struct rlimit limit;
    return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 && limit.rlim_cur == mark;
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
    proc_list(0, NULL, &pids);
    bool found = false;
    VEC_EACH(pid, &pids) {
        if (*pid != getpid() && has_mark(*pid, mark) && is_alive(*pid)) {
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
