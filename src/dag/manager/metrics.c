/* FILE.metrics, in DAGMan's layout, since some programs read it line by line. */
#include "dag/manager/run.h"
#include "sys/clock.h"

typedef struct {
    int64_t total, failed, succeeded;
} NodeTally;

typedef struct {
    int64_t height, width, edges;
} GraphShape;

static void add_number(Buf *out, const char *prefix, const char *name, int64_t number)
{
    buf_printf(out, "    \"%s%s\":%lld,\n", prefix, name, (long long)number);
}

static void add_seconds(Buf *out, const char *name, int64_t ms)
{
    buf_printf(out, "    \"%s\":%.3f,\n", name, (double)ms / 1000);
}

static void add_tally(Buf *out, const char *name, NodeTally tally)
{
    add_number(out, name, "", tally.total);
    add_number(out, name, "_failed", tally.failed);
    add_number(out, name, "_succeeded", tally.succeeded);
}

/* A node's level is the length of the longest path to it. */
static GraphShape measure_graph(const Dag *dag)
{
    AUTO_ARENA Arena arena = {0};
    size_t count = dag->nodes.count;
    int64_t *levels = ARENA_ARRAY(&arena, int64_t, count);
    int64_t *widths = ARENA_ARRAY(&arena, int64_t, count);
    size_t *parents_seen = ARENA_ARRAY(&arena, size_t, count);
    NodeIds pending = {0};
    GraphShape shape = {0};
    VEC_EACH(node, &dag->nodes) {
        if (!(*node)->parents.count && (*node)->kind != NODE_SERVICE)
            VEC_PUSH_IN(&arena, &pending, (*node)->id);
    }
    while (pending.count) {
        const Node *node = dag->nodes.items[pending.items[--pending.count]];
        bool is_join = node->kind == NODE_JOIN;
        int64_t level = levels[node->id];
        widths[level] += !is_join;
        shape.width = MAX(shape.width, widths[level]);
        shape.height = MAX(shape.height, level + !is_join);
        VEC_EACH(id, &node->children) {
            const Node *child = dag->nodes.items[*id];
            shape.edges += is_join                    ? 0
                           : child->kind == NODE_JOIN ? (int64_t)child->children.count
                                                      : 1;
            levels[*id] = MAX(levels[*id], level + !is_join);
            if (++parents_seen[*id] == child->parents.count)
                VEC_PUSH_IN(&arena, &pending, *id);
        }
    }
    return shape;
}

static void add_nodes(Buf *out, const DagRun *run, bool is_first_version)
{
    const DagProgress *progress = &run->progress;
    NodeTally plain = {0}, subdags = {0}, services = {0};
    VEC_EACH(each, &run->dag.nodes) {
        const Node *node = *each;
        NodeTally *tally = node->kind == NODE_SUBDAG    ? &subdags
                           : node->kind == NODE_SERVICE ? &services
                                                        : &plain;
        tally->total += node->kind != NODE_JOIN;
        tally->failed += progress->nodes[node->id].stage == STAGE_FAILED;
        tally->succeeded +=
            progress->nodes[node->id].stage == STAGE_DONE && node->kind != NODE_JOIN;
    }
    int64_t total = plain.total + subdags.total;
    int64_t ran = plain.failed + plain.succeeded + subdags.failed + subdags.succeeded;
    if (is_first_version) {
        add_tally(out, "jobs", plain);
        add_tally(out, "dag_jobs", subdags);
        add_number(out, "total_jobs", "", total);
        add_number(out, "total_jobs", "_run", ran);
        return;
    }
    buf_printf(out, "    \"has_final_node\":%s,\n", run->dag.final ? "true" : "false");
    add_tally(out, "nodes", plain);
    add_tally(out, "dag_nodes", subdags);
    add_number(out, "provisioner_nodes", "", 0);
    add_tally(out, "service_nodes", services);
    add_number(out, "total_nodes", "", total + services.total);
    add_number(out, "total_nodes", "_run", ran + services.failed + services.succeeded);
    add_number(out, "jobs_", "submitted", progress->jobs_submitted);
    add_number(out, "jobs_", "succeeded", progress->jobs_completed);
    add_number(out, "jobs_", "failed", progress->jobs_submitted - progress->jobs_completed);
}

void metrics_format(Buf *out, const DagRun *run, int exit_code)
{
    bool is_first_version = run->settings.of[DAG_METRICS_VERSION] == 1;
    int64_t now_ms = clock_epoch_ms(), parent = ad_get_int(run->own_job, "DAGManJobId", 0);
    buf_add(out, STR("{\n    \"client\":\"condor_dagman\",\n"
                     "    \"version\":\"" MACRO_LANGUAGE_VERSION "\",\n"
                     "    \"type\":\"metrics\",\n"));
    if (!is_first_version)
        add_number(out, "metrics_version", "", 2);
    add_seconds(out, "start_time", run->started_ms);
    add_seconds(out, "end_time", now_ms);
    add_seconds(out, "duration", now_ms - run->started_ms);
    add_number(out, "exitcode", "", exit_code);
    buf_printf(out, "    \"dagman_id\":\"%d\",\n    \"parent_dagman_id\":\"", run->id);
    if (parent)
        buf_add_int(out, parent);
    buf_add(out, STR("\",\n"));
    add_number(out, "rescue_dag_number", "", run->rescue_used);
    add_nodes(out, run, is_first_version);
    if (run->settings.of[DAG_GRAPH_METRICS]) {
        GraphShape shape = measure_graph(&run->dag);
        add_number(out, "graph_", "height", shape.height);
        add_number(out, "graph_", "width", shape.width);
        add_number(out, "graph_", "num_edges", shape.edges);
        add_number(out, "graph_", "num_vertices", run->progress.total);
    }
    buf_printf(out, "    \"DagStatus\":%d\n}\n", run->progress.status);
}
