#include "guard/meter/hidden.h"

#include "guard/meter/pace.h"
#include "sys/cgroup_home.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/kernel_file.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    MS = 1000 * 1000,
    STRANGERS_NS = 1000 * MS, /* between looks while the job has nothing hidden */
    SHORTEST_REST_NS = 5 * MS,
    REST_FACTOR = 50,
};

/* Only a cgroup beneath the root has memory.current (v2), and only the root a release_agent (v1).
 */
static void open_cgroup(HiddenMemory *hidden)
{
    Error err;
    CgroupHome home;
    hidden->is_open = true;
    hidden->cgroup_fd = cgroup_home_find(&home, &err) ? open(home.path, O_PATH | O_CLOEXEC) : -1;
    hidden->can_measure =
        hidden->cgroup_fd >= 0 &&
        (home.version == 2 ? faccessat(hidden->cgroup_fd, "memory.current", F_OK, 0) == 0
                           : faccessat(hidden->cgroup_fd, "release_agent", F_OK, 0) != 0);
}

/* False if a member is giving up its memory, which is then still charged and no longer shown. */
static bool read_unexplained(HiddenMemory *hidden, int64_t *bytes)
{
    AUTO_VEC PidVec members = {0};
    if (!kernel_file_read(hidden->cgroup_fd, "memory.stat", &hidden->text))
        return false;
    Str stat = buf_str(&hidden->text);
    *bytes = kernel_keyed_number(stat, "rss", kernel_keyed_number(stat, "anon", 0));
    if (kernel_file_read(hidden->cgroup_fd, "cgroup.procs", &hidden->text))
        proc_parse_pids(buf_str(&hidden->text), &members);
    VEC_EACH(pid, &members) {
        ProcMemory memory = {0};
        ProcStat member;
        if (!proc_read(*pid, "statm", &hidden->text))
            continue;
        proc_parse_statm(buf_str(&hidden->text), &memory);
        if (!memory.virtual && proc_read_stat(*pid, &member, &hidden->text) && member.state != 'Z')
            return false;
        *bytes = MAX(0, *bytes - memory.anon);
    }
    return members.count;
}

static void look(HiddenMemory *hidden, bool job_has_hidden)
{
    int64_t began_ns = clock_steady_ns(), bytes;
    if (read_unexplained(hidden, &bytes)) {
        hidden->strangers_bytes = job_has_hidden ? MIN(hidden->strangers_bytes, bytes) : bytes;
        hidden->gains_bytes[1] = hidden->gains_bytes[0];
        hidden->gains_bytes[0] = bytes - hidden->strangers_bytes;
    }
    hidden->looked_at_ns = clock_steady_ns();
    hidden->rest_until_ns = hidden->looked_at_ns +
                            MAX(SHORTEST_REST_NS, (hidden->looked_at_ns - began_ns) * REST_FACTOR);
}

void hidden_reset(HiddenMemory *hidden, const Tree *tree)
{
    if (tree->may_hide && !hidden->is_open)
        open_cgroup(hidden);
    if (hidden->can_measure && clock_steady_ns() - hidden->looked_at_ns > STRANGERS_NS)
        look(hidden, false);
    hidden->gains_bytes[0] = hidden->gains_bytes[1] = 0;
}

void hidden_free(HiddenMemory *hidden)
{
    if (hidden->is_open)
        fd_close(&hidden->cgroup_fd);
    buf_free(&hidden->text);
}

int64_t hidden_follow(HiddenMemory *hidden, const Tree *tree)
{
    if (!hidden->can_measure)
        return 0;
    int64_t now_ns = clock_steady_ns();
    if (now_ns >= hidden->rest_until_ns &&
        (tree->hidden_count || now_ns - hidden->looked_at_ns > STRANGERS_NS))
        look(hidden, tree->hidden_count);

    int64_t possible_bytes = 0;
    VEC_EACH(process, &tree->processes)
        possible_bytes += (*process)->is_hidden ? (*process)->cpu_ns * FASTEST_BYTES_PER_NS : 0;
    /* The lesser of two looks, since the members are not all read at one moment. */
    return MIN(MIN(hidden->gains_bytes[0], hidden->gains_bytes[1]), possible_bytes);
}
