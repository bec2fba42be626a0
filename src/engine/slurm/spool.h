/*
 * The shared folder through which the service and its Slurm tasks talk. Nodes never connect back.
 *
 *     slurm/settings           for every guard; tasks look at it again now and then
 *     slurm/batches/B/orders   runs 0, 1, 2... of the batch B, which never change
 *     slurm/batches/B/I.claim  who has run I
 *     slurm/batches/B/I.word   the service's latest amendment to it: a newer order, or a stop
 *     slurm/results/B.I.N      the reports of that run so far; N is a count, or "end"
 *     slurm/workers/B.I/N/     a batch of the backlog of the worker that is run I of B
 *
 * Task I of the batch's array is there for run I, and a task that finishes early takes other runs,
 * from the far end. A claim is a symbolic link, which can be made only once, on NFS too. So no run
 * starts twice, whatever is submitted twice or requeued.
 */
#pragma once

#include "engine/codec.h"

#define SPOOL_FOLDER "slurm"
#define SETTINGS_FILE "settings"
#define BATCHES_FOLDER "batches"
#define RESULTS_FOLDER "results"
#define WORKERS_FOLDER "workers"
#define ORDERS_FILE "orders"
#define LAST_RESULT "end"
#define TASK_LOG_FILE "tasks.log" /* what guards and Slurm itself print; never a job */

enum { SPOOL_FILE_LIMIT_BYTES = 256 << 20 };

/* As in Slurm's "1234_5". */
typedef struct {
    int64_t array; /* 0 is no task: the service's own claim, which withdraws a run */
    int64_t index;
} TaskId;

ShortText task_id_text(TaskId task);

typedef struct {
    const char *home, *batch;
    int64_t index;
} SpooledRun;

const char *spool_path(Arena *arena, const char *home, const char *name);
const char *spool_batch_path(Arena *arena, const char *home, const char *batch, const char *name);
const char *spool_result_path(Arena *arena, SpooledRun run, const char *suffix);

typedef struct {
    int64_t count;
    int64_t pack_ms; /* a task younger than this may take another run */
    Str shape;       /* see shape.h */
} BatchHead;

/* A backlog's name is its worker's, a slash and a number. */
static inline bool batch_name_is_backlog(const char *batch)
{
    return strchr(batch, '/');
}

/* Makes the batch (durably, if it is for sbatch) from orders as order_put gives them. */
bool spool_write_batch(const char *home, const char *batch, const BatchHead *head,
                       const Str *orders, Error *err);

void spool_remove_batch(const char *home, const char *batch);

/* False, with errno set, once its removal has begun. */
bool spool_has_batch(const char *home, const char *batch);

/* All of its orders, in `arena`. */
bool spool_read_orders(Arena *arena, const char *home, const char *batch, StrVec *orders,
                       Error *err);

/* What these two give lives in `arena`. Neither reads more of the file than it needs. */
bool spool_read_head(Arena *arena, const char *home, const char *batch, BatchHead *head,
                     Error *err);
bool spool_read_order(Arena *arena, SpooledRun run, Str *order, Error *err);

typedef enum { CLAIM_WON, CLAIM_LOST, CLAIM_FAILED } ClaimOutcome;

ClaimOutcome spool_claim(SpooledRun run, TaskId claimant, Error *err);

/* False if nobody is known to have the run. `job_id` is Slurm's plain id for the task, or 0. */
bool spool_read_claim(SpooledRun run, TaskId *holder, int64_t *job_id);

/* Sets the flag of each run that has been claimed. */
void spool_list_claims(const char *home, const char *batch, bool *claimed, int64_t count);

typedef struct {
    Str order;
    bool stops;
    StopManner manner;
} Amendment;

bool spool_write_amendment(SpooledRun run, const Amendment *amendment, Error *err);

/* False if there is none. */
bool spool_read_amendment(Arena *arena, SpooledRun run, Amendment *amendment);

bool spool_read_settings(Arena *arena, const char *home, Str *settings, Error *err);

/* Between looks for a run's amendments, and for new settings. */
int64_t spool_look_pause_ms(int64_t age_ms);

/* For what those looks find. Returns whether `kept` was something else. */
bool keep_if_changed(Buf *kept, Str bytes);

/* The name of the run's page in the live folder. */
const char *spool_live_path(Arena *arena, const char *home, RunId run);

/*
 * Whether Slurm may have caused this ending. Its task then takes no other run, and the service
 * goes by the state in which Slurm says that the task ended.
 */
bool ending_is_in_doubt(const RunReport *ending);
