#include "classad/lines.h"
#include "engine/live_page.h"
#include "engine/slurm/fleet/fleet.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <unistd.h>

#define WORKERS_LOST "PlimsollWorkersLost"

enum {
    MOST_FAILURES = 5, /* in a row, of workers that never began */
    FIRST_PAUSE_MS = 1000,
    MOST_WORKERS_LOST = 3, /* under one job, which may be the cause; then it runs alone */
    MOST_TOLD = 1000,
};

RunOrder worker_order(Arena *arena, const Slurm *slurm, const SlurmRun *first_job)
{
    const SlurmOptions *options = &slurm->options;
    RunOrder job = run_order(first_job);
    Asking asking = run_asking(slurm, NULL);
    NodeSize size = worker_size(options, job.gpus);
    NodeSize largest = shape_largest(ad_load(arena, job.job_ad, NULL), &asking);
    AUTO_BUF Buf terms = {0};
    line_store_value(&terms, WORKER_TIME, value_int(options->worker_time_s));
    line_store_value(&terms, WORKER_IDLE, value_int(options->worker_idle_s));
    line_store_value(&terms, WORKER_LARGEST, value_int(largest.memory_mib ?: UNKNOWN_MEMORY_MIB));
    line_store_value(&terms, WORKER_ROUNDING, value_string(str_from(options->memory_rounding)));
    line_store_value(&terms, WORKER_GROWS, value_bool(options->grows_in_place));
    line_store_value(&terms, WORKER_GROW_WAIT, value_int(options->grow_wait_ms));
    return (RunOrder){.slot_ad = arena_str(arena, buf_str(&terms)),
                      .cpus = size.cpus,
                      .memory_mib = size.memory_mib,
                      .gpus = size.gpus};
}

void fleet_add(Slurm *slurm, SlurmRun *run)
{
    RunOrder order = run_order(run);
    run->worker = xmalloc(sizeof *run->worker);
    *run->worker =
        (FleetWorker){.run = run,
                      .kind = str_hash(buf_str(run->batch ? &run->batch->shape : &run->shape)),
                      .size = {order.cpus, order.memory_mib, order.gpus},
                      .is_leaving = run->stops,
                      .ends_ms = INT64_MAX};
    VEC_PUSH(&slurm->fleet.workers, run->worker);
}

void fleet_dismiss(FleetWorker *worker)
{
    worker->is_leaving = worker->run->stops = true;
    run_note_news(worker->run);
}

static bool kind_is_running(const Slurm *slurm, uint64_t kind)
{
    VEC_EACH(worker, &slurm->fleet.workers) {
        if ((*worker)->kind == kind && worker_is_running(*worker))
            return true;
    }
    return false;
}

/* A report may add to the list, so it is walked by number. */
static SlurmRun *next_of_kind(const Slurm *slurm, uint64_t kind, size_t *at)
{
    while (*at < slurm->fleet.unhanded.count) {
        SlurmRun *run = slurm->fleet.unhanded.items[(*at)++];
        if (run->stage == STAGE_OPEN && !run->batch && run->kind == kind)
            return run;
    }
    return NULL;
}

bool fleet_concede(Slurm *slurm, const FleetWorker *worker, Str refusal)
{
    size_t at = 0;
    SlurmRun *run = next_of_kind(slurm, worker->kind, &at);
    if (!run || !run_concede(slurm, run, refusal))
        return false;
    slurm->fleet.concessions = run->concessions;
    runs_review_shapes(slurm);
    return true;
}

void fleet_show_waiting(Slurm *slurm, const FleetWorker *worker, Str reason)
{
    AUTO_ARENA Arena arena = {0};
    const SlurmRun *own = worker->run;
    Error ignored; /* it is only for show */
    if (own->phase == TASK_PENDING &&
        folder_make(worker_folder(&arena, run_place(slurm, own)), 0700, &ignored))
        worker_status_write(run_place(slurm, own), &(WorkerStatus){.task = {own->array, own->index},
                                                                   .wait_reason = reason,
                                                                   .size = worker->size});

    /* Were each of many workers to tell its own reason, the jobs would hear of nothing else. */
    VEC_EACH(other, &slurm->fleet.workers) {
        if (*other == worker)
            break;
        if ((*other)->kind == worker->kind)
            return;
    }
    if (!reason.len)
        return;
    reason = str_from(arena_printf(&arena, "its worker is pending (" STR_FMT ")", STR_ARG(reason)));
    size_t at = 0;
    for (SlurmRun *run; at < MOST_TOLD && (run = next_of_kind(slurm, worker->kind, &at));)
        run_report_waiting(slurm, run, reason);
}

void fleet_excuse_loss(Slurm *slurm, SlurmRun *run, RunReport *ending, Arena *arena)
{
    run_fetch_order(slurm, run);
    const Ad *job = ad_load(arena, run_order(run).job_ad, NULL);
    int64_t lost = ad_get_int(job, WORKERS_LOST, 0) + 1;
    AUTO_BUF Buf lines = {0};
    buf_add(&lines, ending->attributes);
    if (!run->stops) {
        line_store_value(&lines, "VacateReason", value_string(ending->reason));
        line_store_value(&lines, "VacateReasonCode", value_int(REASON_VACATE_UNSPECIFIED));
        line_store_value(&lines, WORKERS_LOST, value_int(lost));
    }
    if (lost >= MOST_WORKERS_LOST)
        line_store_value(&lines, RUNS_ALONE, value_bool(true));
    ending->attributes = arena_str(arena, buf_str(&lines));
    ending->ending = ENDED_BY_ORDER;
}

static void return_run(Slurm *slurm, SlurmRun *run, const char *reason)
{
    AUTO_ARENA Arena arena = {0};
    if (!run->stops && run_withdraw(slurm, run)) {
        run_requeue(slurm, run);
        return;
    }
    RunReport ending = run_ending(run, ENDED_BY_LOSS, reason);
    ending.ticket = arena_str(&arena, ending.ticket);
    fleet_excuse_loss(slurm, run, &ending, &arena);
    run_end(slurm, run, &ending);
}

/* Jobs are held only if no worker of their kind can be had at all. */
static void take_failure(Slurm *slurm, uint64_t kind, const RunReport *ending)
{
    AUTO_ARENA Arena arena = {0};
    Fleet *fleet = &slurm->fleet;
    bool is_refusal = ending->code == REASON_CANNOT_EXECUTE;
    int64_t now_ms = clock_steady_ms();
    if (now_ms >= fleet->next_order_ms) { /* those of one array fail together */
        fleet->failures = MIN(fleet->failures + 1, MOST_FAILURES);
        fleet->next_order_ms = now_ms + (FIRST_PAUSE_MS << fleet->failures);
    }
    if ((!is_refusal && fleet->failures < MOST_FAILURES) || kind_is_running(slurm, kind))
        return;
    const char *reason =
        arena_printf(&arena, "No worker could be started: " STR_FMT, STR_ARG(ending->reason));
    size_t at = 0;
    for (SlurmRun *run; (run = next_of_kind(slurm, kind, &at));)
        run_hold(slurm, run, reason);
    fleet->failures = 0;
}

void fleet_remove(Slurm *slurm, FleetWorker *worker, const RunReport *ending)
{
    AUTO_ARENA Arena arena = {0};
    Fleet *fleet = &slurm->fleet;
    SlurmRun *own = worker->run;
    for (size_t i = fleet->workers.count; i-- > 0;) {
        if (fleet->workers.items[i] == worker)
            VEC_REMOVE(&fleet->workers, i);
    }
    const char *reason = "Its worker left";
    if (ending && ending->reason.len) {
        reason = arena_printf(&arena, "Its worker was lost: " STR_FMT, STR_ARG(ending->reason));
        engine_log(&slurm->engine, "a worker is gone: " STR_FMT, STR_ARG(ending->reason));
    }
    VEC_EACH(batch, &slurm->batches) {
        if ((*batch)->worker != worker)
            continue;
        VEC_EACH(run, &(*batch)->runs) {
            if ((*run)->stage == STAGE_OPEN)
                return_run(slurm, *run, reason);
        }
        (*batch)->worker = NULL;
    }
    if (ending && !worker->is_leaving && !worker->has_reported)
        take_failure(slurm, worker->kind, ending);
    if (own->batch) {
        SpooledRun place = run_place(slurm, own);
        unlink(path_join(&arena, worker_folder(&arena, place), WORKER_AD_FILE));
        unlink(live_page_path(&arena, slurm->home, worker_name(&arena, place)));
    }
    own->worker = NULL;
    free(worker);
}

static bool load_backlogs(Slurm *slurm, FleetWorker *worker, Arena *arena, Error *err)
{
    SpooledRun place = run_place(slurm, worker->run);
    StrVec names = {0};
    if (!folder_list(arena, worker_folder(arena, place), &names, err))
        return err->code == ENOENT;
    VEC_EACH(name, &names) {
        int64_t number;
        if (!str_to_int(*name, &number))
            continue;
        slurm->fleet.last_backlog = MAX(slurm->fleet.last_backlog, number);
        if (!batch_load(slurm, path_join(arena, worker_name(arena, place), name->ptr), worker, err))
            return false;
    }
    return true;
}

/* A worker is recorded as done only after all that became of its runs is committed. */
bool fleet_load(Slurm *slurm, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Map open = {.arena = &arena};
    VEC_EACH(worker, &slurm->fleet.workers) {
        map_put(&open, str_from(worker_name(&arena, run_place(slurm, (*worker)->run))), *worker);
        if (!load_backlogs(slurm, *worker, &arena, err))
            return false;
    }
    const char *all = spool_path(&arena, slurm->home, WORKERS_FOLDER);
    StrVec names = {0};
    Error ignored; /* the next recovery tries again */
    folder_list(&arena, all, &names, &ignored);
    VEC_EACH(name, &names) {
        if (!map_get(&open, *name))
            folder_remove(path_join(&arena, all, name->ptr), &ignored);
    }
    return true;
}

void fleet_release_idle(Slurm *slurm)
{
    for (size_t i = slurm->fleet.workers.count; i-- > 0;) {
        FleetWorker *worker = slurm->fleet.workers.items[i];
        if (worker->open || slurm->fleet.unhanded.count)
            continue;
        fleet_dismiss(worker);
        run_act_on_news(slurm, worker->run);
    }
}
