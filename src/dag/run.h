/* What the parts of the manager share. */
#pragma once

#include "client/client.h"
#include "dag/journal.h"
#include "store/reader.h"
#include "submit/knobs.h"

typedef struct {
    const Node *node;
    ScriptKind kind;
    pid_t pid;         /* 0 while it is deferred */
    int64_t resume_ms; /* and until when */
} ScriptRun;

typedef struct {
    Arena arena;
    const DagOptions *options;
    int32_t id;
    const char *batch_name, *batch_id;
    const Config *config;
    const SubmitKnobs *knobs;
    Dag dag;
    DagSettings settings;
    Course course;
    Journal journal;
    Client *client;
    StoreReader *store;

    VEC(ScriptRun) scripts;
    int64_t running_scripts[SCRIPT_KINDS];
    int32_t next_cluster, reserved_end; /* ids that the pool has set aside */
    size_t submit_singly; /* how many more nodes go one to a commit, after a batch was refused */

    int diary_fd;
    Buf diary;
    Buf *failures;
    Map warnings; /* those already in the diary */
} DagRun;

/* diary.c: FILE.dagman.out, and the counts in the manager's ad. */

void diary_add(DagRun *run, const char *format, ...) PRINTF_LIKE(2);

/* The same, unless it has been said before. */
void diary_warn(DagRun *run, const char *line);

/* Also keeps it for the manager's standard error. */
void diary_add_failure(DagRun *run, const Node *node, const Error *cause);
void diary_add_summary(DagRun *run);
void diary_flush(DagRun *run);

/* Appends the DAG_* attributes as stored lines. */
void diary_format_counts(Buf *out, const Course *course);

/* scripts.c */

void scripts_start_due(DagRun *run);
void scripts_start_hold(DagRun *run, const Node *node);
void scripts_reap(DagRun *run);
void scripts_kill(DagRun *run);

/* The time until a deferred script is due, or `otherwise_ms` if that is sooner. */
int64_t scripts_wait_ms(const DagRun *run, int64_t otherwise_ms);

/* jobs.c */

/* Whether a node is ready and the limits let it be submitted. */
bool jobs_are_due(const DagRun *run);

/* Submits some of those, in one commit. */
bool jobs_submit(DagRun *run, Error *err);

/* Removes a cluster of the DAG, or with 0 all the jobs of that manager. */
bool jobs_remove(DagRun *run, int32_t manager, int32_t cluster, const char *reason, Error *err);

/* Asks the store about each queued node, in case the log has missed its end or its withdrawal. */
bool jobs_reconcile(DagRun *run, Error *err);
