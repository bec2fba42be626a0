/*
 * How far a DAG has got. It is pure: jobs' events and the manager's own records go in, and out come
 * the nodes whose script or job is due. Both are kept in the nodes log, so a manager recovers by
 * putting that log through the same two functions before it does anything that is due.
 */
#pragma once

#include "dag/options.h"
#include "dag/turns.h"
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
typedef enum { DAG_OK, DAG_ERROR, DAG_NODE_FAILED, DAG_ABORTED, DAG_REMOVED } DagStatus;

/* What $RETURN gives where there is no exit code. A signal is its number, negated. */
enum { RETURN_NOT_SUBMITTED = -1001, RETURN_REMOVED = -1002, RETURN_PRE_FAILED = -1004 };

typedef enum { PROC_UNSEEN, PROC_IDLE, PROC_RUNNING, PROC_HELD, PROC_ENDED, PROC_STATES } ProcState;

typedef struct {
    ProcState state;
    int value;           /* once it has ended */
    int64_t reached_mib; /* its largest request so far; this outlasts a retry */
} Proc;

typedef struct {
    Stage stage;
    uint32_t parents_left;
    int retry;                  /* 0 at the first attempt */
    bool in_line[STAGE_QUEUED]; /* it is in the line of that stage */
    bool gave_up;               /* by UNLESS-EXIT */
    int pre_value;              /* -1 with no PRE script */
    int job_value;              /* of the first job to fail, else 0 */
    int value;                  /* of its last attempt as a whole */
    int32_t cluster;            /* of the latest attempt, or -1 */
    int32_t job_count, jobs_left;
    VEC(Proc) procs;
} NodeState;

typedef enum {
    RECORD_PRE,       /* the script has ended with `value` */
    RECORD_POST,      /* likewise */
    RECORD_SUBMIT,    /* `cluster`, of `value` jobs, is about to be committed */
    RECORD_WITHDRAWN, /* it never was */
    RECORD_ENDED,     /* it has ended with `value`, whatever its events say; 0 is no cluster */
} RecordKind;

typedef struct {
    RecordKind kind;
    const Node *node;
    int32_t cluster;
    int value;
} Record;

typedef struct {
    int64_t queued;
    Turns parked; /* ready, but past the category's limit */
} Throttle;

typedef struct {
    const Dag *dag;
    const DagSettings *settings;
    Arena arena;
    NodeState *nodes;
    Throttle *throttles;
    Map by_cluster; /* the Nodes that are STAGE_QUEUED */
    Turns lines[STAGE_QUEUED];
    int64_t tickets;

    int64_t node_counts[STAGE_COUNT], proc_counts[PROC_STATES];
    int64_t total, jobs_submitted, jobs_completed, retries;
    DagStatus status;
    int abort_code;
    bool stopped, final_begun;

    /* For the manager to act on and clear. */
    bool must_clear;     /* the DAG's jobs and scripts are to be removed */
    VEC(int32_t) doomed; /* clusters in which a job has failed */

    void (*tell)(void *context, const char *line); /* optional */
    void *context;
} Course;

void course_start(Course *course, const Dag *dag, const DagSettings *settings);
void course_free(Course *course);

/* What does not fit a node's stage, such as a repeat, is passed over. */
void course_take_record(Course *course, const Record *record);

/* Returns the node whose job it is about, or NULL. */
const Node *course_take_event(Course *course, const Event *event);

/* Starts nothing more but the FINAL node. */
void course_stop(Course *course, DagStatus status);

/*
 * Takes the next node whose PRE script, job or POST script is due; NULL if there is none. A node
 * that is ready must get its RECORD_SUBMIT or RECORD_ENDED before the next is taken.
 */
const Node *course_next(Course *course, Stage stage);

/* Puts a node that was taken back in its line, if it is still at that stage. */
void course_put_back(Course *course, const Node *node, Stage stage);

bool course_has_due(const Course *course, Stage stage);
bool course_is_over(const Course *course);

/* Whether there is work left for a later run to do. */
bool course_needs_rescue(const Course *course);

int course_exit_code(const Course *course);
