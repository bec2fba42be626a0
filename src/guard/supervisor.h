/*
 * A supervisor runs one job at a time under its policy, and is reused for the next.
 *
 *     supervisor_start(supervisor, &launch, &terms, &err);
 *     do {
 *         event = supervisor_next(supervisor, fds, fd_count, -1);
 *         ...
 *     } while (event.kind != GUARD_ENDED);
 *
 * A process has one, and one thread. It becomes a subreaper and blocks SIGCHLD. While a job runs,
 * each child that it gains counts as the job's; between jobs it may start and reap others. The job
 * is watched only within supervisor_next, so do nothing slow between two calls.
 *
 * If the process dies, by SIGKILL too, a small sentinel process kills what is left of the job.
 */
#pragma once

#include "guard/launch.h"
#include "guard/meter.h"
#include "guard/meter/timeline.h"
#include "guard/process/sweep.h"
#include "policy/usage.h"
#include "policy/verdict.h"

#include <poll.h>

typedef struct Supervisor Supervisor;

/* What a run has used. Each field is written whole, so another process may read it at any time. */
typedef struct {
    _Atomic int64_t memory_bytes; /* now */
    _Atomic int64_t peak_bytes;
    _Atomic int64_t image_bytes; /* peak virtual size */
    _Atomic int64_t user_cpu_us, system_cpu_us;
    _Atomic int64_t lease_bytes; /* 0 if it has none */
    _Atomic bool is_held;        /* for want of memory */
    Timeline timeline;           /* a reader may meet a mix of two, so it is only for showing */
} LiveUsage;

/* Where a job is held, in MiB. */
typedef struct {
    int64_t lease_mib; /* 0 for a job that has all of the slot's Memory */
    int64_t room_mib;  /* how far past its limit it runs on while it asks for more */
} Allowance;

/* All of it is borrowed until the run ends or the terms are replaced. */
typedef struct {
    const Rules *rules;
    Ad *job;                    /* the supervisor writes usage into both ads */
    Ad *slot;                   /* NULL for a job with no limit and no startd policy */
    bool may_grow;              /* over its memory, ask for more rather than stop */
    bool is_suspended;          /* by its owner, so no CONTINUE rule lets it go on */
    int64_t ceiling_mib;        /* the most that it may ever have, if that is above its limit */
    const Allowance *allowance; /* may be NULL */
} GuardTerms;

typedef struct {
    int64_t used_mib, lease_mib;
    bool is_near, is_held; /* at its lease */
} LeaseStanding;

typedef enum {
    GUARD_WOKEN,        /* one of the caller's descriptors is ready, or its time is up */
    GUARD_PEAK_MOVED,   /* at most once a second, and when a job that may grow nears its limit */
    GUARD_SUSPENDED,    /* by the startd's SUSPEND */
    GUARD_RESUMED,      /* by its CONTINUE */
    GUARD_NOTICE,       /* once a run for each rule; or a remark */
    GUARD_WANTS_MEMORY, /* out of room it is held, until supervisor_update, _refuse or a stop */
    GUARD_LEASE_NEWS,   /* it nears its lease or is held there, or its use has changed */
    GUARD_ENDED,        /* no process of the job is left */
} GuardEventKind;

/* What it points to is valid until the next call of supervisor_next or supervisor_start. */
typedef struct {
    GuardEventKind kind;
    const Notice *notice;   /* NOTICE */
    const Verdict *verdict; /* WANTS_MEMORY; on ENDED, NULL unless a rule ended the run */
    LeaseStanding standing; /* LEASE_NEWS */
    bool ordered;           /* ENDED: supervisor_stop or supervisor_kill came first */
    int wait_status;        /* ENDED: of the first process */
} GuardEvent;

/* `live`, if not NULL, is rewritten after each reading, and may be in shared memory. */
Supervisor *supervisor_new(MeterChoice meter, LiveUsage *live, Error *err);

/* Kills a job that is still running. */
void supervisor_free(Supervisor *supervisor);

const MeterNote *supervisor_meter(const Supervisor *supervisor);

/* Of the job's first process, until that has ended; else 0. */
pid_t supervisor_first_pid(const Supervisor *supervisor);

/* Replaces the sentinel, so that the job is this process's oldest child. Only just after a start.
 */
void supervisor_renew_sentinel(Supervisor *supervisor);

/* For sweep_marked, in case this process and its sentinel are killed together. */
GuardMark supervisor_mark(const Supervisor *supervisor);

/* Returns once the program is executing. Otherwise `err->code` is the errno, and no run began. */
LaunchResult supervisor_start(Supervisor *supervisor, const Launch *launch, const GuardTerms *terms,
                              Error *err);

enum { SUPERVISOR_MAX_FDS = 8 };

/*
 * Watches the job until there is something to tell. `fds` are as for poll, and `revents` is set
 * whatever the event. A negative `timeout_ms` is none. Only for a run that has not yet ENDED.
 */
GuardEvent supervisor_next(Supervisor *supervisor, struct pollfd *fds, size_t fd_count,
                           int timeout_ms);

/* These two tell of the present run, or of the last one. */

Usage supervisor_usage(const Supervisor *supervisor);

/* Appends the value of MemoryTimeline, unquoted: "STEP_MS:MiB,MiB,...", the peak of each step. */
void supervisor_timeline(const Supervisor *supervisor, Buf *out);

/* After a reconfig, an edit or a raised slot. A job that wants memory is judged afresh. */
void supervisor_update(Supervisor *supervisor, const GuardTerms *terms);

/* After a change to the terms' allowance. */
void supervisor_heed_allowance(Supervisor *supervisor);

/* Takes a reading out of turn, and gives the bytes in use. */
int64_t supervisor_read_now(Supervisor *supervisor);

LeaseStanding supervisor_standing(const Supervisor *supervisor);

/* Answers WANTS_MEMORY: the verdict stands, and ends the run. */
void supervisor_refuse(Supervisor *supervisor);

/* Sends `signal` (0 for the job's KillSig) to the first process; kills all after the vacate time.
 */
void supervisor_stop(Supervisor *supervisor, int signal);

void supervisor_kill(Supervisor *supervisor);

/* Passes a signal on to the first process. */
void supervisor_signal(Supervisor *supervisor, int signal);
