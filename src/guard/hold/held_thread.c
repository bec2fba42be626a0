#include "guard/hold/held_thread.h"

#include "guard/hold/tracee.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALL_STOP = SIGTRAP | 0x80 };

Thread *thread_find(const Holder *holder, pid_t tid)
{
    return map_get(&holder->threads, MAP_KEY(tid));
}

Thread *thread_add(Holder *holder, pid_t pid, pid_t tid)
{
    Thread *thread = xmalloc(sizeof *thread);
    *thread = (Thread){.tid = tid, .ended = {.pid = pid, .tid = tid}};
    map_put(&holder->threads, MAP_KEY(thread->tid), thread);
    return thread;
}

Thread *thread_add_born_traced(Holder *holder, pid_t tid)
{
    Thread *thread = thread_add(holder, tracee_process(tid), tid);
    thread->is_new_process = thread->ended.pid == tid;
    return thread;
}

void thread_forget(Holder *holder, Thread *thread)
{
    map_remove(&holder->threads, MAP_KEY(thread->tid));
    remainder_free(&thread->rest);
    free(thread);
}

PRINTF_LIKE(3)
static void note_damage(Holder *holder, Thread *thread, const char *format, ...)
{
    if (holder->is_lenient) {
        thread->cut = thread->cut == CUT_BEYOND_REPAIR ? CUT_NOTHING : thread->cut;
        return;
    }
    char what[96];
    va_list values;
    va_start(values, format);
    vsnprintf(what, sizeof what, format, values);
    va_end(values);
    snprintf(holder->damage, sizeof holder->damage, "%s %s", proc_name(thread->ended.pid).text,
             what);
}

static void assess(Holder *holder, Thread *thread, StopPlace place)
{
    thread->ended.result = registers_result(&thread->after_call);
    thread->cut =
        place == PLACE_AFTER_CALL
            ? call_assess(&thread->ended, &thread->rest)
            : call_assess_without_first_argument(&thread->ended, &thread->asleep_in, &thread->rest);
    /* Once a thread is traced no handler runs unseen, so one that was then asleep has run none. */
    if (place == PLACE_AFTER_CALL_OR_HANDLER && thread->cut != CUT_NOTHING &&
        thread->asleep_in.number != thread->ended.call.number)
        thread->cut = CUT_BEYOND_REPAIR;
    if (thread->cut == CUT_BEFORE_WORK && thread->ended.result == -EINTR &&
        registers_ask_for_restart(thread->tid, &thread->after_call))
        thread->cut = CUT_NOTHING;
    if (thread->cut == CUT_BEYOND_REPAIR)
        note_damage(holder, thread, "was in a system call that cannot be taken up again (%s)",
                    call_name(thread->ended.call.number));
}

static void examine(Holder *holder, Thread *thread)
{
    thread->was_interrupted = false;
    if (!registers_get(thread->tid, &thread->after_call))
        return;
    StopPlace place = registers_locate(thread->tid, &thread->after_call, &thread->ended.call);
    if (place == PLACE_FOREIGN)
        note_damage(holder, thread, "is a 32-bit program, whose system calls cannot be mended");
    else if (place != PLACE_HARMLESS)
        assess(holder, thread, place);
}

/* Leaves the thread just after its call, with as much as that has done. */
static void end_mending(Thread *thread)
{
    int64_t result = thread->cut == CUT_MIDWAY ? thread->rest.total : thread->ended.result;
    Registers registers = registers_with_result(&thread->after_call, result);
    registers_set(thread->tid, &registers);
    remainder_free(&thread->rest);
    thread->cut = CUT_NOTHING;
}

static void take_call_result(Holder *holder, Thread *thread)
{
    Registers now;
    if (!registers_get(thread->tid, &now))
        return;
    int64_t result = registers_result(&now);
    /* The signal that woke it may since have been taken by another thread. */
    bool was_disturbed =
        result == -EINTR || thread->was_interrupted || tracee_has_signal(thread->tid);
    thread->was_interrupted = false;
    if (thread->cut == CUT_MIDWAY) {
        if (!remainder_take_result(&thread->rest, result, was_disturbed))
            end_mending(thread);
    } else if (is_restart_code(result)) {
        thread->cut = CUT_NOTHING;
    } else {
        thread->after_call = registers_with_result(&thread->after_call, result);
        thread->cut = CUT_NOTHING;
        if (was_disturbed)
            assess(holder, thread, PLACE_AFTER_CALL);
    }
}

void thread_let_go(Holder *holder, Thread *thread)
{
    if (thread->stage != THREAD_STOPPED || *holder->damage)
        return;
    int signal = thread->signal;
    thread->signal = 0;
    if (thread->cut == CUT_NOTHING) {
        ptrace(PTRACE_DETACH, thread->tid, 0,
               (long)signal); /* it fails only for one that has died */
        thread_forget(holder, thread);
        return;
    }
    Call next = thread->cut == CUT_MIDWAY ? remainder_next_call(&thread->rest) : thread->ended.call;
    Registers registers = registers_before_call(&thread->after_call, &next);
    registers_set(thread->tid, &registers);
    thread->stage = THREAD_ENTERING;
    ptrace(PTRACE_SYSCALL, thread->tid, 0, (long)signal);
}

Thread *thread_take_exec(Holder *holder, pid_t pid)
{
    unsigned long old_tid = (unsigned long)pid;
    ptrace(PTRACE_GETEVENTMSG, pid, 0, &old_tid);
    Thread *old[] = {thread_find(holder, pid),
                     (pid_t)old_tid != pid ? thread_find(holder, (pid_t)old_tid) : NULL};
    for (size_t i = 0; i < COUNT_OF(old); i++) {
        if (old[i])
            thread_forget(holder, old[i]);
    }
    Thread *thread = thread_add(holder, pid, pid);
    thread->stage = THREAD_STOPPED;
    if (tracee_lost_privilege(pid))
        note_damage(holder, thread, "was just starting, and so did not get its set-user-ID rights");
    return thread;
}

/*
 * A signal with a handler, or job control, would have cut the call short without us. One that is
 * ignored reaches only a thread that is traced, so the cut is ours to mend.
 */
static void take_signal_or_interrupt(Holder *holder, Thread *thread, int status)
{
    bool is_event = status >> 16 == PTRACE_EVENT_STOP;
    thread->signal = is_event ? 0 : WSTOPSIG(status);
    bool is_natural =
        is_event ? WSTOPSIG(status) != SIGTRAP : tracee_catches(thread->tid, thread->signal);
    if (thread->stage == THREAD_STOPPING && !is_natural)
        examine(holder, thread);
    else if (thread->stage != THREAD_STOPPING && is_natural)
        end_mending(thread);
}

/* The thread has made another, or a process, which is traced from the start and stops at once. */
static bool is_birth(int status)
{
    int event = status >> 16;
    return event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK;
}

/* Its maker must not go on before it does, since that may be a debugger which wants to trace it. */
static void take_birth(Holder *holder, const Thread *maker)
{
    unsigned long born = 0;
    ptrace(PTRACE_GETEVENTMSG, maker->tid, 0, &born);
    pid_t tid = (pid_t)born;
    if (tid && !thread_find(holder, tid) && tracee_tracer(tid) == gettid())
        thread_add_born_traced(holder, tid);
    holder->is_releasing = !holder->is_holding;
}

bool thread_is_parent(Holder *holder, pid_t pid, pid_t tid)
{
    tracee_list_children(pid, tid, &holder->text);
    return holder->text.len;
}

bool thread_check_children(Holder *holder, Thread *thread)
{
    if (!thread_is_parent(holder, thread->ended.pid, thread->tid))
        return false;
    if (tracee_any_is_silent(buf_str(&holder->text)))
        note_damage(holder, thread, "had a helper that may need to trace it, as a leak check does");
    return true;
}

void thread_take_stop(Holder *holder, Thread *thread, int status)
{
    if (thread->stage == THREAD_STOPPING)
        thread_check_children(holder, thread);
    if (WSTOPSIG(status) == CALL_STOP && thread->stage == THREAD_ENTERING) {
        thread->stage = THREAD_CALLING;
        ptrace(PTRACE_SYSCALL, thread->tid, 0, 0);
        return;
    }
    if (WSTOPSIG(status) == CALL_STOP)
        take_call_result(holder, thread);
    else if (is_birth(status))
        take_birth(holder, thread);
    else
        take_signal_or_interrupt(holder, thread, status);
    thread->stage = THREAD_STOPPED;
}
