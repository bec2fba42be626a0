#include "guard/process/tree.h"

#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/kernel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    MAX_OPEN_PROCESSES = 192, /* four descriptors each, within the usual limit of 1024 */
    FULL_READING_NS = 100 * 1000 * 1000,
    FULL_WALK_NS = 1000 * 1000 * 1000,
    LONGEST_QUEUE_NS = 200 * 1000 * 1000,
    MAX_STRETCH = 5,
    THREADS_PER_WEIGHT = 6,
    MAX_PAUSE_ROUNDS = 16,
    LEVEL_SLACK_BYTES = 128 * 1024,
    FEW = 4,
    CROWD = 16, /* processes */
};

/* In some containers /proc is the host's, and its pids are not ours. */
static bool is_our_proc(void)
{
    char pid[16] = "";
    return readlink("/proc/self", pid, sizeof pid - 1) > 0 && strtol(pid, NULL, 10) == getpid();
}

bool tree_open(Tree *tree, GuardMark mark, Error *err)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    *tree = (Tree){
        .loadavg_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
        .own_children_fd = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC),
        .may_hide = proc_hides_processes(),
        .mark = mark,
        .quiet_ns = 3 * tick.tv_nsec, /* a CPU clock may lag by a tick, and a tick may be late */
    };
    if (!is_our_proc())
        return fail(err, "cannot follow a job's processes: /proc is not mounted, or is that of "
                         "another PID namespace");
    if (tree->own_children_fd < 0)
        return fail_errno(err, "cannot follow a job's processes, for which the kernel needs "
                               "CONFIG_PROC_CHILDREN: /proc/thread-self/children");
    return prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 || fail_errno(err, "cannot become a subreaper");
}

static void forget(Tree *tree, Process *process)
{
    map_remove(&tree->by_pid, MAP_KEY(process->pid));
    tree->open_count -= process->keeps_files;
    process_free(process);
}

static void forget_all(Tree *tree)
{
    VEC_EACH(process, &tree->processes)
        forget(tree, *process);
    tree->processes.count = tree->active_count = tree->weight = tree->hidden_count = 0;
    tree->has_forks = tree->is_stopped = false;
    tree->refreshed_at_ns = 0;
}

void tree_close(Tree *tree)
{
    forget_all(tree);
    VEC_FREE(&tree->processes);
    VEC_FREE(&tree->strangers);
    VEC_FREE(&tree->found);
    map_free(&tree->by_pid);
    buf_free(&tree->text);
    fd_close(&tree->own_children_fd);
    fd_close(&tree->loadavg_fd);
}

static void list_own_children(Tree *tree, PidVec *children)
{
    children->count = 0;
    if (kernel_file_reread(tree->own_children_fd, &tree->text))
        proc_parse_pids(buf_str(&tree->text), children);
}

static pid_t read_last_pid(Tree *tree)
{
    return kernel_file_reread(tree->loadavg_fd, &tree->text)
               ? proc_parse_last_pid(buf_str(&tree->text))
               : 0;
}

void tree_reset(Tree *tree)
{
    forget_all(tree);
    if (tree->may_hide)
        tree->searched_pids[0] = tree->searched_pids[1] = read_last_pid(tree);
    list_own_children(tree, &tree->strangers);
}

bool tree_is_stranger(const Tree *tree, pid_t pid)
{
    VEC_EACH(stranger, &tree->strangers) {
        if (*stranger == pid)
            return true;
    }
    return false;
}

bool tree_has_members(Tree *tree)
{
    list_own_children(tree, &tree->found);
    VEC_EACH(child, &tree->found) {
        if (!tree_is_stranger(tree, *child))
            return true;
    }
    return false;
}

const Process *tree_find(const Tree *tree, pid_t pid)
{
    return map_get(&tree->by_pid, MAP_KEY(pid));
}

static void adopt_found(Tree *tree)
{
    VEC_EACH(pid, &tree->found) {
        if (tree_find(tree, *pid) || tree_is_stranger(tree, *pid))
            continue;
        Process *process = process_new(*pid, tree->open_count < MAX_OPEN_PROCESSES);
        tree->open_count += process->keeps_files;
        map_put(&tree->by_pid, MAP_KEY(process->pid), process);
        VEC_PUSH(&tree->processes, process);
    }
    tree->found.count = 0;
}

/*
 * A hidden process does not show its children, so each new pid of the machine is asked for our
 * mark. It is asked twice, since a pid is given out just before its process appears.
 */
static void search_for_marked(Tree *tree)
{
    pid_t pid = tree->searched_pids[1], last_pid = read_last_pid(tree);
    pid_t highest_pid = last_pid < pid ? MAX(proc_highest_pid(), pid) : last_pid;
    while (last_pid && pid != last_pid) {
        pid = pid < highest_pid ? pid + 1 : 1;
        if (mark_is_on(tree->mark, pid))
            VEC_PUSH(&tree->found, pid);
    }
    tree->searched_pids[1] = tree->searched_pids[0];
    tree->searched_pids[0] = last_pid;
}

/* One pass over the tree. */
typedef struct {
    int64_t now_ns;
    RefreshDepth depth;
    pid_t last_pid; /* 0 until it is needed */
    bool saw_forks;
    size_t weight;
} Walk;

static bool may_have_forked(Tree *tree, Walk *walk, Process *process)
{
    if (tree->processes.count == 1 && process->stat.threads == 1)
        return true; /* the list itself costs no more than asking */
    if (!walk->last_pid)
        walk->last_pid = read_last_pid(tree);
    return process_may_have_forked(process, walk->last_pid, walk->now_ns, &tree->text);
}

/* Routine work comes round less often in a heavy tree, so that its cost stays level. */
static int64_t stretch(const Tree *tree, int64_t interval_ns)
{
    return interval_ns * (int64_t)MIN(1 + tree->weight / CROWD, MAX_STRETCH);
}

static bool read_process(Tree *tree, Walk *walk, Process *process)
{
    int64_t stale_ns = stretch(tree, FULL_READING_NS);
    bool is_thorough = walk->depth == REFRESH_ALL || !process->read_at_ns;
    bool is_due = is_thorough || walk->now_ns - process->read_at_ns > stale_ns;
    if ((is_due || !process_read_growth(process, tree->has_forks, &tree->text)) &&
        !process_read_fully(process, &tree->by_pid, walk->now_ns, &tree->text))
        return false;
    if (may_have_forked(tree, walk, process) || is_thorough)
        process_list_children(process, &tree->found, &tree->text);
    return true;
}

/*
 * A process that is kept waiting for a CPU looks asleep, and may run for a tick before its clock
 * shows it, so it is still read for a while. But in a crowd we get only our share of the CPU, and
 * it is quicker to be that tick late than to read them all.
 */
static bool may_have_changed(const Tree *tree, const Walk *walk, const Process *process)
{
    int64_t still_ns = walk->now_ns - process->ran_at_ns;
    return tree->processes.count > CROWD ? still_ns == 0 : still_ns < LONGEST_QUEUE_NS;
}

/* False if the process is gone. */
static bool visit(Tree *tree, Walk *walk, Process *process)
{
    if (!process_check_clock(process, walk->now_ns))
        return false;
    if (walk->now_ns - process->ran_at_ns < tree->quiet_ns) {
        tree->active_count++;
        tree->ran_at_ns = walk->now_ns;
    }
    if (walk->depth == REFRESH_ACTIVE && !may_have_changed(tree, walk, process))
        return true;
    errno = 0;
    bool is_read = read_process(tree, walk, process);
    process->is_hidden = !is_read && tree->may_hide && (errno == ENOENT || errno == EPERM) &&
                         process_check_clock(process, walk->now_ns);
    if (process->is_hidden)
        process->memory = (ProcMemory){0};
    return is_read || process->is_hidden;
}

void tree_refresh(Tree *tree, RefreshDepth depth)
{
    Walk walk = {.now_ns = clock_steady_ns(), .depth = depth};
    /* A sleeping process can gain an orphan, if it is a subreaper too. */
    if (tree->ran_at_ns > tree->walked_at_ns &&
        walk.now_ns - tree->walked_at_ns > stretch(tree, FULL_WALK_NS))
        walk.depth = REFRESH_ALL;
    if (walk.depth == REFRESH_ALL || !tree->processes.count)
        tree->walked_at_ns = walk.now_ns;

    list_own_children(tree, &tree->found);
    if (tree->may_hide)
        search_for_marked(tree);
    adopt_found(tree);
    tree->active_count = tree->hidden_count = 0;
    size_t kept = 0;
    for (size_t i = 0; i < tree->processes.count; i++) {
        Process *process = tree->processes.items[i];
        if (visit(tree, &walk, process)) {
            tree->processes.items[kept++] = process;
            tree->hidden_count += process->is_hidden;
            walk.saw_forks |= process->stat.forked && process->memory.virtual;
            walk.weight += 1 + (size_t)process->stat.threads / THREADS_PER_WEIGHT;
            adopt_found(tree);
        } else {
            forget(tree, process);
        }
    }
    tree->processes.count = kept;
    tree->has_forks = walk.saw_forks;
    tree->weight = walk.weight;
    tree->refreshed_at_ns = clock_steady_ns();
}

bool tree_seems_level(Tree *tree)
{
    pid_t before_pid = tree->glanced_pid;
    if (tree->processes.count > FEW || tree->hidden_count)
        return false;
    tree->glanced_pid = read_last_pid(tree);
    if (tree->glanced_pid != before_pid)
        return false;
    VEC_EACH(process, &tree->processes) {
        if (!process_is_level(*process, LEVEL_SLACK_BYTES, &tree->text))
            return false;
    }
    return true;
}

/* True if there was any to stop. */
static bool stop_the_rest(Tree *tree)
{
    bool stopped_any = false;
    VEC_EACH(each, &tree->processes) {
        Process *process = *each;
        if (!process->is_stopped && process->stat.state != 'T' && kill(process->pid, SIGSTOP) == 0)
            stopped_any = process->is_stopped = true;
    }
    return stopped_any;
}

void tree_refresh_if_older(Tree *tree, int64_t age_ns)
{
    if (clock_steady_ns() - tree->refreshed_at_ns > age_ns)
        tree_refresh(tree, REFRESH_ACTIVE);
}

/* Signals go by pid, so only to processes that were seen a moment ago. */
static void refresh_if_stale(Tree *tree)
{
    tree_refresh_if_older(tree, tree->quiet_ns);
}

void tree_suspend(Tree *tree)
{
    tree->is_stopped = true;
    refresh_if_stale(tree);
    stop_the_rest(tree);
    int rounds = 0;
    do
        tree_refresh(tree, REFRESH_ALL);
    while (stop_the_rest(tree) && ++rounds < MAX_PAUSE_ROUNDS);
}

void tree_continue(Tree *tree)
{
    if (!tree->is_stopped)
        return;
    tree->is_stopped = false;
    refresh_if_stale(tree);
    /* Children first, so that a parent that waits on them is less likely to see them stopped. */
    for (size_t i = tree->processes.count; i-- > 0;) {
        Process *process = tree->processes.items[i];
        if (process->is_stopped) {
            kill(process->pid, SIGCONT);
            process->is_stopped = false;
            if (process->stat.state == 'T')
                process->stat.state = 'R';
        }
    }
    tree_expect_activity(tree);
}

void tree_expect_activity(Tree *tree)
{
    int64_t now_ns = clock_steady_ns();
    VEC_EACH(process, &tree->processes)
        (*process)->ran_at_ns = now_ns;
}

void tree_kill(Tree *tree)
{
    if (!tree->is_stopped)
        tree_suspend(tree);
    else
        refresh_if_stale(tree);
    tree->is_stopped = false;
    VEC_EACH(each, &tree->processes) {
        pid_t pid = (*each)->pid;
        if (kill(pid, SIGKILL) != 0 && errno == EPERM && !tree_is_stranger(tree, pid))
            VEC_PUSH(&tree->strangers, pid);
    }
}

void tree_abandon_stuck(Tree *tree, int64_t still_ns)
{
    tree_refresh(tree, REFRESH_ALL);
    VEC_EACH(each, &tree->processes) {
        const Process *process = *each;
        if (tree->refreshed_at_ns - process->ran_at_ns > still_ns && process->stat.state != 'R' &&
            !tree_is_stranger(tree, process->pid))
            VEC_PUSH(&tree->strangers, process->pid);
    }
}

bool tree_doze(Tree *tree)
{
    if (tree->active_count || !tree->processes.count)
        return false;
    VEC_EACH(process, &tree->processes) {
        if (!proc_is_zombie(&(*process)->stat) && !process_set_alarm(*process))
            return false;
    }
    return true;
}
