/*
 * A worker's state, shared by its parts: backlog.c keeps the runs that wait, jobs.c starts and
 * follows them as plan() says, news.c tells the service, and worker.c sets their pace.
 */
#pragma once

#include "base/map.h"
#include "engine/allocation.h"
#include "engine/slots/slot.h"
#include "engine/slurm/bulletin.h"

typedef struct {
    int64_t key;
    Forecast forecast;
    int users;
} KnownProgram;

/* A run of the backlog. */
typedef struct {
    RunId id;
    int64_t priority;
    int64_t batch, index;
    KnownProgram *program;
    int64_t least_ms; /* of the time that it is known to need */
    Str order;
    char bytes[];
} BacklogRun;

typedef struct {
    Slot slot; /* first, since its lease's owner is this */
    BacklogRun *source;
    Arena arena;
    Job job;
    Buf own_lines; /* what the worker has added to the job's ad, and the pool may not know yet */
    Buf amended;   /* the last order that came as an amendment */
    int32_t sequence;
    int64_t began_ms, look_ms;
    bool is_stopped_by_pool;
    StopManner manner;
    bool is_cut_off;
} WorkerJob;

typedef struct {
    Buf entries;
    DeclinedRuns declined;
    int64_t number;          /* of the last bulletin */
    int64_t due_ms, rest_ms; /* of the next; and until when none may be written */
} WorkerNews;

typedef struct {
    SpooledRun own;
    TaskId task;
    Arena arena;
    const char *folder;        /* in the spool */
    const char *guards_folder; /* on the node */
    Loop *loop;
    Engine *engine;
    Interruption interruption;

    NodeSize size;
    Ad *terms;
    Buf settings;
    Arena settings_arena;
    const Rules *rules;
    Machine machine;
    SizingModel *model; /* it knows nothing: an `auto` job's limit only has to stay ahead of it */

    Node node;
    Waiting waiting;
    Plan plan;
    Map lines;    /* of waiting runs, by what they need */
    Map programs; /* by key */
    Map jobs;     /* by RunId */
    VEC(int64_t) batches_read;
    int64_t backlog_count;
    bool plan_due, has_ended_job;
    int64_t next_start_ms, next_measure_ms;

    int64_t span_ms;   /* for jobs, from its start; INT64_MAX if it has no end */
    int64_t cutoff_ms; /* when that is over */
    bool is_leaving;   /* it starts nothing more */

    WorkerNews news;
} NodeWorker;

#define NEVER INT64_MAX

/* backlog.c */

/* Takes in the batches that are new. Returns whether there were any. */
bool backlog_read(NodeWorker *worker);

SpooledRun backlog_place(Arena *arena, const NodeWorker *worker, const BacklogRun *run);
BacklogRun *backlog_first(const Shape *shape);

/* Takes the first run out of its line, which may be freed. */
void backlog_pop(NodeWorker *worker, Shape *shape);
void backlog_run_free(NodeWorker *worker, BacklogRun *run);

/* Or room would be kept for a run that has gone to another worker. */
void backlog_drop_withdrawn(NodeWorker *worker);
void backlog_free(NodeWorker *worker);

/* jobs.c */

/* Returns when time alone will call for another plan. */
int64_t jobs_plan(NodeWorker *worker);
void jobs_take_report(void *context, const RunReport *report);

/* Returns when the next look is due. */
int64_t jobs_follow_amendments(NodeWorker *worker);

/* For the end of its time, or of its allocation. */
void jobs_stop_all(NodeWorker *worker, bool at_once);

/* news.c */

/* The report is published within `delay_ms`, or as soon after as the pace allows. */
void news_add(NodeWorker *worker, const RunReport *report, int64_t delay_ms);
void news_hasten(NodeWorker *worker, int64_t delay_ms);
bool news_publish(NodeWorker *worker, bool is_last, Error *err);

/* For `status`, and the live figures of `q`. */
void worker_show(const NodeWorker *worker);
void worker_stop_showing(const NodeWorker *worker);
