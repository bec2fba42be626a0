#include "base/escape.h"
#include "classad/lines.h"
#include "dag/run.h"
#include "sys/clock.h"
#include "sys/fd.h"

enum { MOST_WARNINGS = 100, FAILURES_MAX_BYTES = 8 << 10 };

void diary_add(DagRun *run, const char *format, ...)
{
    AUTO_BUF Buf line = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&line, format, arguments);
    va_end(arguments);

    struct tm now = {0};
    localtime_r(&(time_t){clock_epoch_s()}, &now);
    buf_printf(&run->diary, "%02d/%02d/%02d %02d:%02d:%02d ", now.tm_mon + 1, now.tm_mday,
               now.tm_year % 100, now.tm_hour, now.tm_min, now.tm_sec);
    escape_printable(&run->diary, buf_str(&line));
    buf_add_char(&run->diary, '\n');
}

void diary_warn(DagRun *run, const char *line)
{
    if (run->warnings.count >= MOST_WARNINGS || map_get(&run->warnings, str_from(line)))
        return;
    map_put(&run->warnings, arena_str(&run->arena, str_from(line)), run);
    diary_add(run, "%s", line);
}

void diary_add_failure(DagRun *run, const Node *node, const Error *cause)
{
    AUTO_BUF Buf line = {0};
    buf_add(&line, STR("Node "));
    escape_printable(&line, node->name);
    buf_add(&line, STR(": "));
    error_format(&line, cause);
    diary_add(run, "%s", buf_cstr(&line));
    if (run->failures->len < FAILURES_MAX_BYTES)
        buf_printf(run->failures, "%s\n", buf_cstr(&line));
}

static void add_failed_node(DagRun *run, const Node *node)
{
    const NodeState *state = &run->course.nodes[node->id];
    bool by_pre = state->pre_value != 0 && state->cluster < 0 && state->job_value == 0 &&
                  node->scripts[SCRIPT_PRE];
    AUTO_ARENA Arena arena = {0};
    const char *culprit = by_pre                       ? "its PRE script"
                          : node->scripts[SCRIPT_POST] ? "its POST script"
                          : state->cluster > 0
                              ? arena_printf(&arena, "its job, %d,", state->cluster)
                              : "its job";
    Error cause;
    if (state->value == RETURN_NOT_SUBMITTED)
        return;
    if (state->value == RETURN_REMOVED)
        (void)fail(&cause, "%s was removed", culprit);
    else
        (void)fail(&cause, "%s %s %d", culprit,
                   state->value < 0 ? "was killed by signal" : "exited with", abs(state->value));
    diary_add_failure(run, node, &cause);
}

/* The table is DAGMan's, since programs read it. */
void diary_add_summary(DagRun *run)
{
    static const char *const status_names[] = {"OK", "ERROR", "NODE_FAILED", "ABORT", "RM"};
    static const Stage columns[] = {STAGE_DONE,  STAGE_PRE,     STAGE_QUEUED, STAGE_POST,
                                    STAGE_READY, STAGE_WAITING, STAGE_FAILED, STAGE_FUTILE};
    const Course *course = &run->course;
    VEC_EACH(node, &run->dag.nodes) {
        if (node_counts(*node) && course->nodes[(*node)->id].stage == STAGE_FAILED)
            add_failed_node(run, *node);
    }
    AUTO_BUF Buf row = {0};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        buf_printf(&row, "%*lld", i ? 9 : 5, (long long)course->node_counts[columns[i]]);
    diary_add(run, "DAG status: %d (DAG_STATUS_%s)", course->status, status_names[course->status]);
    diary_add(run, "Of %lld nodes total:", (long long)course->total);
    diary_add(run, " Done      Pre   Queued     Post    Ready Un-Ready   Failed   Futile");
    diary_add(run, "  ===      ===      ===      ===      ===      ===      ===      ===");
    diary_add(run, "%s", buf_cstr(&row));
}

/* A diary that cannot be written is no reason to give up the work. */
void diary_flush(DagRun *run)
{
    (void)fd_write_all(run->diary_fd, buf_str(&run->diary));
    buf_clear(&run->diary);
}

void diary_format_counts(Buf *out, const Course *course)
{
    const int64_t *nodes = course->node_counts, *procs = course->proc_counts;
    const struct {
        const char *name;
        int64_t count;
    } counts[] = {
        {"DAG_Status", course->status},
        {"DAG_NodesTotal", course->total},
        {"DAG_NodesUnready", nodes[STAGE_WAITING]},
        {"DAG_NodesPrerun", nodes[STAGE_PRE]},
        {"DAG_NodesReady", nodes[STAGE_READY]},
        {"DAG_NodesQueued", nodes[STAGE_QUEUED]},
        {"DAG_NodesPostrun", nodes[STAGE_POST]},
        {"DAG_NodesDone", nodes[STAGE_DONE]},
        {"DAG_NodesFailed", nodes[STAGE_FAILED]},
        {"DAG_NodesFutile", nodes[STAGE_FUTILE]},
        {"DAG_JobsSubmitted", course->jobs_submitted},
        {"DAG_JobsIdle", procs[PROC_IDLE]},
        {"DAG_JobsRunning", procs[PROC_RUNNING]},
        {"DAG_JobsHeld", procs[PROC_HELD]},
        {"DAG_JobsCompleted", course->jobs_completed},
        {"PlimsollDagRetries", course->retries},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        line_store_value(out, counts[i].name, value_int(counts[i].count));
}
