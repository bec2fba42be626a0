#include "guard/hold/holder.h"

#include "guard/hold/held_thread.h"
#include "guard/hold/tracee.h"
#include "sys/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TRACE_OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE |
                    PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_EXITKILL,
    LATELY_NS = 200 * 1000 * 1000,
    STRAGGLER_NS = 500 * 1000 * 1000,
    NEWBORN_CPU_NS = 5 * 1000 * 1000,
    NEWBORN_FAULTS = 256,
};

bool holder_traces(const Holder *holder, pid_t tid)
{
    return thread_find(holder, tid);
}

typedef VEC(Thread *) Threads;

/*
 * The order of release: those that draw stray signals; new processes, which a debugger may be about
 * to trace; and within a process its first thread, which takes the signals that have come.
 */
static int compare_threads(const void *a, const void *b)
{
    const Thread *first = *(Thread *const *)a, *second = *(Thread *const *)b;
    if (first->draws_strays != second->draws_strays)
        return second->draws_strays - first->draws_strays;
    if (first->is_new_process != second->is_new_process)
        return second->is_new_process - first->is_new_process;
    return first->ended.pid != second->ended.pid ? second->ended.pid - first->ended.pid
                                                 : first->tid - second->tid;
}

static Threads list_threads(const Holder *holder)
{
    Threads threads = {0};
    MAP_EACH(entry, &holder->threads)
        VEC_PUSH(&threads, entry->value);
    VEC_SORT(&threads, compare_threads);
    return threads;
}

/* As /proc gives it; 'Z' if the thread has stopped or is gone. */
static char state_on_way_to_stop(Holder *holder, const Thread *thread)
{
    ProcStat stat;
    if (thread->stage != THREAD_STOPPING ||
        !proc_read_thread_stat(thread->ended.pid, thread->tid, &stat, &holder->text))
        return 'Z';
    return stat.state;
}

/*
 * A thread that is deep in the kernel may be waiting for one that we hold, so the rest go on
 * without it. But if it draws strays, its siblings wait for it a little.
 */
void holder_go_on(Holder *holder)
{
    if (!holder->is_releasing)
        return;
    bool is_patient = clock_steady_ns() - holder->released_at_ns < STRAGGLER_NS;
    AUTO_ARENA Arena scratch = {0};
    Map straggling = {.arena = &scratch}; /* processes */
    MAP_EACH(entry, &holder->threads) {
        Thread *thread = entry->value;
        char state = state_on_way_to_stop(holder, thread);
        if (state != 'D' && state != 'Z')
            return;
        if (state == 'D' && thread->draws_strays && is_patient)
            map_put(&straggling, MAP_KEY(thread->ended.pid), thread);
    }
    holder->is_releasing = straggling.count;
    AUTO_VEC Threads threads = list_threads(holder);
    VEC_EACH(thread, &threads) {
        if (!map_get(&straggling, MAP_KEY((*thread)->ended.pid)))
            thread_let_go(holder, *thread);
    }
}

static void note_refusal(Holder *holder, pid_t pid, pid_t tid)
{
    ProcStat stat;
    if (proc_read_thread_stat(pid, tid, &stat, &holder->text) && stat.is_exiting)
        return;
    snprintf(
        holder->refusal, sizeof holder->refusal,
        "%s may not be traced: it has another tracer or special rights, or ptrace is forbidden",
        proc_name(pid).text);
}

/* The thread is traced from now on, but has not been touched. NULL if that is refused. */
static Thread *seize(Holder *holder, pid_t pid, pid_t tid)
{
    Thread *thread = thread_find(holder, tid);
    if (thread)
        return thread;
    errno = ENOSYS;
    if (REGISTERS_ARE_KNOWN && ptrace(PTRACE_SEIZE, tid, 0, (long)TRACE_OPTIONS) == 0)
        return thread_add(holder, pid, tid);
    bool is_gone = errno == ESRCH;
    if (!is_gone && tracee_tracer(tid) == gettid())
        return thread_add_born_traced(holder, tid);
    if (!is_gone)
        note_refusal(holder, pid, tid);
    return NULL;
}

static void interrupt(Thread *thread)
{
    if (!thread)
        return;
    thread->was_interrupted = true;
    if (!REGISTERS_KEEP_ARGUMENTS && thread->stage == THREAD_STOPPING)
        tracee_read_call(thread->tid, &thread->asleep_in);
    ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
}

typedef enum { DOING_WORK, DOING_PLAIN_SLEEP, DOING_OTHER_SLEEP, DOING_NOTHING_TO_HOLD } Doing;

/* The kernel's own threads for io_uring have no registers through which to mend their calls. */
static Doing find_out(Holder *holder, pid_t pid, pid_t tid)
{
    ProcStat stat;
    Call call;
    if (!proc_read_thread_stat(pid, tid, &stat, &holder->text))
        return DOING_WORK; /* it is gone or hidden, and ptrace will say which */
    Thread *traced = thread_find(holder, tid);
    if (stat.is_io_worker || stat.is_exiting || stat.state == 'T' ||
        (traced && (traced->stage == THREAD_STOPPING || stat.state == 't')))
        return DOING_NOTHING_TO_HOLD;
    /* Another thread of its process has run a program, and has taken its id with no word to us. */
    if (traced && traced->stage == THREAD_STOPPED) {
        thread_forget(holder, traced);
        return DOING_WORK;
    }
    if (stat.state != 'S' || !tracee_read_call(tid, &call))
        return DOING_WORK;
    if (traced)
        return DOING_NOTHING_TO_HOLD; /* it stops when its call returns */
    return call_is_plain_sleep(call.number) ? DOING_PLAIN_SLEEP : DOING_OTHER_SLEEP;
}

static bool has_children(const Tree *tree, const Process *process)
{
    VEC_EACH(other, &tree->processes) {
        if ((*other)->stat.parent == process->pid)
            return true;
    }
    return false;
}

/* Seizes those of the threads that are yet to be held, and then interrupts them. */
static void hold_all(Holder *holder, pid_t pid, const PidVec *tids, bool parents_too)
{
    AUTO_VEC Threads seized = {0};
    VEC_EACH(tid, tids) {
        if (find_out(holder, pid, *tid) == DOING_NOTHING_TO_HOLD)
            continue;
        bool has_child = thread_is_parent(holder, pid, *tid);
        Thread *thread = parents_too || !has_child ? seize(holder, pid, *tid) : NULL;
        if (!thread)
            continue;
        thread->draws_strays = has_child;
        VEC_PUSH(&seized, thread);
    }
    VEC_EACH(thread, &seized)
        interrupt(*thread);
}

/*
 * The kernel drops an ignored signal, unless it is meant for a thread that is traced. So when a
 * held thread's child ends, SIGCHLD goes to some other thread, and cuts that one's call short. All
 * the threads of such a process are therefore held for as long as those with children are traced.
 * For a process that has children; false if it is not of that kind.
 */
static bool hold_against_strays(Holder *holder, pid_t pid)
{
    AUTO_VEC PidVec tids = {0};
    proc_list(pid, "task", &tids);
    if (tids.count < 2 || tracee_catches(pid, SIGCHLD))
        return false;

    hold_all(holder, pid, &tids, false);
    hold_all(holder, pid, &tids, true);

    /* Some may have been made before their maker was traced. */
    tids.count = 0;
    proc_list(pid, "task", &tids);
    hold_all(holder, pid, &tids, true);
    return true;
}

typedef struct {
    pid_t pid, tid;
    bool has_siblings;
} Target;

typedef VEC(Target) Targets;

/*
 * Once it is traced it draws strays, so its siblings are shielded first. It may fork until then, so
 * its children are looked for on both sides of that moment.
 */
static void hold_thread(Holder *holder, Target target)
{
    pid_t pid = target.pid, tid = target.tid;
    if (target.has_siblings && thread_is_parent(holder, pid, tid) &&
        hold_against_strays(holder, pid))
        return;
    Thread *thread = seize(holder, pid, tid);
    if (thread && thread->stage == THREAD_STOPPING && !thread->was_interrupted &&
        thread_check_children(holder, thread))
        thread->draws_strays = hold_against_strays(holder, pid);
    interrupt(thread);
}

/*
 * A debugger forks, and begins to trace the child before that runs a program. A thread can have
 * only one tracer, so we keep off a child until it has done more than any debugger's does.
 */
static bool is_newborn(Holder *holder, const Process *process)
{
    ProcStat stat;
    return process->stat.forked && process->cpu_ns < NEWBORN_CPU_NS &&
           !holder_traces(holder, process->pid) &&
           proc_read_stat(process->pid, &stat, &holder->text) && stat.forked && stat.threads == 1 &&
           stat.faults < NEWBORN_FAULTS;
}

/* Sleepers can wait until every process's workers are held, since each moment lets those grow. */
static void hold_process(Holder *holder, const Tree *tree, const Process *process, Grip grip,
                         Targets *sleepers)
{
    if (grip != HOLD_WHOLLY && is_newborn(holder, process))
        return;
    if (has_children(tree, process) && hold_against_strays(holder, process->pid))
        return;
    AUTO_VEC PidVec tids = {0};
    proc_list(process->pid, "task", &tids);
    if (!tids.count)
        VEC_PUSH(&tids, process->pid);
    VEC_EACH(tid, &tids) {
        Doing doing = find_out(holder, process->pid, *tid);
        Target target = {process->pid, *tid, .has_siblings = tids.count > 1};
        if (doing == DOING_WORK)
            hold_thread(holder, target);
        else if (doing == DOING_PLAIN_SLEEP || (doing == DOING_OTHER_SLEEP && grip != HOLD_LIGHTLY))
            VEC_PUSH(sleepers, target);
    }
}

void holder_hold(Holder *holder, const Tree *tree, Grip grip)
{
    holder->is_holding = true;
    holder->is_releasing = false;
    AUTO_VEC Targets sleepers = {0};
    VEC_EACH(process, &tree->processes) {
        if (tree->refreshed_at_ns - (*process)->ran_at_ns < LATELY_NS)
            hold_process(holder, tree, *process, grip, &sleepers);
    }
    VEC_EACH(sleeper, &sleepers)
        hold_thread(holder, *sleeper);
}

void holder_take_status(Holder *holder, pid_t tid, int status)
{
    bool is_exec = WIFSTOPPED(status) && status >> 16 == PTRACE_EVENT_EXEC;
    Thread *thread = is_exec ? thread_take_exec(holder, tid) : thread_find(holder, tid);
    if (!thread && WIFSTOPPED(status) && status >> 16 == PTRACE_EVENT_STOP)
        thread = thread_add_born_traced(holder, tid);
    if (!thread) {
        /* A child can make us its tracer unasked, as some do to keep debuggers off. */
        if (WIFSTOPPED(status))
            ptrace(PTRACE_DETACH, tid, 0, WSTOPSIG(status) == SIGTRAP ? 0L : WSTOPSIG(status));
        return;
    }
    if (!WIFSTOPPED(status)) {
        thread_forget(holder, thread);
        holder_go_on(holder);
        return;
    }
    if (!is_exec)
        thread_take_stop(holder, thread, status);
    if (!holder->is_holding && !holder->is_releasing) {
        thread_let_go(holder, thread);
        return;
    }
    if (thread_is_parent(holder, thread->ended.pid, tid)) /* perhaps only since we looked */
        thread->draws_strays = hold_against_strays(holder, thread->ended.pid);
    holder_go_on(holder);
}

void holder_release(Holder *holder)
{
    if (!holder->is_holding || *holder->damage)
        return;
    holder->is_holding = false;
    *holder->refusal = '\0';
    holder->is_releasing = true;
    holder->released_at_ns = clock_steady_ns();
    holder_go_on(holder);
}

void holder_clear(Holder *holder)
{
    AUTO_VEC Threads threads = list_threads(holder);
    VEC_EACH(thread, &threads)
        thread_forget(holder, *thread);
    map_free(&holder->threads);
    buf_free(&holder->text);
    *holder = (Holder){0};
}
