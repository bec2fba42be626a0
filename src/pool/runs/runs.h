/* The runs that the pool has ordered and has not seen end, under any engine. */
#pragma once

#include "engine/slots/slot.h"
#include "pool/queue/entries.h"
#include "pool/runs/programs.h"

typedef struct {
    Slot slot; /* first, so that a lease's owner is this too */
    const EngineKind *kind;
    Program *program; /* NULL for an unslotted job */
    bool is_known;    /* to its engine; in doubt only during recovery */
    bool order_due;
} ActiveRun;

ActiveRun *run_find(const Pool *pool, JobId job);

/* Of one kind of engine. */
size_t runs_count(const Pool *pool, const EngineKind *kind);

/* Orders a run of the job, as the plan has it if it is to be on this machine. The caller saves it.
 */
void run_start(Pool *pool, const Site *site, Job *job, const Applicant *applicant);

/* Takes up a run that an earlier service ordered. NULL if its engine is none that we know. */
ActiveRun *run_adopt(Pool *pool, const Site *site, const Job *job);
void run_forget(Pool *pool, ActiveRun *run);
void runs_free(Pool *pool);

/* Adopts those that the store has, in doubt; and later ends those that no engine owned up to. */
bool runs_find(Pool *pool, Error *err);
void runs_end_lost(Pool *pool);

/* After a change of settings, whose resources may be others. */
void runs_follow_settings(Pool *pool);

/* After an edit: a job that still waits in another scheduler asks for what it now requests. */
void run_follow_requests(ActiveRun *run, const Site *site, Job *job);

/* After the next commit, the run is stopped or updated, whichever its job then calls for. */
void run_order_change(Pool *pool, JobId job);
void runs_send_changes(Pool *pool);
