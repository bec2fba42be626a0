/*
 * The pool's state, for this folder. The store is the truth about jobs: each is loaded, changed and
 * saved again, and none is kept in memory. All that is here can be rebuilt from the store and the
 * engines, which is what happens after a crash, or after the store has failed.
 *
 * What the world sees follows the commit: log events, answers, and orders to stop or change a run.
 * An order to start one may come before, since engines own up to their runs (engine/engine.h), but
 * not before whatever made the job startable is committed.
 */
#pragma once

#include "base/map.h"
#include "engine/engine.h"
#include "job/job.h"
#include "pool/pool.h"
#include "store/store.h"

typedef struct Outbox Outbox;
typedef struct Slot Slot;
typedef struct Task Task;

/* Work that may be long, done a slice at a time. It is the first member of a struct on the heap. */
struct Task {
    bool (*step)(Pool *pool, Task *task); /* returns whether there is more to do */
    void (*discard)(Task *task);          /* frees what the struct holds; may be NULL */
};

typedef struct {
    CallerId caller;
    Buf reply;                           /* encoded */
    bool durable;                        /* it must survive a power cut */
    bool committed;                      /* what it reports has been committed */
    int32_t first_cluster, last_cluster; /* it waits for the admission of these; or 0 */
} Answer;

typedef struct {
    CallerId caller;
    int32_t first_cluster, last_cluster;
    int64_t deadline_ms;
} Awaiter;

typedef struct {
    VEC(int32_t) clusters; /* in turn; one may be there twice */
    size_t next;           /* those before it have had their turn */
    bool waits_for_room;   /* on the store's disk */
} AdmissionLine;

struct Pool {
    PoolHost host;
    Settings *settings; /* the service's */
    Store *store;
    Engine *local;
    Engine *slurm; /* NULL unless it is in use */
    Outbox *outbox;
    Arena scratch; /* for the job or the slice in hand */

    Map clusters;                /* of Cluster, by id: a cache */
    VEC(int32_t) dirty_clusters; /* that differ from the store */
    size_t cluster_bytes;        /* roughly, that they take */
    AdmissionLine admitting;     /* clusters with pending jobs that may come in now */
    Map shapes;                  /* of Shape, by its text */
    Map slots;                   /* of Slot, by JobId */
    Amounts claimed;             /* by the slots on this machine */
    VEC(JobId) orders_due;       /* slots whose engine must hear of a change, after the commit */
    VEC(JobId) departed;         /* jobs whose saved files go after the commit */
    Map models;                  /* of automatically sized programs: a cache */

    VEC(Task *) tasks;
    VEC(Answer) answers;
    VEC(Awaiter) awaiters;

    bool commit_due;   /* it cannot wait for the timer */
    bool schedule_due; /* something may start that could not before */
    bool memory_due;   /* something has changed for jobs that wait for memory, or borrow it */
    bool rooms_due;    /* what guards know of the unclaimed memory may be out of date */
    bool draining;     /* it is being turned off */
    int full_sweeps;   /* in progress: until they end, what the store says of a job may be stale */
    int64_t next_sweep_ms;
    int64_t next_start_ms; /* after trouble with the machine, starts wait a while */
    int64_t wanted_mib;    /* by the jobs that wait for memory */
    int64_t memory_checked_ms, memory_spare_mib; /* of the machine itself */
    Timer commit_timer, await_timer, memory_timer;
};

/* The pool as its jobs see it, now. */
Site pool_site(Pool *pool);

void pool_log(Pool *pool, const char *format, ...) PRINTF_LIKE(2);

/* The pool takes the task, and frees it when it is done. */
void pool_add_task(Pool *pool, Task *task);
