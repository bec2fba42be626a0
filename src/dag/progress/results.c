/* What jobs' events and the manager's records do to a DAG's progress. */
#include "dag/progress/stages.h"

#include <math.h>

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
    progress_set_stage(progress, node, STAGE_QUEUED);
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
        progress_set_stage(progress, node, STAGE_WAITING);
    else if (node->scripts[SCRIPT_POST])
        progress_line_up(progress, node, STAGE_POST, false);
    else
        progress_end_by_value(progress, node, value);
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
    progress_tell(progress, "Node %s is held, as job %s: " STR_FMT, node->name.ptr,
                  job_id_text(event->job).text, STR_ARG(event->text));
    if (++state->procs.items[event->job.proc].holds != progress->settings->of[DAG_MAX_JOB_HOLDS])
        return;
    progress_tell(progress,
                  "Node %s is removed: a job of it has been held DAGMAN_MAX_JOB_HOLDS times.",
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

static void observe_event(DagProgress *progress, const Node *node, const Event *event)
{
    if (progress->observer)
        progress->observer->event(progress->observer->context, node, event);
}

/* The job's own events may yet come, and are then passed over. */
static void take_job_end(DagProgress *progress, const Record *record)
{
    const Node *node = record->node;
    Proc *proc = &state_of(progress, node)->procs.items[record->detail];
    JobId job = {record->cluster, record->detail};
    bool was_removed = record->value == RETURN_REMOVED;
    if (!proc->has_events)
        observe_event(progress, node, &(Event){.kind = EVENT_SUBMIT, .job = job});
    if (!was_removed && proc->state != PROC_RUNNING)
        observe_event(progress, node, &(Event){.kind = EVENT_EXECUTE, .job = job});
    observe_event(progress, node,
                  &(Event){.kind = was_removed ? EVENT_ABORTED : EVENT_TERMINATED, .job = job});
    end_proc(progress, node, proc, record->value);
}

static void mark_done(DagProgress *progress, const Node *node)
{
    Stage stage = state_of(progress, node)->stage;
    if (stage == STAGE_DONE || stage == STAGE_FAILED)
        return;
    leave_queue(progress, node);
    progress_set_stage(progress, node, STAGE_DONE);
    progress_release_children(progress, node);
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
        progress_take_pre(progress, node, record->value);
    } else if (record->kind == RECORD_POST && fits(progress, record, STAGE_POST)) {
        progress_observe_script(progress, node, SCRIPT_POST, record->value);
        progress_end_by_value(progress, node, record->value);
    } else if (record->kind == RECORD_SUBMIT && fits(progress, record, STAGE_READY) &&
               !is_in_use(progress, record->cluster)) {
        take_submit(progress, node, record->cluster, record->value);
    } else if (record->kind == RECORD_WITHDRAWN && fits(progress, record, STAGE_QUEUED)) {
        leave_queue(progress, node);
        progress->jobs_submitted -= state->job_count;
        progress_line_up(progress, node, STAGE_READY, false);
    } else if (record->kind == RECORD_ENDED &&
               fits(progress, record, record->cluster ? STAGE_QUEUED : STAGE_READY)) {
        state->job_value = state->job_value ? state->job_value : record->value;
        end_jobs(progress, node);
    } else if (record->kind == RECORD_HALTED && !progress->final_begun) {
        progress_stop(progress, DAG_HALTED);
    } else if (record->kind == RECORD_DONE) {
        mark_done(progress, node);
    } else if (record->kind == RECORD_FOUND && dag_progress_lacks(progress, record)) {
        take_found(progress, record);
    } else if (record->kind == RECORD_JOB_ENDED && dag_progress_lacks(progress, record)) {
        take_job_end(progress, record);
    }
    progress_begin_final_if_due(progress);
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
    proc->has_events = true;
    observe_event(progress, node, event);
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
    progress_begin_final_if_due(progress);
    return node;
}
