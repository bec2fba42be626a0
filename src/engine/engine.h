/*
 * An engine carries out runs: on this machine under reused guards, or through Slurm. It lives in
 * the service's event loop and never blocks it. Runs outlive the service, and an engine keeps each
 * numbered report on disk until the pool has committed it.
 *
 * The pool may order a run before it has committed that fact. So an engine records a run before
 * the program can start, and at recovery owns up to every run that it has or had.
 */
#pragma once

#include "classad/ad.h"
#include "config/config.h"
#include "guard/meter.h"
#include "job/run.h"
#include "sys/loop.h"

typedef struct Engine Engine;

typedef struct {
    Loop *loop;
    const char *home; /* the pool's folder; each engine keeps to a folder of its own within it */
    void (*report)(void *context, const RunReport *report); /* may call the engine */
    void (*log)(void *context, const char *line);           /* for the service's own log */
    void *context;
} EngineHost;

/* The ads are "Name = expression" lines, in which a later line overrides an earlier one. */
typedef struct {
    RunId run;
    Str job_ad;
    Str slot_ad; /* what the run's slot adds to the machine's ad: Name, Cpus, Memory, Assigned... */
    Str ticket;  /* opaque; it comes back in reports */
    int64_t cpus, memory_mib, gpus; /* the claim */
    bool may_grow;                  /* over its memory, pause and ask rather than stop */
    bool unslotted; /* the scheduler or local universe: no limit and no startd policy */
} RunOrder;

/* An order's slot ad may also have these, in MiB. Only an order to start heeds the lease. */
#define SLOT_MEMORY_CEILING "PlimsollMemoryCeiling" /* the most that the job may ever have */
#define SLOT_MEMORY_ROOM                                                                           \
    "PlimsollMemoryRoom"                  /* how far past its limit it runs on while it asks       \
                                           */
#define SLOT_MEMORY_LEASE "PlimsollLease" /* where it is held, if that is below its limit */

typedef struct {
    int64_t lease_mib; /* 0 leaves it as it is, and it is never lowered unless `is_shrink` */
    int64_t room_mib;
    bool is_shrink; /* as far as the job's use allows; RUN_LEASE confirms it */
} LeaseOrder;

typedef struct {
    int64_t cpus, memory_mib, gpus;
} NodeSize;

typedef enum {
    STOP_GENTLY,  /* the job's kill signal, then its vacate time */
    STOP_REMOVED, /* likewise, with remove_kill_sig */
    STOP_HELD,    /* likewise, with hold_kill_sig */
    STOP_AT_ONCE,
    STOP_NO_MEMORY, /* refuses RUN_WANTS_MEMORY: the rule that fired ends the run */
} StopManner;

/* Folders are made when they are needed, so that a full disk stops only runs. */
Engine *engine_open_local(const EngineHost *host);
Engine *engine_open_slurm(const EngineHost *host);

/* Runs go on; guards with nothing to do exit. `engine` may be NULL. */
void engine_close(Engine *engine);

/* Gives the settings, the policy and the machine's ad to every run, now and later. */
bool engine_configure(Engine *engine, const Config *config, Str machine_ad, Error *err);

/*
 * Called once, after engine_configure. Before it returns it repeats every report that was not
 * committed, then reports RUN_ALIVE for each run that has not ended. A run that it does not
 * mention never began, or was lost with the machine.
 */
bool engine_recover(Engine *engine, Error *err);

/* How the local engine measures memory, once it is configured. NULL for Slurm. */
const MeterNote *engine_meter(const Engine *engine);

/* Whether it will take another order now. The local engine always will. */
bool engine_has_room(const Engine *engine);

/*
 * These three never report from within the call. A run that cannot start ends with a reason, and
 * one that the engine does not have is passed over.
 */
void engine_start(Engine *engine, const RunOrder *order);
void engine_stop(Engine *engine, RunId run, StopManner manner);

/* Replaces a run's ads after an edit or a raised claim. A run that waits for memory goes on. */
void engine_update(Engine *engine, const RunOrder *order);

/* Costs far less than an update. An engine whose runs have no leases passes it over. */
void engine_set_lease(Engine *engine, RunId run, LeaseOrder order);

/* Every report made so far has been committed, and may be forgotten. */
void engine_committed(Engine *engine);

/*
 * Drops the files that were saved between a job's runs. Call it when a job whose ad has
 * SpooledOutputFiles leaves the queue.
 */
void engine_forget_job(const char *home, JobId job);

/* The most of each resource in the job's partition. Until Slurm has said, nothing is too much. */
NodeSize engine_slurm_largest_node(const Engine *engine, const Ad *job);

/* Adds the slot ad of each of the pool's workers, as stored lines. It asks nobody. */
void engine_slurm_workers(Arena *arena, const char *home, StrVec *ads);

/* Asks Slurm for its nodes, and appends a slot ad for each: stored lines, then a blank line. */
bool engine_slurm_nodes(Buf *ads, Error *err);
