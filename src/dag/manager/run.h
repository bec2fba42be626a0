/* What the parts of the manager share. */
#pragma once

#include "client/client.h"
#include "dag/progress/nodes_log.h"
#include "store/reader.h"
#include "submit/file.h"

/* In the manager's ad from its first moment on. */
#define ATTR_DAG_BUSY "PlimsollDagBusy"

typedef struct {
    const Node *node;
    ScriptKind kind;
    pid_t pid;         /* 0 while it is deferred */
    int64_t resume_ms; /* and until when */
} ScriptRun;

typedef struct Jobstate Jobstate;

/* When a file that is written again and again last was. */
typedef struct {
    int64_t changes; /* of the progress then, plus 1; so 0 is never */
    int64_t steady_ms;
} LastWritten;

typedef struct {
    Arena arena;
    const DagOptions *options;
    int32_t id;
    const char *home;
    const char *program; /* where this job found it; an upgrade puts the next version there */
    const Ad *own_job;
    const char *batch_name, *batch_id;
    SubmitVariables handed_down, imposed; /* for each node's submit file */
    const Config *config;
    const SubmitKnobs *knobs;
    Dag dag;
    DagSettings settings;
    DagProgress progress;
    NodesLog nodes_log;
    Client *client;
    StoreReader *store;

    VEC(ScriptRun) scripts;
    int64_t running_scripts[SCRIPT_KINDS];
    int32_t next_cluster, reserved_end; /* ids that the pool has set aside */
    size_t submit_singly; /* how many more nodes go one to a commit, after a batch was refused */

    int64_t submit_at_ms; /* not before, by DAGMAN_SUBMIT_DELAY */

    int64_t started_ms;
    int rescue_used;
    LastWritten status_written, dot_written;
    int dot_number;
    Jobstate *jobstate; /* or NULL */

    const char *run_log_path;
    int run_log_fd;
    Buf run_log;
    Buf *failures;
    Map warnings; /* those already in the run log */
} DagRun;

/* run_log.c: FILE.dagman.out, and the counts in the manager's ad. */

/* It fails if another manager has the file open. */
bool run_log_open(DagRun *run, Error *err);

void run_log_add(DagRun *run, const char *format, ...) PRINTF_LIKE(2);

/* The same, unless it has been said before. */
void run_log_warn(DagRun *run, const char *line);

/* Also keeps it for the manager's standard error. */
void run_log_add_failure(DagRun *run, const Node *node, const Error *cause);
void run_log_add_summary(DagRun *run);
void run_log_flush(DagRun *run);

/* Appends the DAG_* attributes as stored lines. */
void counts_format(Buf *out, const DagProgress *progress);

/* The same for the file of a report, which is no reason to give up the work. */
void run_log_warn_of(DagRun *run, const Error *trouble);

/* Why a node has failed, in DAGMan's words. */
const char *failure_text(Arena *arena, const DagProgress *progress, const Node *node);

/* reports.c: the node status file, the DOT file, save files and the metrics. */

typedef enum { REPORT_IF_DUE, REPORT_INTERRUPTED, REPORT_LAST } ReportOccasion;

void reports_write(DagRun *run, ReportOccasion occasion);
void reports_write_save_point(DagRun *run, const Node *node);

/* metrics.c */
void metrics_format(Buf *out, const DagRun *run, int exit_code);

/* jobstate.c: the JOBSTATE_LOG. With none, each does nothing. */

/* Before the nodes log is replayed, of which it then adds only what the file lacks. */
void jobstate_open(DagRun *run, bool recovering);
void jobstate_recovered(DagRun *run);
void jobstate_script_started(DagRun *run, const Node *node, ScriptKind kind);
void jobstate_finished(DagRun *run, int exit_code);
void jobstate_flush(DagRun *run);
void jobstate_close(DagRun *run);

/* heritage.c */

/* Works out from `run->own_job` what every node gets from its manager. */
void heritage_settle(DagRun *run);

/* scripts.c */

/* It fails only for trouble that may pass, and the script is then still due. */
bool scripts_start_due(DagRun *run, bool is_halted, Error *err);
void scripts_start_hold(DagRun *run, const Node *node);

/* Once the manager is `interrupted`, a script may have failed for that, and is left to run again.
 */
void scripts_reap(DagRun *run, bool interrupted);
void scripts_kill(DagRun *run);

/* The time until a deferred script is due, or `otherwise_ms` if that is sooner. */
int64_t scripts_wait_ms(const DagRun *run, int64_t otherwise_ms);

/* jobs.c */

/* Whether a node is ready and the limits let it be submitted. */
bool jobs_are_due(const DagRun *run);

/* Submits some of those, in one commit. After a failure only the store knows what became of them.
 */
bool jobs_submit(DagRun *run, Error *err);

/* Removes a cluster of the DAG, or with 0 all the jobs of that manager. */
bool jobs_remove(DagRun *run, int32_t manager, int32_t cluster, const char *reason, Error *err);

/* recovery.c */

/* Opens the client and the store, anew if they were open. */
bool recovery_connect(DagRun *run, Error *err);

/* Sets `run->program` and `own_job`, and tells whether an earlier process of this job got as far as
 * the nodes. */
bool recovery_read_own_job(DagRun *run, bool *has_begun, Error *err);

bool recovery_is_removed(DagRun *run, bool *is_removed, Error *err);

/* Records the clusters that this manager submitted and the log does not have. */
bool recovery_find_jobs(DagRun *run, int32_t manager, bool *has_any, Error *err);

/* Asks the store about each queued node, in case the log has missed its ends or its withdrawal. */
bool recovery_reconcile(DagRun *run, Error *err);

/* Whether an error with this code is worth waiting out. */
bool trouble_may_pass(int code);
