/*
 * Holds a job's threads still in a way that the job cannot notice, but by the clock.
 *
 * A thread is held with ptrace, of which its parent hears nothing. A system call that this cut
 * short is made again or finished when the thread is let go, and the thread stays traced until
 * then. Nothing here waits: a thread stops in its own time, and SIGCHLD tells of it. If this
 * process dies, so do the threads that it traces, since nobody else could mend their calls.
 */
#pragma once

#include "base/error.h"
#include "guard/process/tree.h"

/* Zeroed, it is ready. */
typedef struct {
    bool is_holding;
    bool is_lenient;   /* set by the caller: what cannot be mended is left as a signal would */
    char refusal[160]; /* why some thread could not be held, or "" */
    char damage[160];  /* what was cut short and cannot be made good, or "": kill the job */

    /* Private. */
    bool is_releasing;
    int64_t released_at_ns;
    Map threads; /* by id */
    Buf text;
} Holder;

typedef enum {
    HOLD_LIGHTLY, /* leaves alone a sleeping thread whose call would have to be mended */
    HOLD_FIRMLY,  /* leaves alone only a process that has done next to nothing since its fork */
    HOLD_WHOLLY,
} Grip;

/*
 * Holds the processes that have run lately, as a fresh tree shows them. The others may yet wake, so
 * call it again whenever the job grows.
 */
void holder_hold(Holder *holder, const Tree *tree, Grip grip);

/* Unless there is damage, lets all threads go on together, once the last has stopped. */
void holder_release(Holder *holder);

/* Call this now and then, in case that last one turns out to be waiting for another. */
void holder_go_on(Holder *holder);

bool holder_traces(const Holder *holder, pid_t tid);

/* Takes a status from wait4, be it a stop or a death. */
void holder_take_status(Holder *holder, pid_t tid, int status);

/* For when the job is gone. It can be used again. */
void holder_clear(Holder *holder);
