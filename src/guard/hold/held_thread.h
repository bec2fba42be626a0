/*
 * One thread that a holder traces: what each of its stops means, and how the call that was cut
 * short is mended as it is let go. Which threads are held, and in what order, is the holder's
 * business.
 */
#pragma once

#include "guard/hold/holder.h"
#include "guard/hold/lost_argument.h"

typedef enum {
    THREAD_STOPPING, /* it has been interrupted, and has yet to stop */
    THREAD_STOPPED,
    THREAD_ENTERING, /* on its way into a call that mends the one that was cut */
    THREAD_CALLING,  /* in that call */
} ThreadStage;

typedef struct {
    pid_t tid;
    ThreadStage stage;
    int signal;           /* that it stopped for, and is to get when it goes on; or 0 */
    bool was_interrupted; /* since its last call of ours returned */
    bool draws_strays;    /* see hold_against_strays */
    bool is_new_process;  /* it was forked by a thread that we trace, and has yet to run */

    Cut cut;        /* NOTHING once it has been mended */
    Call asleep_in; /* when it was interrupted, if it was seen to be */
    EndedCall ended;
    Registers after_call;
    Remainder rest;
} Thread;

Thread *thread_find(const Holder *holder, pid_t tid);

Thread *thread_add(Holder *holder, pid_t pid, pid_t tid);

Thread *thread_add_born_traced(Holder *holder, pid_t tid);

void thread_forget(Holder *holder, Thread *thread);

/* It never detaches at a call's entry: that would leave the call believing in a signal. */
void thread_let_go(Holder *holder, Thread *thread);

/* A thread that runs a program takes the id of its process, whose other threads are gone. */
Thread *thread_take_exec(Holder *holder, pid_t pid);

/* It leaves the list of children in `text`. */
bool thread_is_parent(Holder *holder, pid_t pid, pid_t tid);

/*
 * Whether it has any. LeakSanitizer clones a silent one to trace its parent, which fails for as
 * long as we do. That child is gone within microseconds, so look first of all.
 */
bool thread_check_children(Holder *holder, Thread *thread);

void thread_take_stop(Holder *holder, Thread *thread, int status);
