#include "dag/course.h"

#include <math.h>

enum { EXIT_FAILED = 1, EXIT_REMOVED = 2 };

static NodeState *state_of(const Course *course, const Node *node)
{
    return &course->nodes[node->id];
}

PRINTF_LIKE(2) static void tell(const Course *course, const char *format, ...)
{
    if (!course->tell)
        return;
    AUTO_BUF Buf line = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&line, format, arguments);
    va_end(arguments);
    course->tell(course->context, buf_cstr(&line));
}

static void set_stage(Course *course, const Node *node, Stage stage)
{
    NodeState *state = state_of(course, node);
    course->node_counts[state->stage] -= node_counts(node);
    course->node_counts[stage] += node_counts(node);
    state->stage = stage;
}

static void line_up(Course *course, const Node *node, Stage stage, bool at_front)
{
    NodeState *state = state_of(course, node);
    set_stage(course, node, course->stopped ? STAGE_WAITING : stage);
    if (course->stopped || state->in_line[stage])
        return;
    state->in_line[stage] = true;
    int64_t ticket = ++course->tickets;
    turns_add(&course->lines[stage], (Turn){node->kind == NODE_SERVICE ? INT32_MAX : node->priority,
                                            node->id, at_front ? -ticket : ticket});
}

static void line_up_job(Course *course, const Node *node)
{
    DagSetting rule = state_of(course, node)->retry ? DAG_RETRY_FIRST : DAG_DEPTH_FIRST;
    line_up(course, node, STAGE_READY, course->settings->of[rule]);
}

static void begin_attempt(Course *course, const Node *node)
{
    NodeState *state = state_of(course, node);
    state->pre_value = state->cluster = -1;
    state->job_value = state->job_count = 0;
    if (node->scripts[SCRIPT_PRE])
        line_up(course, node, STAGE_PRE, false);
    else
        line_up_job(course, node);
}

static void release_children(Course *course, const Node *node)
{
    VEC_EACH(id, &node->children) {
        const Node *child = course->dag->nodes.items[*id];
        NodeState *state = state_of(course, child);
        if (--state->parents_left || state->stage != STAGE_WAITING)
            continue;
        /* A join's children are never joins, so this goes no deeper. */
        if (child->kind == NODE_JOIN)
            release_children(course, child);
        else
            begin_attempt(course, child);
    }
}

static void abandon_descendants(Course *course, const Node *failed_node)
{
    AUTO_VEC NodeIds pending = {0};
    VEC_PUSH(&pending, failed_node->id);
    while (pending.count) {
        const Node *node = course->dag->nodes.items[pending.items[--pending.count]];
        VEC_EACH(id, &node->children) {
            if (course->nodes[*id].stage != STAGE_WAITING)
                continue;
            set_stage(course, course->dag->nodes.items[*id], STAGE_FUTILE);
            VEC_PUSH(&pending, *id);
        }
    }
}

static bool is_settled(const Course *course)
{
    const int64_t *counts = course->node_counts;
    return counts[STAGE_PRE] + counts[STAGE_READY] + counts[STAGE_QUEUED] + counts[STAGE_POST] == 0;
}

static void begin_final_if_due(Course *course)
{
    if (!course->dag->final || course->final_begun || !is_settled(course))
        return;
    course->final_begun = true;
    course->stopped = false;
    begin_attempt(course, course->dag->final);
}

static void stop(Course *course, DagStatus status)
{
    course->status = status;
    course->stopped = course->must_clear = true;
    VEC_EACH(node, &course->dag->nodes) {
        if (state_of(course, *node)->stage < STAGE_QUEUED)
            set_stage(course, *node, STAGE_WAITING);
    }
}

static bool abort_if_asked(Course *course, const Node *node, int value)
{
    if (!exit_rule_matches(node->abort_on, value) || course->stopped || !node->common_vars)
        return false;
    tell(course, "Node %s returned %d, which aborts the DAG.", node->name.ptr, value);
    course->abort_code = node->abort_return.is_set ? node->abort_return.code : value;
    stop(course, DAG_ABORTED);
    return true;
}

static void end_attempt(Course *course, const Node *node, int value, bool may_retry)
{
    NodeState *state = state_of(course, node);
    state->value = value;
    if (value == 0) {
        tell(course, "Node %s is done.", node->name.ptr);
        set_stage(course, node, STAGE_DONE);
        release_children(course, node);
        return;
    }
    may_retry = may_retry && !course->stopped && state->retry < node->retries;
    state->gave_up = may_retry && exit_rule_matches(node->unless_exit, value);
    if (may_retry && !state->gave_up) {
        state->retry++;
        course->retries++;
        tell(course, "Node %s returned %d; retry %d of %d follows.", node->name.ptr, value,
             state->retry, node->retries);
        begin_attempt(course, node);
        return;
    }
    tell(course, "Node %s has failed: it returned %d.", node->name.ptr, value);
    set_stage(course, node, STAGE_FAILED);
    abandon_descendants(course, node);
    if (course->status == DAG_OK && node_counts(node))
        course->status = DAG_NODE_FAILED;
}

static void take_pre(Course *course, const Node *node, int value)
{
    NodeState *state = state_of(course, node);
    state->pre_value = value;
    if (abort_if_asked(course, node, value) && value == 0)
        return;
    if (exit_rule_matches(node->pre_skip, value) && value != 0) {
        end_attempt(course, node, 0, false);
    } else if (value == 0) {
        line_up_job(course, node);
    } else if (node->scripts[SCRIPT_POST] && course->settings->of[DAG_ALWAYS_RUN_POST] &&
               !course->stopped) {
        state->job_value = RETURN_PRE_FAILED;
        line_up(course, node, STAGE_POST, false);
    } else {
        end_attempt(course, node, value, true);
    }
}

/* A submit file that is at fault will be so at the next attempt too. */
static void end_by_value(Course *course, const Node *node, int value)
{
    abort_if_asked(course, node, value);
    end_attempt(course, node, value, state_of(course, node)->job_value != RETURN_NOT_SUBMITTED);
}

static void set_proc_state(Course *course, Proc *proc, ProcState state)
{
    course->proc_counts[proc->state]--;
    course->proc_counts[state]++;
    proc->state = state;
}

static void take_submit(Course *course, const Node *node, int32_t cluster, int32_t job_count)
{
    NodeState *state = state_of(course, node);
    state->cluster = cluster;
    state->job_count = state->jobs_left = job_count;
    while (state->procs.count < (size_t)job_count)
        VEC_PUSH_IN(&course->arena, &state->procs, (Proc){0});
    for (int32_t i = 0; i < job_count; i++)
        state->procs.items[i].state = PROC_UNSEEN;
    set_proc_state(course, &state->procs.items[0], PROC_IDLE);
    course->jobs_submitted += job_count;
    set_stage(course, node, STAGE_QUEUED);
    map_put(&course->by_cluster, MAP_KEY(state->cluster), state);
    if (node->category)
        course->throttles[node->category->index].queued++;

    /* If the FINAL node is in the log, then the clearing that came before it is long done. */
    course->must_clear &= node->kind != NODE_FINAL;
}

static void leave_queue(Course *course, const Node *node)
{
    NodeState *state = state_of(course, node);
    Throttle *throttle = node->category ? &course->throttles[node->category->index] : NULL;
    if (state->stage == STAGE_QUEUED) {
        map_remove(&course->by_cluster, MAP_KEY(state->cluster));
        for (int32_t i = 0; i < state->job_count; i++)
            set_proc_state(course, &state->procs.items[i], PROC_ENDED);
        if (throttle)
            throttle->queued--;
    }
    Turn turn;
    if (throttle && turns_take(&throttle->parked, &turn))
        turns_add(&course->lines[STAGE_READY], turn);
}

static void end_jobs(Course *course, const Node *node)
{
    int value = state_of(course, node)->job_value;
    leave_queue(course, node);
    if (course->stopped && value == RETURN_REMOVED)
        set_stage(course, node, STAGE_WAITING);
    else if (node->scripts[SCRIPT_POST])
        line_up(course, node, STAGE_POST, false);
    else
        end_by_value(course, node, value);
}

/*
 * A manager applies its own records at once, and jobs' events only when it reads them. So in the
 * log, a record may follow the event that stopped the DAG, and still it counts.
 */
static bool fits(const Course *course, const Record *record, Stage stage)
{
    const NodeState *state = state_of(course, record->node);
    if (stage == STAGE_QUEUED)
        return state->stage == stage && state->cluster == record->cluster;
    return state->stage == stage || (course->stopped && state->stage == STAGE_WAITING);
}

void course_take_record(Course *course, const Record *record)
{
    const Node *node = record->node;
    NodeState *state = state_of(course, node);
    if (record->kind == RECORD_PRE && fits(course, record, STAGE_PRE)) {
        take_pre(course, node, record->value);
    } else if (record->kind == RECORD_POST && fits(course, record, STAGE_POST)) {
        end_by_value(course, node, record->value);
    } else if (record->kind == RECORD_SUBMIT && fits(course, record, STAGE_READY)) {
        take_submit(course, node, record->cluster, record->value);
    } else if (record->kind == RECORD_WITHDRAWN && fits(course, record, STAGE_QUEUED)) {
        leave_queue(course, node);
        course->jobs_submitted -= state->job_count;
        line_up(course, node, STAGE_READY, false);
    } else if (record->kind == RECORD_ENDED &&
               fits(course, record, record->cluster ? STAGE_QUEUED : STAGE_READY)) {
        state->job_value = state->job_value ? state->job_value : record->value;
        end_jobs(course, node);
    }
    begin_final_if_due(course);
}

static void end_proc(Course *course, const Node *node, Proc *proc, int value)
{
    NodeState *state = state_of(course, node);
    set_proc_state(course, proc, PROC_ENDED);
    proc->value = value;
    course->jobs_completed += value == 0;
    if (--state->jobs_left && value && !state->job_value && !course->stopped)
        VEC_PUSH(&course->doomed, state->cluster);
    state->job_value = state->job_value ? state->job_value : value;
    if (!state->jobs_left)
        end_jobs(course, node);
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

const Node *course_take_event(Course *course, const Event *event)
{
    NodeState *state = map_get(&course->by_cluster, MAP_KEY(event->job.cluster));
    if (!state || event->job.proc < 0 || event->job.proc >= state->job_count ||
        state->procs.items[event->job.proc].state == PROC_ENDED)
        return NULL;
    const Node *node = course->dag->nodes.items[state - course->nodes];
    Proc *proc = &state->procs.items[event->job.proc];
    note_request(proc, event);
    switch (event->kind) {
    case EVENT_SUBMIT:
    case EVENT_EVICTED:
    case EVENT_RELEASED:
        set_proc_state(course, proc, PROC_IDLE);
        break;
    case EVENT_EXECUTE:
        set_proc_state(course, proc, PROC_RUNNING);
        break;
    case EVENT_HELD:
        set_proc_state(course, proc, PROC_HELD);
        tell(course, "Node %s is held, as job %s: " STR_FMT, node->name.ptr,
             job_id_text(event->job).text, STR_ARG(event->text));
        break;
    case EVENT_TERMINATED:
        end_proc(course, node, proc, event->exit_signal ? -event->exit_signal : event->exit_code);
        break;
    case EVENT_ABORTED:
        end_proc(course, node, proc, RETURN_REMOVED);
        break;
    default:
        break;
    }
    begin_final_if_due(course);
    return node;
}

void course_stop(Course *course, DagStatus status)
{
    stop(course, status);
    begin_final_if_due(course);
}

const Node *course_next(Course *course, Stage stage)
{
    for (Turn turn; turns_take(&course->lines[stage], &turn);) {
        const Node *node = course->dag->nodes.items[turn.node];
        NodeState *state = state_of(course, node);
        const Category *category =
            stage == STAGE_READY && state->stage == stage ? node->category : NULL;
        if (category && category->max_jobs >= 0 &&
            course->throttles[category->index].queued >= category->max_jobs) {
            turns_add(&course->throttles[category->index].parked, turn);
            continue;
        }
        state->in_line[stage] = false;
        if (state->stage == stage)
            return node;
    }
    return NULL;
}

void course_put_back(Course *course, const Node *node, Stage stage)
{
    if (state_of(course, node)->stage == stage)
        line_up(course, node, stage, false);
}

bool course_has_due(const Course *course, Stage stage)
{
    return course->lines[stage].count > 0;
}

void course_start(Course *course, const Dag *dag, const DagSettings *settings)
{
    *course = (Course){.dag = dag, .settings = settings};
    course->nodes = ARENA_ARRAY(&course->arena, NodeState, dag->nodes.count);
    course->throttles = ARENA_ARRAY(&course->arena, Throttle, dag->categories.count);
    VEC_EACH(each, &dag->nodes) {
        const Node *node = *each;
        *state_of(course, node) = (NodeState){
            .stage = node->done ? STAGE_DONE : STAGE_WAITING,
            .parents_left = (uint32_t)node->parents.count,
            .retry = settings->of[DAG_RESET_RETRIES] ? 0 : node->retries_spent,
        };
        course->total += node_counts(node);
        course->node_counts[state_of(course, node)->stage] += node_counts(node);
    }
    VEC_EACH(each, &dag->nodes) {
        if ((*each)->done)
            release_children(course, *each);
        else if (!(*each)->parents.count && (*each)->kind != NODE_FINAL)
            begin_attempt(course, *each);
    }
    begin_final_if_due(course);
}

void course_free(Course *course)
{
    for (size_t i = 0; course->throttles && i < course->dag->categories.count; i++)
        VEC_FREE(&course->throttles[i].parked);
    for (size_t i = 0; i < COUNT_OF(course->lines); i++)
        VEC_FREE(&course->lines[i]);
    VEC_FREE(&course->doomed);
    map_free(&course->by_cluster);
    arena_free(&course->arena);
    *course = (Course){0};
}

bool course_is_over(const Course *course)
{
    return is_settled(course);
}

bool course_needs_rescue(const Course *course)
{
    return course->status != DAG_OK && !(course->status == DAG_ABORTED && !course->abort_code);
}

int course_exit_code(const Course *course)
{
    const Node *final = course->dag->final;
    if (final && course->status != DAG_ERROR)
        return state_of(course, final)->stage == STAGE_DONE ? 0 : EXIT_FAILED;
    switch (course->status) {
    case DAG_OK:
        return 0;
    case DAG_ABORTED:
        return course->abort_code >= 0 ? course->abort_code : EXIT_FAILED;
    case DAG_REMOVED:
        return EXIT_REMOVED;
    default:
        return EXIT_FAILED;
    }
}
