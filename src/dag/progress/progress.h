/*
 * How far a DAG has got. It is pure: jobs' events and the manager's own records go in, and out come
 * the nodes whose script or job is due. Both are kept in the nodes log, so a manager recovers by
 * putting that log through the same two functions before it does anything that is due.
 */
#pragma once

#include "dag/options.h"
#include "dag/progress/node_heap.h"
#include "eventlog/event.h"

typedef enum {
    STAGE_WAITING, /* for its parents; or, once the DAG has been stopped, for nothing */
    STAGE_PRE,     /* these three are due or under way */
    STAGE_READY,
    STAGE_POST,
    STAGE_QUEUED,
    STAGE_DONE,
    STAGE_FAILED,
    STAGE_FUTILE, /* an ancestor has failed */
    STAGE_COUNT,
} Stage;

/* The values of DAG_Status. */
typedef enum {
    DAG_OK,
    DAG_ERROR,
    DAG_NODE_FAILED,
    DAG_ABORTED,
    DAG_REMOVED,
    DAG_HALTED = 6
} DagStatus;

/* What $RETURN gives where there is no exit code. A signal is its number, negated. */
enum { RETURN_NOT_SUBMITTED = -1001, RETURN_REMOVED = -1002, RETURN_PRE_FAILED = -1004 };

typedef enum { PROC_UNSEEN, PROC_IDLE, PROC_RUNNING, PROC_HELD, PROC_ENDED, PROC_STATES } ProcState;

typedef struct {
    ProcState state;
    int value; /* once it has ended */
    int holds;
    bool has_events;
    int64_t reached_mib; /* its largest request so far; this outlasts a retry */
} Proc;

typedef struct {
    Stage stage;
    uint32_t parents_left;
    int retry;                  /* 0 at the first attempt */
    bool in_line[STAGE_QUEUED]; /* it is in the line of that stage */
    Stage cut_at;               /* where a stop of the DAG found it, if it was under way */
    bool gave_up;               /* by UNLESS-EXIT */
    int pre_value;              /* -1 with no PRE script */
    int job_value;              /* `first_failure`, once more jobs have failed than may; else 0 */
    int first_failure;
    int32_t failures;     /* among the jobs of this attempt */
    int value;            /* of its last attempt as a whole */
    int32_t cluster;      /* of the latest attempt, or -1 */
    int32_t last_cluster; /* the highest of any attempt */
    int32_t job_count, jobs_left;
    VEC(Proc) procs;
} NodeState;

typedef enum {
    RECORD_PRE,       /* the script has ended with `value` */
    RECORD_POST,      /* likewise */
    RECORD_SUBMIT,    /* `cluster`, of `value` jobs, is about to be committed */
    RECORD_WITHDRAWN, /* it never was */
    RECORD_ENDED,     /* it has ended with `value`, whatever its events say; 0 is no cluster */
    RECORD_HALTED,    /* the DAG as a whole; its node is any */

    /* These stand in for what a log has lost. */
    RECORD_DONE,
    RECORD_FOUND,     /* `cluster`, of `value` jobs, is retry `detail`; so its ancestors are done */
    RECORD_JOB_ENDED, /* job `detail` of `cluster` has ended with `value` */
} RecordKind;

typedef struct {
    RecordKind kind;
    const Node *node;
    int32_t cluster;
    int value;
    int detail;
} Record;

/*
 * Told of each result as it is taken in, from a running DAG or from its log. A job whose end the
 * store told first is given the events that it must have had, with no time.
 */
typedef struct {
    void (*event)(void *context, const Node *node, const Event *event);
    void (*script_ended)(void *context, const Node *node, ScriptKind kind, int value);
    void (*jobs_ended)(void *context, const Node *node, int value);
    void *context;
} DagObserver;

typedef struct {
    int64_t queued;
    NodeHeap parked; /* ready, but past the category's limit */
} Throttle;

typedef struct {
    const Dag *dag;
    const DagSettings *settings;
    Arena arena;
    NodeState *nodes;
    Throttle *throttles;
    Map by_cluster; /* the Nodes that are STAGE_QUEUED */
    NodeHeap lines[STAGE_QUEUED];
    int64_t tickets;

    int64_t node_counts[STAGE_COUNT], proc_counts[PROC_STATES];
    int64_t total, jobs_submitted, jobs_completed, retries;
    int64_t changes; /* grows whenever a node or a job changes its state */
    DagStatus status;
    int abort_code;
    bool stopped, final_begun;

    /* For the manager to act on and clear. */
    bool must_clear;              /* the DAG's jobs and scripts are to be removed */
    VEC(int32_t) failed_clusters; /* clusters that are to be removed */

    void (*tell)(void *context, const char *line); /* optional */
    void *context;
    const DagObserver *observer; /* optional */
} DagProgress;

void dag_progress_start(DagProgress *progress, const Dag *dag, const DagSettings *settings);
void dag_progress_free(DagProgress *progress);

/* What does not fit a node's stage, such as a repeat, is passed over. */
void dag_progress_take_record(DagProgress *progress, const Record *record);

/* Whether a RECORD_FOUND or a RECORD_JOB_ENDED is news. */
bool dag_progress_lacks(const DagProgress *progress, const Record *record);

/* Returns the node whose job it is about, or NULL. */
const Node *dag_progress_take_event(DagProgress *progress, const Event *event);

/* Starts nothing more but the FINAL node. */
void dag_progress_stop(DagProgress *progress, DagStatus status);

/*
 * Takes the next node whose PRE script, job or POST script is due; NULL if there is none. A node
 * that is ready must get its RECORD_SUBMIT or RECORD_ENDED before the next is taken.
 */
const Node *dag_progress_next(DagProgress *progress, Stage stage);

/* Puts a node that was taken back in its line, if it is still at that stage. */
void dag_progress_put_back(DagProgress *progress, const Node *node, Stage stage);

/* Whether, with no more PRE scripts or jobs started, the DAG can go no further and is not over. */
bool dag_progress_is_drained(const DagProgress *progress);

bool dag_progress_has_due(const DagProgress *progress, Stage stage);
bool dag_progress_is_over(const DagProgress *progress);

/* Whether there is work left for a later run to do. */
bool dag_progress_needs_rescue(const DagProgress *progress);

int dag_progress_exit_code(const DagProgress *progress);
