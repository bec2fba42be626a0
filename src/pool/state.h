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
#include "job/job.h"
#include "place/plan.h"
#include "pool/pool.h"
#include "store/store.h"

typedef struct Outbox Outbox;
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
    int32_t cluster, awaited;
} ClusterWait;

typedef struct {
    VEC(int32_t) clusters;  /* in turn; one may be there twice */
    size_t next;            /* those before it have had their turn */
    bool waits_for_room;    /* on the store's disk */
    VEC(ClusterWait) waits; /* see after.h */
} AdmissionLine;

typedef struct {
    Map by_key;          /* of Program */
    VEC(int64_t) dirty;  /* that differ from the store */
    VEC(int64_t) unused; /* or were, when they came here */
} ProgramCache;

struct Pool {
    PoolHost host;
    Settings *settings; /* the service's */
    Store *store;
    Engine *engines[MAX_ENGINE_KINDS]; /* by the host's kinds; NULL unless it is in use */
    Outbox *outbox;
    Arena scratch; /* for the job or the slice in hand */

    Map clusters;                /* of Cluster, by id: a cache */
    VEC(int32_t) dirty_clusters; /* that differ from the store */
    size_t cluster_bytes;        /* roughly, that they take */
    AdmissionLine admitting;     /* clusters with pending jobs that may come in now */
    Map shapes;                  /* by their text */
    VEC(Shape *) stale_shapes;   /* whose first job must be read again */
    Waiting waiting;             /* the shapes, in order */
    Map runs;                    /* of ActiveRun, by JobId */
    Node node;                   /* this machine, and the leases of the runs on it */
    Plan plan;                   /* the latest */
    ProgramCache programs;
    VEC(JobId) orders_due; /* runs whose engine must hear of a change, after the commit */
    VEC(JobId) departed;   /* jobs whose saved files go after the commit */
    Buf unwanted_spool;    /* paths that go likewise, each with its NUL */
    Map models;            /* of automatically sized programs: a cache */

    VEC(Task *) tasks;
    VEC(Answer) answers;
    VEC(Awaiter) awaiters;

    size_t runs_last_turn;
    bool commit_due;      /* it cannot wait for the timer */
    bool plan_due;        /* something has happened that bears on who starts, grows or waits */
    bool spool_sweep_due; /* see queue/spooled.h */
    bool draining;        /* it is being turned off */
    int full_sweeps; /* in progress: until they end, what the store says of a job may be stale */
    int64_t next_sweep_ms;
    int64_t next_start_ms;   /* after trouble with the machine, starts wait a while */
    int64_t next_measure_ms; /* of the machine's memory */
    Timer commit_timer, await_timer, plan_timer;
};

/* The pool as its jobs see it, now. */
Site pool_site(Pool *pool);

void pool_log(Pool *pool, const char *format, ...) PRINTF_LIKE(2);

/* The pool takes the task, and frees it when it is done. */
void pool_add_task(Pool *pool, Task *task);
