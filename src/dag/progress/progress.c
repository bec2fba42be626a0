#include "dag/progress/stages.h"

enum { EXIT_FAILED = 1, EXIT_REMOVED = 2 };

void progress_tell(const DagProgress *progress, const char *format, ...)
{
    if (!progress->tell)
        return;
    AUTO_BUF Buf line = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&line, format, arguments);
    va_end(arguments);
    progress->tell(progress->context, buf_cstr(&line));
}

void progress_set_stage(DagProgress *progress, const Node *node, Stage stage)
{
    NodeState *state = state_of(progress, node);
    progress->node_counts[state->stage] -= node_counts(node);
    progress->node_counts[stage] += node_counts(node);
    progress->changes++;
    state->stage = stage;
}

void progress_line_up(DagProgress *progress, const Node *node, Stage stage, bool at_front)
{
    NodeState *state = state_of(progress, node);
    progress_set_stage(progress, node, progress->stopped ? STAGE_WAITING : stage);
    if (progress->stopped || state->in_line[stage])
        return;
    state->in_line[stage] = true;
    int64_t ticket = ++progress->tickets;
    node_heap_add(&progress->lines[stage],
                  (HeapEntry){node->kind == NODE_SERVICE ? INT32_MAX : node->priority, node->id,
                              at_front ? -ticket : ticket});
}

static void line_up_job(DagProgress *progress, const Node *node)
{
    DagSetting rule = state_of(progress, node)->retry ? DAG_RETRY_FIRST : DAG_DEPTH_FIRST;
    progress_line_up(progress, node, STAGE_READY, progress->settings->of[rule]);
}

static void begin_attempt(DagProgress *progress, const Node *node)
{
    NodeState *state = state_of(progress, node);
    state->pre_value = state->cluster = -1;
    state->job_value = state->job_count = 0;
    if (node->scripts[SCRIPT_PRE])
        progress_line_up(progress, node, STAGE_PRE, false);
    else
        line_up_job(progress, node);
}

/* Of a node that has failed, only those that depend on it weakly. */
void progress_release_children(DagProgress *progress, const Node *node)
{
    bool has_failed = state_of(progress, node)->stage == STAGE_FAILED;
    VEC_EACH(id, &node->children) {
        const Node *child = progress->dag->nodes.items[*id];
        NodeState *state = state_of(progress, child);
        if ((has_failed && !child->is_weak) || --state->parents_left ||
            state->stage != STAGE_WAITING)
            continue;
        /* A join's children are never joins, so this goes no deeper. */
        if (child->kind == NODE_JOIN)
            progress_release_children(progress, child);
        else
            begin_attempt(progress, child);
    }
}

static void abandon_descendants(DagProgress *progress, const Node *failed_node)
{
    AUTO_VEC NodeIds pending = {0};
    VEC_PUSH(&pending, failed_node->id);
    while (pending.count) {
        const Node *node = progress->dag->nodes.items[pending.items[--pending.count]];
        VEC_EACH(id, &node->children) {
            if (progress->nodes[*id].stage != STAGE_WAITING ||
                (node == failed_node && progress->dag->nodes.items[*id]->is_weak))
                continue;
            progress_set_stage(progress, progress->dag->nodes.items[*id], STAGE_FUTILE);
            VEC_PUSH(&pending, *id);
        }
    }
}

static bool is_settled(const DagProgress *progress)
{
    const int64_t *counts = progress->node_counts;
    return counts[STAGE_PRE] + counts[STAGE_READY] + counts[STAGE_QUEUED] + counts[STAGE_POST] == 0;
}

void progress_begin_final_if_due(DagProgress *progress)
{
    if (!progress->dag->final || progress->final_begun || !is_settled(progress))
        return;
    progress->final_begun = true;
    progress->stopped = false;
    if (state_of(progress, progress->dag->final)->stage == STAGE_WAITING)
        begin_attempt(progress, progress->dag->final);
}

void progress_stop(DagProgress *progress, DagStatus status)
{
    progress->status = status;
    progress->stopped = progress->must_clear = true;
    VEC_EACH(node, &progress->dag->nodes) {
        NodeState *state = state_of(progress, *node);
        if (state->stage <= STAGE_QUEUED && state->stage != STAGE_READY &&
            state->stage != STAGE_WAITING)
            state->cut_at = state->stage;
        if (state->stage < STAGE_QUEUED)
            progress_set_stage(progress, *node, STAGE_WAITING);
    }
}

static bool abort_if_asked(DagProgress *progress, const Node *node, int value)
{
    if (!exit_rule_matches(node->abort_on, value) || progress->stopped || !node->common_vars)
        return false;
    progress_tell(progress, "Node %s returned %d, which aborts the DAG.", node->name.ptr, value);
    progress->abort_code = node->abort_return.is_set ? node->abort_return.code : value;
    progress_stop(progress, DAG_ABORTED);
    return true;
}

static void end_attempt(DagProgress *progress, const Node *node, int value, bool may_retry)
{
    NodeState *state = state_of(progress, node);
    state->value = value;
    if (value == 0) {
        progress_tell(progress, "Node %s is done.", node->name.ptr);
        progress_set_stage(progress, node, STAGE_DONE);
        progress_release_children(progress, node);
        return;
    }
    may_retry = may_retry && !progress->stopped && state->retry < node->retries;
    state->gave_up = may_retry && exit_rule_matches(node->unless_exit, value);
    if (may_retry && !state->gave_up) {
        state->retry++;
        progress->retries++;
        progress_tell(progress, "Node %s returned %d; retry %d of %d follows.", node->name.ptr,
                      value, state->retry, node->retries);
        begin_attempt(progress, node);
        return;
    }
    progress_tell(progress, "Node %s has failed: it returned %d.", node->name.ptr, value);
    progress_set_stage(progress, node, STAGE_FAILED);
    /* As in DAGMan, those of a job that aborts the DAG are left waiting. */
    if (!progress->stopped || state->cluster < 0)
        abandon_descendants(progress, node);
    progress_release_children(progress, node);
    if (progress->status == DAG_OK && node_counts(node))
        progress->status = DAG_NODE_FAILED;
}

void progress_observe_script(const DagProgress *progress, const Node *node, ScriptKind kind,
                             int value)
{
    if (progress->observer)
        progress->observer->script_ended(progress->observer->context, node, kind, value);
}

void progress_take_pre(DagProgress *progress, const Node *node, int value)
{
    NodeState *state = state_of(progress, node);
    state->pre_value = value;
    progress_observe_script(progress, node, SCRIPT_PRE, value);
    if (abort_if_asked(progress, node, value) && value == 0)
        return;
    if (exit_rule_matches(node->pre_skip, value) && value != 0) {
        end_attempt(progress, node, 0, false);
    } else if (value == 0) {
        line_up_job(progress, node);
    } else if (node->scripts[SCRIPT_POST] && progress->settings->of[DAG_ALWAYS_RUN_POST] &&
               !progress->stopped) {
        state->job_value = RETURN_PRE_FAILED;
        progress_line_up(progress, node, STAGE_POST, false);
    } else {
        end_attempt(progress, node, value, true);
    }
}

/* A submit file that is at fault will be so at the next attempt too. */
void progress_end_by_value(DagProgress *progress, const Node *node, int value)
{
    abort_if_asked(progress, node, value);
    end_attempt(progress, node, value, state_of(progress, node)->job_value != RETURN_NOT_SUBMITTED);
}

void dag_progress_stop(DagProgress *progress, DagStatus status)
{
    progress_stop(progress, status);
    progress_begin_final_if_due(progress);
}

const Node *dag_progress_next(DagProgress *progress, Stage stage)
{
    for (HeapEntry entry; node_heap_take(&progress->lines[stage], &entry);) {
        const Node *node = progress->dag->nodes.items[entry.node];
        NodeState *state = state_of(progress, node);
        const Category *category =
            stage == STAGE_READY && state->stage == stage ? node->category : NULL;
        if (category && category->max_jobs >= 0 &&
            progress->throttles[category->index].queued >= category->max_jobs) {
            node_heap_add(&progress->throttles[category->index].parked, entry);
            continue;
        }
        state->in_line[stage] = false;
        if (state->stage == stage)
            return node;
    }
    return NULL;
}

void dag_progress_put_back(DagProgress *progress, const Node *node, Stage stage)
{
    if (state_of(progress, node)->stage == stage)
        progress_line_up(progress, node, stage, false);
}

bool dag_progress_is_drained(const DagProgress *progress)
{
    const int64_t *counts = progress->node_counts;
    return !counts[STAGE_QUEUED] && !counts[STAGE_POST] && !is_settled(progress);
}

bool dag_progress_has_due(const DagProgress *progress, Stage stage)
{
    return progress->lines[stage].count > 0;
}

void dag_progress_start(DagProgress *progress, const Dag *dag, const DagSettings *settings)
{
    *progress = (DagProgress){.dag = dag, .settings = settings};
    progress->nodes = ARENA_ARRAY(&progress->arena, NodeState, dag->nodes.count);
    progress->throttles = ARENA_ARRAY(&progress->arena, Throttle, dag->categories.count);
    VEC_EACH(each, &dag->nodes) {
        const Node *node = *each;
        *state_of(progress, node) = (NodeState){
            .stage = node->done ? STAGE_DONE : STAGE_WAITING,
            .parents_left = (uint32_t)node->parents.count,
            .retry = settings->of[DAG_RESET_RETRIES] ? 0 : node->retries_spent,
        };
        progress->total += node_counts(node);
        progress->node_counts[state_of(progress, node)->stage] += node_counts(node);
    }
    VEC_EACH(each, &dag->nodes) {
        if ((*each)->done)
            progress_release_children(progress, *each);
        else if (!(*each)->parents.count && (*each)->kind != NODE_FINAL)
            begin_attempt(progress, *each);
    }
    progress_begin_final_if_due(progress);
}

void dag_progress_free(DagProgress *progress)
{
    for (size_t i = 0; progress->throttles && i < progress->dag->categories.count; i++)
        VEC_FREE(&progress->throttles[i].parked);
    for (size_t i = 0; i < COUNT_OF(progress->lines); i++)
        VEC_FREE(&progress->lines[i]);
    VEC_FREE(&progress->failed_clusters);
    map_free(&progress->by_cluster);
    arena_free(&progress->arena);
    *progress = (DagProgress){0};
}

bool dag_progress_is_over(const DagProgress *progress)
{
    return is_settled(progress);
}

bool dag_progress_needs_rescue(const DagProgress *progress)
{
    return progress->status != DAG_OK &&
           !(progress->status == DAG_ABORTED && !progress->abort_code);
}

int dag_progress_exit_code(const DagProgress *progress)
{
    const Node *final = progress->dag->final;
    if (final && progress->status != DAG_ERROR)
        return state_of(progress, final)->stage == STAGE_DONE ? 0 : EXIT_FAILED;
    switch (progress->status) {
    case DAG_OK:
        return 0;
    case DAG_ABORTED:
        return progress->abort_code >= 0 ? progress->abort_code : EXIT_FAILED;
    case DAG_REMOVED:
        return EXIT_REMOVED;
    default:
        return EXIT_FAILED;
    }
}
