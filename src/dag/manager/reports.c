/* The files that are written whole, for other programs to read. Their layout is DAGMan's. */
#include "classad/print.h"
#include "dag/manager/run.h"
#include "dag/progress/rescue.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { LEAST_PAUSE_MS = 1000, DOT_HEADER_MAX_BYTES = 1 << 20 };

typedef enum {
    STATUS_NOT_READY,
    STATUS_READY,
    STATUS_PRERUN,
    STATUS_SUBMITTED,
    STATUS_POSTRUN,
    STATUS_DONE,
    STATUS_ERROR,
    STATUS_FUTILE,
} NodeStatus;

static const struct {
    const char *name, *dot_label, *dot_style;
} statuses[] = {
    {"STATUS_NOT_READY", "I", ""},
    {"STATUS_READY", "I", ""},
    {"STATUS_PRERUN", "Pre", " style=dotted"},
    {"STATUS_SUBMITTED", "R", " peripheries=2"},
    {"STATUS_POSTRUN", "Post", " style=dotted"},
    {"STATUS_DONE", "Done", " style=bold"},
    {"STATUS_ERROR", "E", ""},
    {"STATUS_FUTILE", "I", ""},
};

static const NodeStatus of_stage[] = {
    [STAGE_PRE] = STATUS_PRERUN,       [STAGE_READY] = STATUS_READY, [STAGE_POST] = STATUS_POSTRUN,
    [STAGE_QUEUED] = STATUS_SUBMITTED, [STAGE_DONE] = STATUS_DONE,   [STAGE_FAILED] = STATUS_ERROR,
    [STAGE_FUTILE] = STATUS_FUTILE};

/* A node waits again once the DAG has been stopped under it. */
static NodeStatus status_of(const DagProgress *progress, const Node *node)
{
    const NodeState *state = &progress->nodes[node->id];
    if (state->stage != STAGE_WAITING)
        return of_stage[state->stage];
    if (state->cut_at != STAGE_WAITING)
        return STATUS_ERROR;
    bool may_start = !state->parents_left && node->kind != NODE_FINAL && !progress->final_begun;
    return may_start ? STATUS_READY : STATUS_NOT_READY;
}

static const char *details_of(Arena *arena, const DagProgress *progress, const Node *node)
{
    const NodeState *state = &progress->nodes[node->id];
    switch (status_of(progress, node)) {
    case STATUS_SUBMITTED:
        return state->procs.items[0].state == PROC_IDLE || state->procs.items[0].state == PROC_HELD
                   ? "idle"
                   : "not_idle";
    case STATUS_DONE:
        return node->done ? "User defined as DONE" : "";
    case STATUS_ERROR:
        if (state->stage == STAGE_FAILED && node->retries && !state->gave_up)
            return arena_printf(arena, "%s (after %d node retries)",
                                failure_text(arena, progress, node), state->retry);
        return state->stage == STAGE_FAILED
                   ? failure_text(arena, progress, node)
                   : arena_printf(arena, "Was %s", statuses[of_stage[state->cut_at]].name);
    case STATUS_FUTILE:
        return "Had an ancestor node fail";
    default:
        return "";
    }
}

static void add_quoted(Buf *out, const char *before, Str text, const char *after)
{
    buf_add_cstr(out, before);
    value_print(out, value_string(text), SYNTAX_NEW);
    buf_add_cstr(out, after);
}

static const char *date_text(Arena *arena, time_t epoch)
{
    char text[64] = "";
    return arena_cstr(arena, str_trim(str_from(ctime_r(&epoch, text))));
}

static void add_time(Buf *out, const char *name, time_t epoch)
{
    AUTO_ARENA Arena arena = {0};
    buf_printf(out, "  %s = %lld; /* \"%s\" */\n", name, (long long)epoch,
               epoch ? date_text(&arena, epoch) : "none");
}

static void add_dag_status(Buf *out, const DagProgress *progress, ReportOccasion occasion)
{
    const char *note = progress->status == DAG_REMOVED   ? "removed"
                       : progress->status == DAG_ABORTED ? "aborted"
                                                         : "";
    NodeStatus status = STATUS_SUBMITTED;
    if (occasion == REPORT_LAST) {
        status = dag_progress_exit_code(progress) ? STATUS_ERROR : STATUS_DONE;
        note = status == STATUS_DONE ? "success" : *note ? note : "failed";
    }
    buf_printf(out, "  DagStatus = %d; /* \"%s (%s)\" */\n", status, statuses[status].name,
               occasion == REPORT_INTERRUPTED ? "held" : note);
}

static void add_counts(Buf *out, const DagProgress *progress)
{
    static const struct {
        const char *name;
        NodeStatus status;
    } rows[] = {{"Done", STATUS_DONE},     {"Pre", STATUS_PRERUN},  {"Queued", STATUS_SUBMITTED},
                {"Post", STATUS_POSTRUN},  {"Ready", STATUS_READY}, {"Unready", STATUS_NOT_READY},
                {"Futile", STATUS_FUTILE}, {"Failed", STATUS_ERROR}};
    long long counts[COUNT_OF(statuses)] = {0};
    VEC_EACH(node, &progress->dag->nodes)
        counts[status_of(progress, *node)] += node_counts(*node);
    buf_printf(out, "  NodesTotal = %lld;\n", (long long)progress->total);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        buf_printf(out, "  Nodes%s = %lld;\n", rows[i].name, counts[rows[i].status]);
    long long held = progress->proc_counts[PROC_HELD];
    buf_printf(out, "  JobProcsHeld = %lld;\n  JobProcsIdle = %lld; /* includes held */\n", held,
               held + progress->proc_counts[PROC_IDLE]);
}

static void add_node_status(Buf *out, const DagProgress *progress, const Node *node)
{
    AUTO_ARENA Arena arena = {0};
    const NodeState *state = &progress->nodes[node->id];
    NodeStatus status = status_of(progress, node);
    int held = 0, queued = state->stage == STAGE_QUEUED ? state->jobs_left : 0;
    for (int32_t i = 0; queued && i < state->job_count; i++)
        held += state->procs.items[i].state == PROC_HELD;
    add_quoted(out, "[\n  Type = \"NodeStatus\";\n  Node = ", node->name, ";\n");
    buf_printf(out, "  NodeStatus = %d; /* \"%s\" */\n", status, statuses[status].name);
    add_quoted(out, "  StatusDetails = ", str_from(details_of(&arena, progress, node)), ";\n");
    buf_printf(out, "  RetryCount = %d;\n  JobProcsQueued = %d;\n  JobProcsHeld = %d;\n]\n",
               state->retry, queued, held);
}

static void write_file(DagRun *run, const char *path, const Buf *text)
{
    Error err;
    if (!file_replace(path, buf_str(text), 0666, FILE_ATOMIC, &err))
        run_log_warn_of(run, &err);
}

static void write_status(DagRun *run, ReportOccasion occasion)
{
    AUTO_BUF Buf out = {0};
    const StrVec *files = &run->options->files.paths;
    time_t now = clock_epoch_s();
    buf_add(&out, STR("[\n  Type = \"DagStatus\";\n  DagFiles = {\n"));
    VEC_EACH(file, files)
        add_quoted(&out, "    ", *file, file == &VEC_LAST(files) ? "\n  };\n" : ",\n");
    add_time(&out, "Timestamp", now);
    add_dag_status(&out, &run->progress, occasion);
    add_counts(&out, &run->progress);
    buf_add(&out, STR("]\n"));
    VEC_EACH(node, &run->dag.nodes) {
        if (node_counts(*node))
            add_node_status(&out, &run->progress, *node);
    }
    buf_add(&out, STR("[\n  Type = \"StatusEnd\";\n"));
    add_time(&out, "EndTime", now);
    add_time(&out, "NextUpdate",
             occasion == REPORT_LAST ? 0 : now + run->dag.reports.status_every_s);
    buf_add(&out, STR("]\n"));
    write_file(run, run->dag.reports.status_path, &out);
}

/* A join has no name, and is drawn as a point. */
static Str dot_name(Arena *arena, const Node *node)
{
    return node->kind == NODE_JOIN ? str_from(arena_printf(arena, "+%u", node->id)) : node->name;
}

static void add_dot_node(Buf *out, const DagProgress *progress, const Node *node)
{
    AUTO_ARENA Arena arena = {0};
    NodeStatus status = status_of(progress, node);
    add_quoted(out, "    ", dot_name(&arena, node), " [shape=");
    if (node->kind == NODE_JOIN) {
        buf_add(out, STR("point"));
    } else {
        const char *label =
            arena_printf(&arena, "%s (%s)", node->name.ptr, statuses[status].dot_label);
        add_quoted(out, status == STATUS_ERROR ? "box label=" : "ellipse label=", str_from(label),
                   statuses[status].dot_style);
    }
    buf_add(out, STR("];\n"));
    VEC_EACH(id, &node->children) {
        add_quoted(out, "    ", dot_name(&arena, node), " -> ");
        add_quoted(out, "", dot_name(&arena, progress->dag->nodes.items[*id]), ";\n");
    }
}

static void write_dot(DagRun *run)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf out = {0};
    const DagReports *reports = &run->dag.reports;
    Str header = STR("");
    Error err;
    if (reports->dot_header_path &&
        !file_read(&arena, reports->dot_header_path, DOT_HEADER_MAX_BYTES, &header, &err))
        run_log_warn_of(run, &err);
    buf_printf(&out, "digraph DAG {\n    label=\"DAGMan Job status at %s\";\n" STR_FMT "\n",
               date_text(&arena, clock_epoch_s()), STR_ARG(header));
    VEC_EACH(node, &run->dag.nodes)
        add_dot_node(&out, &run->progress, *node);
    buf_add(&out, STR("}\n"));
    const char *path = reports->dot_path;
    while (reports->dot_keeps_earlier && (path == reports->dot_path || access(path, F_OK) == 0))
        path = arena_printf(&arena, "%s.%d", reports->dot_path, run->dot_number++);
    write_file(run, path, &out);
}

/* If so, it is taken as written. */
static bool is_due(LastWritten *last, const DagProgress *progress, int64_t pause_ms, bool always)
{
    LastWritten now = {progress->changes + 1, clock_steady_ms()};
    if (last->changes && (now.steady_ms < last->steady_ms + MAX(pause_ms, LEAST_PAUSE_MS) ||
                          (now.changes == last->changes && !always)))
        return false;
    *last = now;
    return true;
}

void reports_write(DagRun *run, ReportOccasion occasion)
{
    const DagReports *reports = &run->dag.reports;
    bool must = occasion != REPORT_IF_DUE;
    jobstate_flush(run);
    if (reports->status_path &&
        (must || is_due(&run->status_written, &run->progress,
                        reports->status_every_s * (int64_t)1000, reports->status_always)))
        write_status(run, occasion);
    if (reports->dot_path && (reports->dot_updates || !run->dot_written.changes) &&
        (is_due(&run->dot_written, &run->progress, 0, false) || must))
        write_dot(run);
    if (occasion != REPORT_LAST)
        return;
    AUTO_BUF Buf metrics = {0};
    int exit_code = dag_progress_exit_code(&run->progress);
    metrics_format(&metrics, run, exit_code);
    write_file(run, dag_file(&run->arena, run->options, ".metrics"), &metrics);
    jobstate_finished(run, exit_code);
}

void reports_write_save_point(DagRun *run, const Node *node)
{
    if (!node->save_file || run->progress.nodes[node->id].retry)
        return;
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf text = {0};
    Error err;
    const char *path = dag_save_file(&arena, run->options, node->save_file);
    if ((path != node->save_file && !folder_make(path_folder(&arena, path), 0777, &err)) ||
        (rename(path, arena_printf(&arena, "%s.old", path)) != 0 && errno != ENOENT &&
         !fail_errno(&err, "cannot rename %s", path))) {
        run_log_warn_of(run, &err);
        return;
    }
    rescue_format(&text, &run->progress, run->options);
    write_file(run, path, &text);
}
