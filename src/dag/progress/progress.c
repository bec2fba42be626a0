#include "dag/progress/progress.h"

#include <math.h>

enum { EXIT_FAILED = 1, EXIT_REMOVED = 2 };

static NodeState *state_of(const DagProgress *progress, const Node *node)
{
    return &progress->nodes[node->id];
}

PRINTF_LIKE(2) static void tell(const DagProgress *progress, const char *format, ...)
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

static void set_stage(DagProgress *progress, const Node *node, Stage stage)
{
    NodeState *state = state_of(progress, node);
    progress->node_counts[state->stage] -= node_counts(node);
    progress->node_counts[stage] += node_counts(node);
    progress->changes++;
    state->stage = stage;
}

static void line_up(DagProgress *progress, const Node *node, Stage stage, bool at_front)
{
    NodeState *state = state_of(progress, node);
    set_stage(progress, node, progress->stopped ? STAGE_WAITING : stage);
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
    line_up(progress, node, STAGE_READY, progress->settings->of[rule]);
}

static void begin_attempt(DagProgress *progress, const Node *node)
{
    NodeState *state = state_of(progress, node);
    state->pre_value = state->cluster = -1;
    state->job_value = state->job_count = 0;
    if (node->scripts[SCRIPT_PRE])
        line_up(progress, node, STAGE_PRE, false);
    else
        line_up_job(progress, node);
}

/* Of a node that has failed, only those that depend on it weakly. */
static void release_children(DagProgress *progress, const Node *node)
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
            release_children(progress, child);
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
            set_stage(progress, progress->dag->nodes.items[*id], STAGE_FUTILE);
            VEC_PUSH(&pending, *id);
        }
    }
}

static bool is_settled(const DagProgress *progress)
{
    const int64_t *counts = progress->node_counts;
    return counts[STAGE_PRE] + counts[STAGE_READY] + counts[STAGE_QUEUED] + counts[STAGE_POST] == 0;
}

static void begin_final_if_due(DagProgress *progress)
{
    if (!progress->dag->final || progress->final_begun || !is_settled(progress))
        return;
    progress->final_begun = true;
    progress->stopped = false;
    if (state_of(progress, progress->dag->final)->stage == STAGE_WAITING)
        begin_attempt(progress, progress->dag->final);
}

static void stop(DagProgress *progress, DagStatus status)
{
    progress->status = status;
    progress->stopped = progress->must_clear = true;
    VEC_EACH(node, &progress->dag->nodes) {
        NodeState *state = state_of(progress, *node);
        if (state->stage <= STAGE_QUEUED && state->stage != STAGE_READY &&
            state->stage != STAGE_WAITING && status != DAG_HALTED)
            state->cut_at = state->stage;
        if (state->stage < STAGE_QUEUED)
            set_stage(progress, *node, STAGE_WAITING);
    }
}

static bool abort_if_asked(DagProgress *progress, const Node *node, int value)
{
    if (!exit_rule_matches(node->abort_on, value) || progress->stopped || !node->common_vars)
        return false;
    tell(progress, "Node %s returned %d, which aborts the DAG.", node->name.ptr, value);
    progress->abort_code = node->abort_return.is_set ? node->abort_return.code : value;
    stop(progress, DAG_ABORTED);
    return true;
}

static void end_attempt(DagProgress *progress, const Node *node, int value, bool may_retry)
{
    NodeState *state = state_of(progress, node);
    state->value = value;
    if (value == 0) {
        tell(progress, "Node %s is done.", node->name.ptr);
        set_stage(progress, node, STAGE_DONE);
        release_children(progress, node);
        return;
    }
    may_retry = may_retry && !progress->stopped && state->retry < node->retries;
    state->gave_up = may_retry && exit_rule_matches(node->unless_exit, value);
    if (may_retry && !state->gave_up) {
        state->retry++;
        progress->retries++;
        tell(progress, "Node %s returned %d; retry %d of %d follows.", node->name.ptr, value,
             state->retry, node->retries);
        begin_attempt(progress, node);
        return;
    }
    tell(progress, "Node %s has failed: it returned %d.", node->name.ptr, value);
    set_stage(progress, node, STAGE_FAILED);
    if (!progress->stopped)
        abandon_descendants(progress, node);
    release_children(progress, node);
    if (progress->status == DAG_OK && node_counts(node))
        progress->status = DAG_NODE_FAILED;
}

static void observe_script(const DagProgress *progress, const Node *node, ScriptKind kind,
                           int value)
{
    if (progress->observer)
        progress->observer->script_ended(progress->observer->context, node, kind, value);
}

static void take_pre(DagProgress *progress, const Node *node, int value)
{
    NodeState *state = state_of(progress, node);
    state->pre_value = value;
    observe_script(progress, node, SCRIPT_PRE, value);
    if (abort_if_asked(progress, node, value) && value == 0)
        return;
    if (exit_rule_matches(node->pre_skip, value) && value != 0) {
        end_attempt(progress, node, 0, false);
    } else if (value == 0) {
        line_up_job(progress, node);
    } else if (node->scripts[SCRIPT_POST] && progress->settings->of[DAG_ALWAYS_RUN_POST] &&
               !progress->stopped) {
        state->job_value = RETURN_PRE_FAILED;
        line_up(progress, node, STAGE_POST, false);
    } else {
        end_attempt(progress, node, value, true);
    }
}

/* A submit file that is at fault will be so at the next attempt too. */
static void end_by_value(DagProgress *progress, const Node *node, int value)
{
    abort_if_asked(progress, node, value);
    end_attempt(progress, node, value, state_of(progress, node)->job_value != RETURN_NOT_SUBMITTED);
}

static void set_proc_state(DagProgress *progress, Proc *proc, ProcState state)
{
    progress->proc_counts[proc->state]--;
    progress->proc_counts[state]++;
    progress->changes++;
    proc->state = state;
}

static void take_submit(DagProgress *progress, const Node *node, int32_t cluster, int32_t job_count)
{
    NodeState *state = state_of(progress, node);
    state->cluster = cluster;
    state->last_cluster = MAX(state->last_cluster, cluster);
    state->job_count = state->jobs_left = job_count;
    state->first_failure = state->failures = 0;
    while (state->procs.count < (size_t)job_count)
        VEC_PUSH_IN(&progress->arena, &state->procs, (Proc){0});
    for (int32_t i = 0; i < job_count; i++)
        state->procs.items[i] = (Proc){.reached_mib = state->procs.items[i].reached_mib};
    set_proc_state(progress, &state->procs.items[0], PROC_IDLE);
    progress->jobs_submitted += job_count;
    set_stage(progress, node, STAGE_QUEUED);
    map_put(&progress->by_cluster, MAP_KEY(state->cluster), state);
    if (node->category)
        progress->throttles[node->category->index].queued++;

    /* If the FINAL node is in the log, then the clearing that came before it is long done. */
    progress->must_clear &= node->kind != NODE_FINAL;
}

static void leave_queue(DagProgress *progress, const Node *node)
{
    NodeState *state = state_of(progress, node);
    Throttle *throttle = node->category ? &progress->throttles[node->category->index] : NULL;
    if (state->stage == STAGE_QUEUED) {
        map_remove(&progress->by_cluster, MAP_KEY(state->cluster));
        for (int32_t i = 0; i < state->job_count; i++)
            set_proc_state(progress, &state->procs.items[i], PROC_ENDED);
        if (throttle)
            throttle->queued--;
    }
    HeapEntry entry;
    if (throttle && node_heap_take(&throttle->parked, &entry))
        node_heap_add(&progress->lines[STAGE_READY], entry);
}

static void end_jobs(DagProgress *progress, const Node *node)
{
    int value = state_of(progress, node)->job_value;
    leave_queue(progress, node);
    if (progress->observer)
        progress->observer->jobs_ended(progress->observer->context, node, value);
    if (progress->stopped && value == RETURN_REMOVED)
        set_stage(progress, node, STAGE_WAITING);
    else if (node->scripts[SCRIPT_POST])
        line_up(progress, node, STAGE_POST, false);
    else
        end_by_value(progress, node, value);
}

static int64_t tolerated_failures(const DagProgress *progress, const Node *node)
{
    const Tolerance *own = &node->tolerance;
    if (progress->stopped)
        return 0;
    if (!own->is_set)
        return progress->settings->of[DAG_TOLERANCE];
    return own->is_percent ? (int64_t)state_of(progress, node)->job_count * own->failures / 100
                           : own->failures;
}

static void take_failure(DagProgress *progress, const Node *node, int value)
{
    NodeState *state = state_of(progress, node);
    state->first_failure = state->first_failure ?: value;
    if (++state->failures <= tolerated_failures(progress, node) || state->job_value)
        return;
    state->job_value = state->first_failure;
    OnFailure others = node->tolerance.others;
    bool removes = others == ON_FAILURE_BY_CONFIG ? progress->settings->of[DAG_REMOVE_ON_FAILURE]
                                                  : others == ON_FAILURE_REMOVE;
    if (removes && state->jobs_left && !progress->stopped)
        VEC_PUSH(&progress->failed_clusters, state->cluster);
}

static void take_hold(DagProgress *progress, const Node *node, const Event *event)
{
    NodeState *state = state_of(progress, node);
    tell(progress, "Node %s is held, as job %s: " STR_FMT, node->name.ptr,
         job_id_text(event->job).text, STR_ARG(event->text));
    if (++state->procs.items[event->job.proc].holds != progress->settings->of[DAG_MAX_JOB_HOLDS])
        return;
    tell(progress, "Node %s is removed: a job of it has been held DAGMAN_MAX_JOB_HOLDS times.",
         node->name.ptr);
    VEC_PUSH(&progress->failed_clusters, state->cluster);
}

static void end_proc(DagProgress *progress, const Node *node, Proc *proc, int value)
{
    NodeState *state = state_of(progress, node);
    set_proc_state(progress, proc, PROC_ENDED);
    proc->value = value;
    progress->jobs_completed += value == 0;
    state->jobs_left--;
    if (value)
        take_failure(progress, node, value);
    if (!state->jobs_left)
        end_jobs(progress, node);
}

static void mark_done(DagProgress *progress, const Node *node)
{
    Stage stage = state_of(progress, node)->stage;
    if (stage == STAGE_DONE || stage == STAGE_FAILED)
        return;
    leave_queue(progress, node);
    set_stage(progress, node, STAGE_DONE);
    release_children(progress, node);
}

static void mark_ancestors_done(DagProgress *progress, const Node *descendant)
{
    AUTO_VEC NodeIds pending = {0};
    VEC_PUSH(&pending, descendant->id);
    while (pending.count) {
        const Node *node = progress->dag->nodes.items[pending.items[--pending.count]];
        if (!state_of(progress, node)->parents_left)
            continue;
        VEC_EACH(id, &node->parents) {
            const Node *parent = progress->dag->nodes.items[*id];
            if (progress->nodes[*id].stage >= STAGE_DONE)
                continue;
            if (parent->kind != NODE_JOIN)
                mark_done(progress, parent);
            VEC_PUSH(&pending, *id);
        }
    }
}

static void take_found(DagProgress *progress, const Record *record)
{
    const Node *node = record->node;
    NodeState *state = state_of(progress, node);
    mark_ancestors_done(progress, node);
    leave_queue(progress, node);
    state->retry = MIN(record->detail, node->retries);
    state->pre_value = node->scripts[SCRIPT_PRE] ? 0 : -1;
    state->job_value = 0;
    progress->final_begun |= node->kind == NODE_FINAL;
    take_submit(progress, node, record->cluster, record->value);
}

static bool is_in_use(const DagProgress *progress, int32_t cluster)
{
    return map_get(&progress->by_cluster, MAP_KEY(cluster)) != NULL;
}

bool dag_progress_lacks(const DagProgress *progress, const Record *record)
{
    const NodeState *state = state_of(progress, record->node);
    if (record->kind == RECORD_FOUND)
        return state->stage < STAGE_DONE && record->cluster > state->last_cluster &&
               !is_in_use(progress, record->cluster);
    return state->stage == STAGE_QUEUED && state->cluster == record->cluster &&
           record->detail < state->job_count &&
           state->procs.items[record->detail].state != PROC_ENDED;
}

/*
 * A manager applies its own records at once, and jobs' events only when it reads them. So in the
 * log, a record may follow the event that stopped the DAG, and still it counts.
 */
static bool fits(const DagProgress *progress, const Record *record, Stage stage)
{
    const NodeState *state = state_of(progress, record->node);
    if (stage == STAGE_QUEUED)
        return state->stage == stage && state->cluster == record->cluster;
    return state->stage == stage || (progress->stopped && state->stage == STAGE_WAITING);
}

void dag_progress_take_record(DagProgress *progress, const Record *record)
{
    const Node *node = record->node;
    NodeState *state = state_of(progress, node);
    if (record->kind == RECORD_PRE && fits(progress, record, STAGE_PRE)) {
        take_pre(progress, node, record->value);
    } else if (record->kind == RECORD_POST && fits(progress, record, STAGE_POST)) {
        observe_script(progress, node, SCRIPT_POST, record->value);
        end_by_value(progress, node, record->value);
    } else if (record->kind == RECORD_SUBMIT && fits(progress, record, STAGE_READY) &&
               !is_in_use(progress, record->cluster)) {
        take_submit(progress, node, record->cluster, record->value);
    } else if (record->kind == RECORD_WITHDRAWN && fits(progress, record, STAGE_QUEUED)) {
        leave_queue(progress, node);
        progress->jobs_submitted -= state->job_count;
        line_up(progress, node, STAGE_READY, false);
    } else if (record->kind == RECORD_ENDED &&
               fits(progress, record, record->cluster ? STAGE_QUEUED : STAGE_READY)) {
        state->job_value = state->job_value ? state->job_value : record->value;
        end_jobs(progress, node);
    } else if (record->kind == RECORD_HALTED && !progress->final_begun) {
        stop(progress, DAG_HALTED);
    } else if (record->kind == RECORD_DONE) {
        mark_done(progress, node);
    } else if (record->kind == RECORD_FOUND && dag_progress_lacks(progress, record)) {
        take_found(progress, record);
    } else if (record->kind == RECORD_JOB_ENDED && dag_progress_lacks(progress, record)) {
        end_proc(progress, node, &state->procs.items[record->detail], record->value);
    }
    begin_final_if_due(progress);
}

static void note_request(Proc *proc, const Event *event)
{
    const EventResource *memory = event_resource(event, "Memory");
    double request = memory ? memory->request : 0;
    if (event->kind == EVENT_ATTRIBUTE_UPDATE && str_is(event->attribute, "RequestMemory"))
        str_to_double(event->new_value, &request);
    if (request > (double)proc->reached_mib && request < (double)TIB)
        proc->reached_mib = (int64_t)ceil(request);
}

const Node *dag_progress_take_event(DagProgress *progress, const Event *event)
{
    NodeState *state = map_get(&progress->by_cluster, MAP_KEY(event->job.cluster));
    if (!state || event->job.proc < 0 || event->job.proc >= state->job_count ||
        state->procs.items[event->job.proc].state == PROC_ENDED)
        return NULL;
    const Node *node = progress->dag->nodes.items[state - progress->nodes];
    Proc *proc = &state->procs.items[event->job.proc];
    note_request(proc, event);
    if (progress->observer)
        progress->observer->event(progress->observer->context, node, event);
    switch (event->kind) {
    case EVENT_SUBMIT:
    case EVENT_EVICTED:
    case EVENT_RELEASED:
        set_proc_state(progress, proc, PROC_IDLE);
        break;
    case EVENT_EXECUTE:
        set_proc_state(progress, proc, PROC_RUNNING);
        break;
    case EVENT_HELD:
        set_proc_state(progress, proc, PROC_HELD);
        take_hold(progress, node, event);
        break;
    case EVENT_TERMINATED:
        end_proc(progress, node, proc, event->exit_signal ? -event->exit_signal : event->exit_code);
        break;
    case EVENT_ABORTED:
        end_proc(progress, node, proc, RETURN_REMOVED);
        break;
    default:
        break;
    }
    begin_final_if_due(progress);
    return node;
}

void dag_progress_stop(DagProgress *progress, DagStatus status)
{
    stop(progress, status);
    begin_final_if_due(progress);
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
        line_up(progress, node, stage, false);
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
            release_children(progress, *each);
        else if (!(*each)->parents.count && (*each)->kind != NODE_FINAL)
            begin_attempt(progress, *each);
    }
    begin_final_if_due(progress);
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
