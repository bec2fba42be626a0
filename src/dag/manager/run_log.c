/* FILE.dagman.out, and the counts in the manager's ad. */
#include "base/escape.h"
#include "classad/lines.h"
#include "dag/manager/run.h"
#include "sys/clock.h"
#include "sys/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

enum { MOST_WARNINGS = 100, FAILURES_MAX_BYTES = 8 << 10, MOST_UNWRITTEN_BYTES = 1 << 20 };

void run_log_add(DagRun *run, const char *format, ...)
{
    AUTO_BUF Buf line = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&line, format, arguments);
    va_end(arguments);

    struct tm now = {0};
    localtime_r(&(time_t){clock_epoch_s()}, &now);
    buf_printf(&run->run_log, "%02d/%02d/%02d %02d:%02d:%02d ", now.tm_mon + 1, now.tm_mday,
               now.tm_year % 100, now.tm_hour, now.tm_min, now.tm_sec);
    escape_printable(&run->run_log, buf_str(&line));
    buf_add_char(&run->run_log, '\n');
}

void run_log_warn(DagRun *run, const char *line)
{
    if (run->warnings.count >= MOST_WARNINGS || map_get(&run->warnings, str_from(line)))
        return;
    map_put(&run->warnings, arena_str(&run->arena, str_from(line)), run);
    run_log_add(run, "%s", line);
}

void run_log_warn_of(DagRun *run, const Error *trouble)
{
    AUTO_BUF Buf line = {0};
    buf_add(&line, STR("Warning: "));
    error_format(&line, trouble);
    if (!map_get(&run->warnings, buf_str(&line)) && run->failures->len < FAILURES_MAX_BYTES)
        buf_printf(run->failures, "%s\n", buf_cstr(&line));
    run_log_warn(run, buf_cstr(&line));
}

void run_log_add_failure(DagRun *run, const Node *node, const Error *cause)
{
    AUTO_BUF Buf line = {0};
    buf_add(&line, STR("Node "));
    escape_printable(&line, node->name);
    buf_add(&line, STR(": "));
    error_format(&line, cause);
    run_log_add(run, "%s", buf_cstr(&line));
    if (run->failures->len < FAILURES_MAX_BYTES)
        buf_printf(run->failures, "%s\n", buf_cstr(&line));
}

static bool has_failed_by_pre(const NodeState *state, const Node *node)
{
    return state->pre_value != 0 && state->cluster < 0 && state->job_value == 0 &&
           node->scripts[SCRIPT_PRE];
}

const char *failure_text(Arena *arena, const DagProgress *progress, const Node *node)
{
    const NodeState *state = &progress->nodes[node->id];
    if (state->value == RETURN_NOT_SUBMITTED)
        return "Job submit failed";
    int proc = 0;
    while (proc + 1 < state->job_count && state->procs.items[proc].value != state->value)
        proc++;
    const char *culprit = has_failed_by_pre(state, node) ? "PRE Script"
                          : node->scripts[SCRIPT_POST]
                              ? "POST script"
                              : arena_printf(arena, "Job proc (%d.%d.0)", state->cluster, proc);
    if (state->value == RETURN_REMOVED)
        return arena_printf(arena,
                            "HTCondor reported ULOG_JOB_ABORTED event for job proc (%d.%d.0)",
                            state->cluster, proc);
    return arena_printf(arena, "%s failed with %s %d", culprit,
                        state->value < 0 ? "signal" : "status", abs(state->value));
}

static void add_failed_node(DagRun *run, const Node *node)
{
    const NodeState *state = &run->progress.nodes[node->id];
    bool by_pre = has_failed_by_pre(state, node);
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
    run_log_add_failure(run, node, &cause);
}

/* The table is DAGMan's, since programs read it. */
void run_log_add_summary(DagRun *run)
{
    static const char *const status_names[] = {"OK", "ERROR", "NODE_FAILED", "ABORT",
                                               "RM", "CYCLE", "HALTED"};
    static const Stage columns[] = {STAGE_DONE,  STAGE_PRE,     STAGE_QUEUED, STAGE_POST,
                                    STAGE_READY, STAGE_WAITING, STAGE_FAILED, STAGE_FUTILE};
    const DagProgress *progress = &run->progress;
    VEC_EACH(node, &run->dag.nodes) {
        if (node_counts(*node) && progress->nodes[(*node)->id].stage == STAGE_FAILED)
            add_failed_node(run, *node);
    }
    AUTO_BUF Buf row = {0};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        buf_printf(&row, "%*lld", i ? 9 : 5, (long long)progress->node_counts[columns[i]]);
    if (progress->status == DAG_OK)
        run_log_add(run, "All jobs Completed!");
    run_log_add(run, "DAG status: %d (DAG_STATUS_%s)", progress->status,
                status_names[progress->status]);
    run_log_add(run, "Of %lld nodes total:", (long long)progress->total);
    run_log_add(run, " Done      Pre   Queued     Post    Ready Un-Ready   Failed   Futile");
    run_log_add(run, "  ===      ===      ===      ===      ===      ===      ===      ===");
    run_log_add(run, "%s", buf_cstr(&row));
}

bool run_log_open(DagRun *run, Error *err)
{
    AUTO_CLOSE int fd = open(run->run_log_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail_errno(err, "cannot write %s", run->run_log_path);

    /* Two that were submitted at one moment would both find no lock file. */
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail(err, "another manager is running this DAG");
    fd_close(&run->run_log_fd);
    run->run_log_fd = fd_take(&fd);
    return true;
}

/* A run log that cannot be written is no reason to give up the work. */
void run_log_flush(DagRun *run)
{
    struct stat file;
    Error next_time;
    Str rest = buf_str(&run->run_log);
    if (!rest.len || run->run_log_fd < 0)
        return;
    if (fd_is_at(run->run_log_fd, run->run_log_path, &file) || run_log_open(run, &next_time))
        (void)fd_write_some(run->run_log_fd, &rest);
    buf_drop_front(&run->run_log,
                   run->run_log.len - (rest.len > MOST_UNWRITTEN_BYTES ? 0 : rest.len));
}

void counts_format(Buf *out, const DagProgress *progress)
{
    const int64_t *nodes = progress->node_counts, *procs = progress->proc_counts;
    const struct {
        const char *name;
        int64_t count;
    } counts[] = {
        {"DAG_Status", progress->status},
        {"DAG_NodesTotal", progress->total},
        {"DAG_NodesUnready", nodes[STAGE_WAITING]},
        {"DAG_NodesPrerun", nodes[STAGE_PRE]},
        {"DAG_NodesReady", nodes[STAGE_READY]},
        {"DAG_NodesQueued", nodes[STAGE_QUEUED]},
        {"DAG_NodesPostrun", nodes[STAGE_POST]},
        {"DAG_NodesDone", nodes[STAGE_DONE]},
        {"DAG_NodesFailed", nodes[STAGE_FAILED]},
        {"DAG_NodesFutile", nodes[STAGE_FUTILE]},
        {"DAG_JobsSubmitted", progress->jobs_submitted},
        {"DAG_JobsIdle", procs[PROC_IDLE]},
        {"DAG_JobsRunning", procs[PROC_RUNNING]},
        {"DAG_JobsHeld", procs[PROC_HELD]},
        {"DAG_JobsCompleted", progress->jobs_completed},
        {"PlimsollDagRetries", progress->retries},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        line_store_value(out, counts[i].name, value_int(counts[i].count));
}
