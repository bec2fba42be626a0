#include "guard/process/process.h"

#include "sys/fd.h"
#include "sys/kernel_file.h"

#include <linux/kcmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NS_PER_S = 1000000000,
    FEW_THREADS = 2,
    PROBES_PER_THREAD =
        16, /* asking after a pid is so much cheaper than listing a thread's children */
};

Process *process_new(pid_t pid, bool keeps_files)
{
    Process *process = xmalloc(sizeof *process);
    *process = (Process){
        .pid = pid,
        .live_thread = pid,
        .keeps_files = keeps_files,
        .fds = {-1, -1, -1, -1},
        .cpu_ns = -1,
    };
    if (clock_getcpuclockid(pid, &process->cpu_clock) != 0)
        process->cpu_clock = CLOCK_MONOTONIC; /* it then seems always to be running */
    return process;
}

void process_free(Process *process)
{
    for (size_t i = 0; i < PROCESS_FILE_COUNT; i++)
        fd_close(&process->fds[i]);
    if (process->has_alarm)
        timer_delete(process->alarm);
    free(process);
}

static int open_file(pid_t pid, ProcessFile file)
{
    static const char *const names[] = {"statm", "stat", "status"};
    if (file != FILE_CHILDREN)
        return proc_open(pid, names[file]);
    char name[32];
    snprintf(name, sizeof name, "task/%d/children", pid);
    return proc_open(pid, name);
}

static bool read_file(Process *process, ProcessFile file, Buf *text)
{
    int *fd = &process->fds[file];
    if (*fd < 0)
        *fd = open_file(process->pid, file);
    bool is_read = *fd >= 0 && kernel_file_reread(*fd, text);
    if (!process->keeps_files)
        fd_close(fd);
    return is_read;
}

bool process_check_clock(Process *process, int64_t now_ns)
{
    struct timespec used;
    if (clock_gettime(process->cpu_clock, &used) != 0)
        return false;
    int64_t cpu_ns = (int64_t)used.tv_sec * NS_PER_S + used.tv_nsec;
    if (cpu_ns != process->cpu_ns)
        process->ran_at_ns = now_ns;
    process->cpu_ns = cpu_ns;
    return true;
}

/* Once the first thread has ended, only the others show the process's memory. */
static bool read_status(Process *process, Buf *text)
{
    if (process->stat.state != 'Z' || proc_is_zombie(&process->stat))
        return read_file(process, FILE_STATUS, text);
    AUTO_VEC PidVec threads = {0};
    proc_list(process->pid, "task", &threads);
    VEC_EACH(thread, &threads) {
        process->live_thread = *thread;
        if (*thread != process->pid && proc_read(*thread, "status", text))
            return true;
    }
    return read_file(process, FILE_STATUS, text);
}

/*
 * Containers often refuse kcmp. But fork does not copy the page tables of mapped files, so a child
 * with just its parent's figures is all but surely looking at the same address space.
 */
static bool has_same_figures(const ProcMemory *a, const ProcMemory *b)
{
    return a->virtual == b->virtual && a->mapped == b->mapped;
}

bool process_read_fully(Process *process, const Map *relatives, int64_t now_ns, Buf *text)
{
    /* Memory is read last, so that after an exec it cannot be that of the old address space. */
    ProcStat before = process->stat;
    if (!read_file(process, FILE_STAT, text) || !proc_parse_stat(buf_str(text), &process->stat))
        return false;
    if (process->read_at_ns && process->stat.start_ticks != before.start_ticks)
        return false;
    const Process *parent =
        process->stat.forked ? map_get(relatives, MAP_KEY(process->stat.parent)) : NULL;
    long order = parent ? syscall(SYS_kcmp, process->pid, parent->live_thread, KCMP_VM, 0, 0) : 1;
    if (!read_status(process, text))
        return false;
    proc_parse_status(buf_str(text), &process->memory);

    bool borrows =
        parent && (order < 0 ? has_same_figures(&process->memory, &parent->memory) : order == 0);
    if (borrows != process->borrows || before.forked != process->stat.forked)
        process->count = (ProcessCount){0};
    if (borrows)
        process->memory = (ProcMemory){0};
    process->borrows = borrows;
    process->read_at_ns = now_ns;
    return true;
}

static bool read_faults(Process *process, Buf *text)
{
    ProcStat stat;
    if (!read_file(process, FILE_STAT, text) || !proc_parse_stat(buf_str(text), &stat) ||
        stat.forked != process->stat.forked)
        return false;
    process->stat = stat;
    return true;
}

bool process_read_growth(Process *process, bool faults_matter, Buf *text)
{
    /* Without an open file, only the start time would show that the pid is still this process's. */
    ProcMemory memory = process->memory;
    if (!process->keeps_files || !memory.virtual || !read_file(process, FILE_STATM, text))
        return false;
    proc_parse_statm(buf_str(text), &memory);
    if (!has_same_figures(&memory, &process->memory) || memory.anon < process->memory.anon)
        return false;
    /* A page that is copied shows only as a fault, and one back from swap is no growth. */
    if (memory.anon == process->memory.anon)
        return !faults_matter || read_faults(process, text);
    process->memory = memory;
    return !memory.swap;
}

bool process_is_level(Process *process, int64_t slack_bytes, Buf *text)
{
    ProcMemory now = {0};
    if (!process->keeps_files || !read_file(process, FILE_STATM, text))
        return false;
    proc_parse_statm(buf_str(text), &now);
    return now.anon + now.mapped <= process->memory.anon + process->memory.mapped + slack_bytes;
}

static bool has_child_among(const Process *process, pid_t after_pid, pid_t last_pid, Buf *text)
{
    for (pid_t pid = after_pid + 1; pid <= last_pid; pid++) {
        ProcStat stat;
        if (getsid(pid) >= 0 && proc_read_stat(pid, &stat, text) && stat.parent == process->pid)
            return true;
    }
    return false;
}

/* A pid is given out just before the child appears, so each is considered twice. */
bool process_may_have_forked(Process *process, pid_t last_pid, int64_t now_ns, Buf *text)
{
    bool moved = last_pid != process->last_pids[0];
    if (!moved && process->knows_children)
        return false;
    pid_t after_pid = process->last_pids[1];
    process->knows_children = !moved && process->ran_at_ns == now_ns;
    if (process->ran_at_ns == now_ns)
        process->last_pids[1] = process->last_pids[0];
    process->last_pids[0] = last_pid;

    int threads = process->stat.threads;
    return threads <= FEW_THREADS || last_pid < after_pid ||
           last_pid - after_pid > threads * PROBES_PER_THREAD ||
           has_child_among(process, after_pid, last_pid, text);
}

void process_list_children(Process *process, PidVec *children, Buf *text)
{
    if (process->stat.threads > 1)
        proc_list_children(process->pid, children);
    else if (read_file(process, FILE_CHILDREN, text))
        proc_parse_pids(buf_str(text), children);
}

bool process_set_alarm(Process *process)
{
    int64_t due_ns = process->cpu_ns + 1;
    if (process->alarm_cpu_ns == due_ns)
        return true;
    struct sigevent ring = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCHLD};
    if (!process->has_alarm && timer_create(process->cpu_clock, &ring, &process->alarm) != 0)
        return false;
    process->has_alarm = true;
    process->alarm_cpu_ns = due_ns;
    struct itimerspec due = {.it_value = {due_ns / NS_PER_S, due_ns % NS_PER_S}};
    return timer_settime(process->alarm, TIMER_ABSTIME, &due, NULL) == 0;
}
