#include "classad/lines.h"
#include "engine/slurm/fleet/fleet.h"
#include "engine/slurm/task_log.h"
#include "sys/clock.h"

#include <errno.h>
#include <unistd.h>

#define FORGOTTEN "forgotten"

/* What one squeue showed of one batch. */
typedef struct {
    VEC(TaskRecord) records;
    const TaskRecord **own; /* by index: the task that is there for each run, or NULL */
} ArrayRecords;

/* How a run ends if its task ends under it. Any other state is a loss, and the job runs again. */
static const struct {
    const char *state;
    RunEnding ending;
    ReasonCode code;
    const char *what;
} fates[] = {
    {"OUT_OF_MEMORY", ENDED_BY_EVICTION, REASON_OUT_OF_RESOURCES, "ran out of memory"},
    {"TIMEOUT", ENDED_BY_EVICTION, REASON_JOB_DURATION, "reached its time limit"},
    {"DEADLINE", ENDED_BY_EVICTION, REASON_JOB_DURATION, "reached its deadline"},
    {"PREEMPTED", ENDED_BY_EVICTION, REASON_VACATE_PREEMPT, "was preempted"},
    {"CANCELLED", ENDED_BY_REMOVAL, REASON_NONE, "was cancelled from outside, as by scancel"},
    {"NODE_FAIL", ENDED_BY_LOSS, REASON_NONE, "lost its node"},
    {"BOOT_FAIL", ENDED_BY_LOSS, REASON_NONE, "lost its node"},
    {FORGOTTEN, ENDED_BY_EVICTION, REASON_SYSTEM_POLICY,
     "ended before the job did, and Slurm no longer knows why; release the job to run it again"},
};

void run_report_waiting(Slurm *slurm, SlurmRun *run, Str reason)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf attributes = {0};
    ShortText task = task_id_text((TaskId){run->array, run->index});
    if (run->phase == TASK_PENDING)
        line_store_value(&attributes, "SlurmJobId", value_string(str_from(task.text)));
    else if (run->kind) /* it may have had a task before there were workers */
        line_store_value(&attributes, "SlurmJobId", UNDEFINED_VALUE);
    line_store_value(&attributes, "PlimsollWaitReason",
                     str_is(reason, "None") ? UNDEFINED_VALUE
                                            : value_string(arena_str(&arena, reason)));
    uint64_t hash = str_hash(buf_str(&attributes));
    if (hash == run->wait_hash || run->holder.array)
        return;
    run->wait_hash = hash;
    if (run->is_worker) {
        fleet_show_waiting(slurm, run->worker, str_is(reason, "None") ? STR("") : reason);
        return;
    }
    engine_report(&slurm->engine, &(RunReport){.run = run->id,
                                               .kind = RUN_QUEUED,
                                               .epoch_ms = clock_epoch_ms(),
                                               .attributes = buf_str(&attributes)});
}

/* Rewrites an ending by Slurm's word, if that explains it. */
static bool apply_fate(RunReport *ending, const TaskRecord *record, TaskId task, Arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(fates); i++) {
        if (!str_is(record->state, fates[i].state))
            continue;
        ending->ending = fates[i].ending;
        ending->code = fates[i].code;
        ending->for_memory = ending->code == REASON_OUT_OF_RESOURCES;
        ending->subcode = ending->for_memory ? SUBCODE_MEMORY : 0;
        ending->reason = str_from(arena_printf(
            arena, "Slurm job %s %s (%s%s" STR_FMT ")", task_id_text(task).text, fates[i].what,
            fates[i].state, record->node.len ? " on " : "", STR_ARG(record->node)));
        return true;
    }
    return false;
}

/* OverMemoryKill shows in squeue as a failure or a cancellation. */
static TaskRecord amend_by_log(const Slurm *slurm, const SlurmRun *run, TaskRecord record)
{
    bool is_forgotten = str_is(record.state, FORGOTTEN);
    if (!is_forgotten && !str_is(record.state, "FAILED") && !str_is(record.state, "CANCELLED"))
        return record;
    Str logged = task_log_read_state(slurm->home, run->holder_job);
    if (is_forgotten ? logged.len : str_is(logged, "OUT_OF_MEMORY"))
        record.state = logged;
    return record;
}

static void end_with_task(Slurm *slurm, SlurmRun *run, const TaskRecord *shown, TaskId task)
{
    TaskRecord amended = amend_by_log(slurm, run, *shown), *record = &amended;
    AUTO_ARENA Arena arena = {0};
    RunReport ending = run->doubt.len ? report_get(&(WireReader){.rest = buf_str(&run->doubt)})
                                      : run_ending(run, ENDED_BY_LOSS, "");
    bool stands =
        str_is(record->state, FORGOTTEN) && (ending.ending != ENDED_BY_LOSS || run->is_worker);
    if (!stands && !apply_fate(&ending, record, task, &arena) && ending.ending == ENDED_BY_LOSS)
        ending.reason =
            str_from(arena_printf(&arena, "Slurm job %s ended (" STR_FMT ") before the job did",
                                  task_id_text(task).text, STR_ARG(record->state)));
    if (ending.for_memory) {
        ending.claim_mib = run_order(run).memory_mib;
        ending.used_mib = MAX(ending.used_mib, ending.claim_mib);
    }

    /* Other runs used some of the task's time, so this one has had less than it asked for. */
    if (ending.code == REASON_JOB_DURATION && task.index != run->index) {
        ending.ending = ENDED_BY_LOSS;
        ending.code = REASON_NONE;
        ending.attributes = str_from(
            arena_printf(&arena, STR_FMT RUNS_ALONE " = true\n", STR_ARG(ending.attributes)));
    }
    if (run->stops && ending.ending != ENDED_BY_EXIT)
        ending.ending = ENDED_BY_ORDER;
    unlink(spool_live_path(&arena, slurm->home, run->id));
    run_end(slurm, run, &ending);
}

/*
 * Takes the name of the run's last result, which fails if the file server has that result, even
 * though this host cannot see it yet.
 */
static bool seal(const Slurm *slurm, const SlurmRun *run)
{
    AUTO_ARENA Arena arena = {0};
    const char *path = spool_result_path(&arena, run_place(slurm, run), LAST_RESULT);
    return symlink("sealed", path) == 0;
}

static bool covers(const TaskRecord *record, int64_t index)
{
    Str indices = record->indices;
    for (IndexRange range; index_range_next(&indices, &range);) {
        if (index >= range.first && index <= range.last && (index - range.first) % range.step == 0)
            return true;
    }
    return false;
}

static const TaskRecord *find_task(const ArrayRecords *seen, const Batch *batch, TaskId task)
{
    bool in_range = task.index >= 0 && (size_t)task.index < batch->runs.count;
    const TaskRecord *likely = in_range ? seen->own[task.index] : NULL;
    if (!likely || likely->array == task.array)
        return likely;
    VEC_EACH(record, &seen->records) {
        if (record->array == task.array && covers(record, task.index))
            return record;
    }
    return NULL;
}

static void follow_claimed(Slurm *slurm, SlurmRun *run, const ArrayRecords *seen)
{
    static const TaskRecord forgotten = {.state = {FORGOTTEN, sizeof FORGOTTEN - 1}};
    const TaskRecord *record = find_task(seen, run->batch, run->holder);
    bool is_over = !record || task_state_is_final(record->state);
    if (run->doubt.len) {
        /* A task that is pending again was requeued, or the controller has lost track. */
        if (run->doubt_ms < slurm->polled_ms && (is_over || str_is(record->state, "PENDING")))
            end_with_task(slurm, run, record ?: &forgotten, run->holder);
        return;
    }
    run->silent_ms = is_over ? run->silent_ms ?: clock_steady_ms() : 0;
    if (!is_over)
        return;
    if (run->is_worker)
        bulletins_read_unlisted(slurm, run->worker);

    /* A task that ended well has written its result. One that Slurm ended may not have. */
    bool has_waited = clock_steady_ms() - run->silent_ms >= slurm->options.result_wait_s * 1000;
    bool owes_result = !record || str_is(record->state, "COMPLETED");
    if ((has_waited || !owes_result) && (seal(slurm, run) || (has_waited && errno != EEXIST)))
        end_with_task(slurm, run, record ?: &forgotten, run->holder);
}

/* Slurm keeps no record of a task that is cancelled while it waits: it just leaves its array. */
static bool was_cancelled(const Slurm *slurm, const SlurmRun *run, const ArrayRecords *seen)
{
    bool would_show =
        run->pending_ms && clock_steady_ms() - run->pending_ms < slurm->limits.record_life_s * 1000;
    VEC_EACH(record, &seen->records) {
        bool is_cancelled_rest =
            str_is(record->state, "CANCELLED") && str_is(record->indices, "N/A");
        if (record->array == run->array && (would_show || is_cancelled_rest))
            return true;
    }
    return false;
}

static void end_unstarted(Slurm *slurm, SlurmRun *run, const TaskRecord *record)
{
    AUTO_ARENA Arena arena = {0};
    TaskId task = {run->array, run->index};

    /* A task that cannot be requeued is cancelled if its prolog fails, and the node is drained. */
    if (record->node.len &&
        (str_is(record->state, "CANCELLED") || str_is(record->reason, "JobLaunchFailure"))) {
        RunReport ending =
            run_ending(run, ENDED_BY_LOSS,
                       arena_printf(&arena,
                                    "Slurm job %s could not be launched on " STR_FMT
                                    ", as when a prolog fails or the node lacks the pool's folder",
                                    task_id_text(task).text, STR_ARG(record->node)));
        run_end(slurm, run, &ending);
        return;
    }
    if (!str_is(record->state, "FAILED") && !str_is(record->state, "COMPLETED")) {
        end_with_task(slurm, run, record, task);
        return;
    }
    if (!record->node.len) {
        run_hold(slurm, run,
                 arena_printf(&arena, "Slurm job %s could not be placed (" STR_FMT ")",
                              task_id_text(task).text, STR_ARG(record->reason)));
        return;
    }
    run_hold(slurm, run,
             arena_printf(&arena,
                          "Slurm job %s could not start its guard on " STR_FMT " (" STR_FMT
                          "). The pool's folder must be shared with the nodes; see %s",
                          task_id_text(task).text, STR_ARG(record->node), STR_ARG(record->reason),
                          spool_path(&arena, slurm->home, TASK_LOG_FILE)));
}

static void follow_unclaimed(Slurm *slurm, SlurmRun *run, const ArrayRecords *seen)
{
    static const TaskRecord cancelled = {.state = {"CANCELLED", sizeof "CANCELLED" - 1}};
    const TaskRecord *record = seen->own[run->index];
    if (!record && run->phase != TASK_NEEDED && was_cancelled(slurm, run, seen))
        record = &cancelled;

    /* An sbatch that is refused may leave a record, but its words say more if it is tried again. */
    if (!record ||
        (run->batch->was_refused && str_is(record->state, "FAILED") && !record->node.len))
        run->phase = TASK_NEEDED;
    else if (task_state_is_final(record->state) && run_withdraw(slurm, run))
        end_unstarted(slurm, run, record);
}

/* As QOSMaxMemoryPerJob: it would wait for ever, perhaps for the margin alone. */
static void follow_pending(Slurm *slurm, SlurmRun *run, Str reason)
{
    if (str_find(reason, STR("MaxMem")) >= 0 && !str_ends_with(reason, STR("PerUser")) &&
        !str_ends_with(reason, STR("PerAccount")))
        run_concede(slurm, run, reason);
    run_report_waiting(slurm, run, reason);
}

static void follow_run(Slurm *slurm, SlurmRun *run, const ArrayRecords *seen)
{
    const TaskRecord *own = seen->own[run->index];
    bool is_pending = own && str_is(own->state, "PENDING");
    if (own) {
        run->batch->ledger_is_stale |= run->array != own->array;
        run->array = own->array;
        run->pending_ms = is_pending ? clock_steady_ms() : run->pending_ms;
        run->phase = is_pending ? TASK_PENDING : TASK_PAST;
    }

    /* A run that another task took is noticed by its first report, or when its own task ends. */
    if (run->stage == STAGE_OPEN && is_pending && !run->holder.array)
        follow_pending(slurm, run, own->reason);
    else if (run->stage == STAGE_OPEN && run_find_holder(slurm, run))
        follow_claimed(slurm, run, seen);
    else if (run->stage == STAGE_OPEN)
        follow_unclaimed(slurm, run, seen);
    if (!own && run->phase != TASK_NEEDED)
        run->phase = TASK_PAST;
}

/* Of two tasks for one run, as after an sbatch that was never answered, the live one counts. */
static void index_records(ArrayRecords *seen, const Batch *batch, Arena *arena)
{
    int64_t count = (int64_t)batch->runs.count;
    seen->own = ARENA_ARRAY(arena, const TaskRecord *, batch->runs.count);
    VEC_EACH(record, &seen->records) {
        Str indices = record->indices;
        for (IndexRange range; index_range_next(&indices, &range);) {
            for (int64_t i = range.first; i <= range.last && i < count; i += range.step) {
                if (!seen->own[i] || task_state_is_final(seen->own[i]->state))
                    seen->own[i] = record;
            }
        }
    }
}

void tasks_follow(Slurm *slurm, Str squeue_output)
{
    AUTO_ARENA Arena arena = {0};
    Map by_name = {.arena = &arena};
    VEC_EACH(batch, &slurm->batches) {
        if (!(*batch)->is_backlog)
            map_put(&by_name, str_from((*batch)->name), ARENA_NEW(&arena, ArrayRecords));
    }

    /* Tasks are known by name: a controller that has lost its state reuses ids. */
    for (TaskRecord record; task_record_next(&squeue_output, &record);) {
        ArrayRecords *seen = map_get(&by_name, job_name_own_part(record.name));
        if (seen)
            VEC_PUSH_IN(&arena, &seen->records, record);
    }

    /* Whatever a task wrote before it ended must be seen before its end is judged. */
    results_scan(slurm, &arena, NULL);
    VEC_EACH(each, &slurm->batches) {
        Batch *batch = *each;
        ArrayRecords *seen = map_get(&by_name, str_from(batch->name));
        if (!seen)
            continue;
        index_records(seen, batch, &arena);
        VEC_EACH(run, &batch->runs)
            follow_run(slurm, *run, seen);
    }
}
