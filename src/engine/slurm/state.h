/*
 * The Slurm engine's state, shared by its parts: runs.c and batch.c keep runs and their files,
 * results.c reads what tasks report, submission.c calls sbatch and scancel, follow.c follows
 * squeue, fleet/ has the workers, and slurm.c sets their pace. One of Slurm's commands runs at a
 * time, so each sees the last one's work.
 */
#pragma once

#include "base/map.h"
#include "engine/backend.h"
#include "engine/slurm/call.h"
#include "engine/slurm/shape.h"
#include "engine/slurm/spool.h"

typedef struct Batch Batch;
typedef struct FleetWorker FleetWorker;

/* What is known of the task that was submitted for a run. Another task may end up with the run. */
typedef enum {
    TASK_NEEDED,
    TASK_SUBMITTING,
    TASK_UNSURE, /* sbatch may have worked; the next squeue will tell */
    TASK_PENDING,
    TASK_CANCELLING,
    TASK_PAST, /* it has started, or is gone */
} TaskPhase;

typedef enum {
    STAGE_OPEN,
    STAGE_ENDED, /* the pool has been told */
    STAGE_DONE,  /* and has committed it; or the run has moved to another batch */
} RunStage;

typedef struct {
    RunId id;
    RunStage stage;
    Buf order;      /* the latest, as order_put gives it */
    Buf shape;      /* of that order, once its news has been acted on */
    bool is_edited; /* the order is not the one in the batch's file */
    Concessions concessions;
    bool stops;
    StopManner manner;
    bool has_news; /* the order or the stop has changed, and that has yet to be acted on */

    int64_t ordered_ms;
    Batch *batch; /* NULL while it waits for one */
    int64_t index;
    TaskPhase phase;
    int64_t array;      /* Slurm's id for the array of its task, or 0 */
    int64_t pending_ms; /* when its task was last known to be pending, or 0 */
    uint64_t wait_hash; /* of the last RUN_QUEUED */

    TaskId holder;      /* the task that has claimed it; `array` is 0 if none is known */
    int64_t holder_job; /* Slurm's plain id for that task, or 0 */
    int32_t sequence;   /* of the last report passed on */
    Buf doubt;          /* its task's ending, as report_put gives it, until Slurm has had its say */
    int64_t doubt_ms;
    int64_t silent_ms; /* since when its task has been over with no result, or 0 */

    /* Of a job's run that is for a worker. */
    uint64_t kind; /* the hash of that worker's shape; or 0 */
    NodeSize need;
    int64_t priority;
    int64_t needs_ms; /* as a worker that declined it expected */
    bool is_queued;   /* in a backlog, and not known to have started */
    bool is_shed;     /* its order lacks its ads, which are on disk */

    /* Of a worker's own run. */
    bool is_worker;
    FleetWorker *worker; /* while it is open */
} SlurmRun;

typedef VEC(SlurmRun *) SlurmRuns;

struct Batch {
    char *name;
    Buf shape;
    SlurmRuns runs;
    bool is_backlog;
    FleetWorker *worker;      /* whose it is, while that one lasts */
    bool has_news, has_ended; /* one of its runs may have */
    bool may_be_done;
    bool ledger_is_stale;
    bool was_refused;     /* by the last sbatch */
    bool may_have_strays; /* tasks that no run's phase accounts for; they are cancelled by name */
};

/* Why a command of Slurm's is called. */
typedef enum {
    CALL_POLL = QUESTIONS, /* before it, each Question */
    CALL_CANCEL,
    CALL_SUBMIT,
    CALL_KINDS
} CallKind;

typedef struct {
    int64_t due_ms;
    int64_t backoff_ms; /* 0 unless it failed last time */
} Pace;

typedef struct {
    VEC(FleetWorker *) workers;
    SlurmRuns unhanded; /* runs that wait for a worker, by priority */
    int64_t handed;     /* open runs in backlogs */
    int64_t last_backlog;
    size_t turn;
    Concessions concessions;
    int failures;
    int64_t next_order_ms, next_review_ms, next_refill_ms, balanced_ms;
    int64_t surplus_ms; /* since when more have been in Slurm's queue than are wanted; or 0 */
} Fleet;

typedef struct {
    Engine engine;
    char *home;
    SlurmOptions options;
    Arena options_arenas[2]; /* the one in force, and room for the next */
    int options_index;
    bool spool_is_ready; /* it has the program and the present settings */
    char *program;

    SlurmSite site;
    MemoryOption memory_option; /* the first that sbatch has not refused */
    int32_t remarked_cluster;   /* the last whose log was told of variables that are not heeded */
    SlurmLimits limits;
    int64_t submit_limit; /* the most tasks to offer at once; Slurm's refusals lower it */

    Map open_runs; /* by RunId */
    SlurmRuns waiting;
    Fleet fleet;
    VEC(Batch *) batches;
    Map batches_by_name;
    Map results_read; /* names of files, each its own value, that go after the next commit */
    bool awaits_commit;

    Call call;
    CallKind calling;
    Batch *submitting;
    Batch *sweeping;   /* its strays are being cancelled */
    int64_t polled_ms; /* when the last squeue began */
    Timer tick;
    int64_t scanned_ms, scan_pause_ms;
    int64_t last_round_ms; /* when waiting runs were last made into batches */
    Pace paces[CALL_KINDS];
} Slurm;

/* slurm.c */

/* Makes each question, and squeue, due at once. */
void slurm_ask_again(Slurm *slurm);

/* runs.c */

SpooledRun run_place(const Slurm *slurm, const SlurmRun *run);
RunOrder run_order(const SlurmRun *run);
void run_set_order(SlurmRun *run, const RunOrder *order);
void run_enqueue(Slurm *slurm, const RunOrder *order);

void run_note_news(SlurmRun *run);

/* A backlog may be long, so its runs keep only what every report needs. */
void run_shed_order(SlurmRun *run);
bool run_fetch_order(Slurm *slurm, SlurmRun *run);

/* A queued task is replaced if it must now ask for something else. */
void runs_review_shapes(Slurm *slurm);

void run_empty(SlurmRun *run);
void run_free(SlurmRun *run);

/* `ending` is NULL if the caller reports it. */
void run_end(Slurm *slurm, SlurmRun *run, const RunReport *ending);
RunReport run_ending(const SlurmRun *run, RunEnding ending, const char *reason);
void run_hold(Slurm *slurm, SlurmRun *run, const char *reason);

/* Looks for the run's claim if none is known. Returns whether a task has the run. */
bool run_find_holder(Slurm *slurm, SlurmRun *run);

/* Makes sure that no task will ever start it. False if one has, or may have. */
bool run_withdraw(Slurm *slurm, SlurmRun *run);

/* Sends a run that has been withdrawn back to wait for a batch. */
void run_requeue(Slurm *slurm, SlurmRun *run);

NodeSize run_likely_need(const RunOrder *order);
Asking run_asking(const Slurm *slurm, const SlurmRun *run);

/* Asks for less, or in another way, if Slurm's words suggest that. False if nothing is left. */
bool run_concede(Slurm *slurm, SlurmRun *run, Str refusal);

/* Acts on stops and changed orders. */
void runs_act_on_news(Slurm *slurm);

/* Returns whether the news has been dealt with. */
bool run_act_on_news(Slurm *slurm, SlurmRun *run);

/* Frees the waiting runs that have ended, and lets go of those that have a batch. */
void runs_sift_waiting(Slurm *slurm);

/* batch.c */

Batch *batch_find(const Slurm *slurm, Str name);

/* Makes a batch of the first waiting run and others of its shape. */
bool batch_form_next(Slurm *slurm, Error *err);

/* Makes a batch of runs of one shape: an array, or with a `worker` a backlog. */
bool batch_make(Slurm *slurm, const char *name, const SlurmRuns *runs, FleetWorker *worker,
                Error *err);
bool batch_load(Slurm *slurm, const char *name, FleetWorker *worker, Error *err);
bool batches_load(Slurm *slurm, Error *err);

/* Whether all of its runs are over and committed, so that none of its tasks has work to do. */
bool batch_is_done(const Batch *batch);

void batches_note_commit(Slurm *slurm);

/* Removes the batches that are finished with. Returns whether all else is recorded on disk. */
bool batches_settle(Slurm *slurm);
void batches_close(Slurm *slurm);

/* results.c */

typedef struct {
    Slurm *slurm;
    Arena *arena;
    RunReports *recovered; /* NULL outside recovery */
} ResultScan;

void result_pass_on(ResultScan *scan, SlurmRun *run, const RunReport *report);

/* Passes on what tasks have reported, or adds it to `recovered`. False if nothing is new. */
bool results_scan(Slurm *slurm, Arena *arena, RunReports *recovered);

/* Lets go of the files that have been read. They may be removed once all is committed. */
void results_forget(Slurm *slurm, bool removes_files);

/* submission.c */

bool spool_prepare(Slurm *slurm, Error *err);
bool run_needs_cancel(const SlurmRun *run);

/* Each gives the command to run, or NULL if there is nothing to do. */
const char *const *submission_command(Slurm *slurm, Arena *arena);
const char *const *cancellation_command(Slurm *slurm, Arena *arena);

/* Returns false if Slurm should be left alone for a while. */
bool submission_done(Slurm *slurm, const CallResult *result);
void cancellation_done(Slurm *slurm, bool succeeded);

/* follow.c */

/* Brings every run into line with what squeue printed. */
void tasks_follow(Slurm *slurm, Str squeue_output);
void run_report_waiting(Slurm *slurm, SlurmRun *run, Str reason);
