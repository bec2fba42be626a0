/* The jobs of a DAG's nodes. Each node is one cluster, and many nodes share one commit. */
#include "base/wire.h"
#include "classad/lines.h"
#include "classad/print.h"
#include "dag/launch.h"
#include "dag/manager/run.h"
#include "dag/node_file.h"
#include "job/ladder.h"
#include "submit/expand.h"
#include "sys/clock.h"
#include "sys/path.h"

enum { BATCH_NODES = 128 };

/* One node's cluster, held back until all of it is known to be sound. */
typedef struct {
    DagRun *run;
    const Node *node;
    Arena arena;
    int32_t cluster, job_count;
    Buf ad;
    Buf deltas; /* as wire strings */
} NodeJobs;

static const NodeState *state_of(const NodeJobs *jobs)
{
    return &jobs->run->progress.nodes[jobs->node->id];
}

static void add_string(Buf *ad, const char *name, const char *text)
{
    line_store_value(ad, name, value_string(str_from(text)));
}

static bool give_cluster(void *context, int32_t *cluster, Error *err __attribute__((unused)))
{
    *cluster = ((NodeJobs *)context)->cluster;
    return true;
}

/* Nodes that share a submit file, or a description, share what `auto` learns of them. */
static const char *sizing_group(NodeJobs *jobs)
{
    const Node *node = jobs->node;
    Error ignored;
    const char *group =
        node->description
            ? arena_printf(&jobs->arena, "%s:%d:%s", jobs->run->nodes_log.path,
                           node->description->place.line, node->description->place.source->name)
            : path_absolute(&jobs->arena, node->file, &ignored);
    return group ? group : node->file;
}

static int64_t node_priority(const NodeJobs *jobs)
{
    int64_t sum = (int64_t)jobs->node->priority +
                  (jobs->run->options->priority ?: jobs->run->settings.of[DAG_DEFAULT_PRIORITY]);
    return MAX(INT32_MIN, MIN(sum, INT32_MAX));
}

/* A later line overrides an earlier one, so the file cannot change these. */
static void take_cluster(void *context, int32_t cluster __attribute__((unused)), Str text)
{
    NodeJobs *jobs = context;
    const DagRun *run = jobs->run;
    const Node *node = jobs->node;
    Buf *ad = &jobs->ad;
    buf_add(ad, text);
    add_string(ad, "JobBatchId", run->batch_id);
    line_store_value(ad, "DAGManJobId", value_int(run->id));
    line_store_value(ad, "DAGManNodeRetry", value_int(state_of(jobs)->retry));
    add_string(ad, "DAGNodeName", node->name.ptr);
    add_string(ad, "DAGParentNodeNames", node_parent_names(&jobs->arena, &run->dag, node).ptr);
    add_string(ad, "DAGManNodesLog", run->nodes_log.path);
    add_string(ad, "PlimsollSizingGroup", sizing_group(jobs));
    if (node->kind == NODE_SERVICE)
        line_store_value(ad, "PlimsollServiceNode", value_bool(true));
}

/* A retry starts from the request that the job had reached, and not from its first. */
static void add_reached_request(Buf *delta, const NodeJobs *jobs, int64_t reached_mib)
{
    AUTO_ARENA Arena arena = {0};
    const Ad *job = ad_load(&arena, buf_str(delta), ad_load(&arena, buf_str(&jobs->ad), NULL));
    if (reached_mib <= job_request_mib(job, clock_epoch_s()))
        return;
    line_store_value(delta, "RequestMemory", value_int(reached_mib));
    line_store_value(delta, "PlimsollLeastRequestMemory", value_int(reached_mib));
}

static void take_job(void *context, Str text)
{
    NodeJobs *jobs = context;
    const NodeState *state = state_of(jobs);
    AUTO_BUF Buf delta = {0};
    size_t proc = (size_t)jobs->job_count++;
    if (proc < state->procs.count && state->procs.items[proc].reached_mib) {
        buf_add(&delta, text);
        add_reached_request(&delta, jobs, state->procs.items[proc].reached_mib);
        text = buf_str(&delta);
    }
    wire_put_str(&jobs->deltas, text);
}

static void take_warning(void *context, Origin origin, const char *text)
{
    AUTO_BUF Buf line = {0};
    origin_format(&line, origin);
    buf_printf(&line, ": warning: %s", text);
    run_log_warn(((NodeJobs *)context)->run, buf_cstr(&line));
}

/* A sub-DAG's job is a manager of its own. */
static const char *prepare_subdag(NodeJobs *jobs, Error *err)
{
    const DagRun *run = jobs->run;
    DagOptions options = {
        .files = {.use_dag_dir = run->options->files.use_dag_dir},
        .flagged = run->options->flagged,
        .run_log_folder = run->options->run_log_folder,
        .batch_name = run->batch_name,
        .batch_id = run->batch_id,
        .priority = (int)node_priority(jobs),
        .force =
            run->options->force && !state_of(jobs)->retry, /* a retry goes on from its rescue */
        .program = run->program,
        .update = true,
        .import_env = true,
    };
    /* Limits are not inherited. */
    options.is_flagged[DAG_ALWAYS_RUN_POST] = run->options->is_flagged[DAG_ALWAYS_RUN_POST];
    options.is_flagged[DAG_AUTO_RESCUE] = run->options->is_flagged[DAG_AUTO_RESCUE];
    options.is_flagged[DAG_DIRECT_SUBMIT] = run->options->is_flagged[DAG_DIRECT_SUBMIT];
    if (run->settings.of[DAG_NO_NOTIFICATION])
        dag_options_flag(&options, DAG_NO_NOTIFICATION, true);
    VEC_PUSH_IN(&jobs->arena, &options.files.paths, str_from(jobs->node->file));
    if (!run->settings.of[DAG_PREPARE_SUBDAGS])
        return dag_file(&jobs->arena, &options, ".condor.sub");
    Launch launch;
    return dag_prepare(&launch, &jobs->arena, &options, run->config, run->store, err)
               ? launch.submit_file
               : NULL;
}

static bool expand_node(void *context, Error *err)
{
    NodeJobs *jobs = context;
    const DagRun *run = jobs->run;
    NodeContext node_context = {
        .config = run->config,
        .knobs = run->knobs,
        .allow_commands = true,
        .append_vars = run->settings.of[DAG_APPEND_VARS],
        .reads_every_queue = !run->settings.of[DAG_DIRECT_SUBMIT],
        .imposed = run->imposed,
        .manager = run->id,
        .retry = state_of(jobs)->retry,
        .dag_status = (int)run->progress.status,
        .failed_count = run->progress.node_counts[STAGE_FAILED],
    };
    VEC_EACH(variable, &run->handed_down)
        VEC_PUSH_IN(&jobs->arena, &node_context.handed_down, *variable);
    if (node_priority(jobs))
        VEC_PUSH_IN(&jobs->arena, &node_context.handed_down,
                    (SubmitVariable){STR("priority"),
                                     str_from(arena_printf(&jobs->arena, "%lld",
                                                           (long long)node_priority(jobs)))});
    const char *path =
        jobs->node->kind == NODE_SUBDAG ? prepare_subdag(jobs, err) : jobs->node->file;
    SubmitFile *file =
        path ? node_file_read(&jobs->arena, &run->dag, jobs->node, path, &node_context, err) : NULL;
    if (file && file->unread_queue.source)
        take_warning(jobs, macro_place_origin(file->unread_queue), UNREAD_QUEUE);
    const SubmitSink sink = {give_cluster, take_cluster, take_job, take_warning, jobs};
    return file &&
           submit_expand(file, &(ExpandOptions){.rigour = RIGOUR_REAL, .single_cluster = true},
                         &sink, err) &&
           (jobs->job_count || fail(err, "its submit file makes no jobs")) &&
           (jobs->job_count == 1 || !run->settings.of[DAG_ONE_JOB_EACH] ||
            fail(err, "it has %d jobs, and DAGMAN_PROHIBIT_MULTI_JOBS allows one",
                 jobs->job_count));
}

static void record(DagRun *run, RecordKind kind, const Node *node, int32_t cluster, int value)
{
    nodes_log_record(&run->nodes_log, &run->progress, (Record){kind, node, cluster, value});
}

static void fail_to_submit(DagRun *run, const Node *node, int32_t cluster, Error *cause)
{
    if (node->description && strcmp(cause->file, INLINE_DESCRIPTION) == 0) {
        Origin origin = {node->description->place.source->name,
                         node->description->place.line + cause->line, cause->column};
        cause->file[0] = '\0';
        error_locate(cause, origin);
    }
    error_locate(cause, macro_place_origin(node->place));
    run_log_add_failure(run, node, cause);
    record(run, RECORD_ENDED, node, cluster, RETURN_NOT_SUBMITTED);
}

/* Returns how many jobs it added to the submission; or -1 for trouble that may pass. */
static int32_t add_node(DagRun *run, const Node *node, int32_t cluster, Error *err)
{
    NodeJobs jobs = {.run = run, .node = node, .cluster = cluster};
    bool sound = node_visit(node, expand_node, &jobs, err);
    bool may_pass = !sound && trouble_may_pass(err->code);
    if (sound) {
        run_log_add(run, "Submitting node %s as cluster %d.", node->name.ptr, cluster);
        record(run, RECORD_SUBMIT, node, cluster, jobs.job_count);
        client_add_cluster(run->client, cluster, buf_str(&jobs.ad));
        for (WireReader deltas = {.rest = buf_str(&jobs.deltas)}; deltas.rest.len;)
            client_add_job(run->client, wire_get_str(&deltas));
    } else if (!may_pass) {
        fail_to_submit(run, node, 0, err);
    }
    buf_free(&jobs.ad);
    buf_free(&jobs.deltas);
    arena_free(&jobs.arena);
    return sound ? jobs.job_count : -may_pass;
}

/* How many more nodes the limits let in, with `unlogged` jobs on their way. Held is idle. */
static int64_t room(const DagRun *run, int64_t unlogged)
{
    const DagProgress *progress = &run->progress;
    const int64_t *limits = run->settings.of;
    int64_t left = progress->must_clear ? 0 : run->submit_singly ? 1 : BATCH_NODES;
    if (limits[DAG_SUBMIT_DELAY_S])
        left = MIN(left, clock_steady_ms() >= run->submit_at_ms);
    if (limits[DAG_MAX_JOBS])
        left = MIN(left, limits[DAG_MAX_JOBS] - progress->node_counts[STAGE_QUEUED]);
    if (limits[DAG_MAX_IDLE])
        left = MIN(left, limits[DAG_MAX_IDLE] - unlogged - progress->proc_counts[PROC_IDLE] -
                             progress->proc_counts[PROC_HELD]);
    return left;
}

bool jobs_are_due(const DagRun *run)
{
    return dag_progress_has_due(&run->progress, STAGE_READY) && room(run, 0) > 0;
}

/* The pool refuses a submission as a whole, so the nodes of a batch then go again one by one. */
static bool commit(DagRun *run, const Node *const *nodes, size_t count, Error *err)
{
    if (!nodes_log_flush(&run->nodes_log, err))
        return false;
    bool committed = client_commit(run->client, false, err);
    const Reply *reply = client_reply(run->client);
    AUTO_ARENA Arena arena = {0};
    for (Str notes = reply->text, line; str_next_line(&notes, &line);)
        run_log_warn(run, arena_cstr(&arena, line));
    run->submit_singly -= run->submit_singly > 0;
    if (committed || !reply->error.len || trouble_may_pass(err->code))
        return committed;
    for (size_t i = 0; i < count; i++) {
        int32_t cluster = run->progress.nodes[nodes[i]->id].cluster;
        if (count == 1)
            fail_to_submit(run, nodes[i], cluster, err);
        else
            record(run, RECORD_WITHDRAWN, nodes[i], cluster, 0);
    }
    run->submit_singly += count > 1 ? count : 0;
    return true;
}

static bool reserve_cluster(DagRun *run, int64_t most, Error *err)
{
    if (run->next_cluster < run->reserved_end)
        return true;
    int32_t wanted = (int32_t)MIN(most, MAX(1, run->progress.node_counts[STAGE_READY]));
    if (!client_reserve(run->client, wanted, &run->next_cluster, err))
        return false;
    run->reserved_end = run->next_cluster + wanted;
    return true;
}

bool jobs_submit(DagRun *run, Error *err)
{
    const Node *nodes[BATCH_NODES];
    size_t count = 0;
    int64_t unlogged = 0, allowed = room(run, 0);
    for (const Node *node; allowed-- > 0 && room(run, unlogged) > 0 &&
                           (node = dag_progress_next(&run->progress, STAGE_READY));) {
        if (!node->scripts[SCRIPT_PRE])
            reports_write_save_point(run, node);
        if (node->noop) {
            record(run, RECORD_ENDED, node, 0, 0);
            continue;
        }
        int32_t job_count = reserve_cluster(run, allowed + 1, err)
                                ? add_node(run, node, run->next_cluster++, err)
                                : -1;
        if (job_count < 0) {
            dag_progress_put_back(&run->progress, node, STAGE_READY);
            return false;
        }
        if (job_count)
            nodes[count++] = node;
        run->submit_at_ms = clock_steady_ms() + run->settings.of[DAG_SUBMIT_DELAY_S] * 1000;
        unlogged += MAX(job_count - 1, 0);
    }
    return !count || commit(run, nodes, count, err);
}

bool jobs_remove(DagRun *run, int32_t manager, int32_t cluster, const char *reason, Error *err)
{
    AUTO_BUF Buf constraint = {0};
    buf_printf(&constraint, "DAGManJobId =?= %d && DAGManNodesLog =?= ", manager);
    value_print(&constraint, value_string(str_from(run->nodes_log.path)), SYNTAX_OLD);
    Change change = {.kind = CHANGE_REMOVE,
                     .only = {cluster, ANY_PROC},
                     .constraint = buf_str(&constraint),
                     .reason = str_from(reason)};
    return client_change(run->client, &change, err);
}
