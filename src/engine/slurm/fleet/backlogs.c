#include "engine/slurm/fleet/fleet.h"
#include "sys/clock.h"

#include <inttypes.h>
#include <math.h>

enum {
    LEAST_DEPTH = 8,
    MOST_DEPTH = 2000,
    MOST_QUEUED = 30000, /* in all backlogs together; each costs the service memory */
    MOST_PASSED_OVER = 64,
    BATCHES_PER_TICK = 32,
    BALANCE_GAP_MS = 250,
    FADE_MS = 1500,
};

void backlog_note_handed(Slurm *slurm, SlurmRun *run)
{
    FleetWorker *worker = run->batch->worker;
    slurm->fleet.handed++;
    worker->open++;
    run->phase = TASK_PAST;
    run->is_queued = !run->holder.array;
    if (run->is_queued) {
        worker->unstarted++;
        size_add(&worker->queued, run->need, 1);
    }
    run_shed_order(run);
    if (run->wait_hash)
        run_report_waiting(slurm, run, STR("None"));
}

void backlog_note_started(SlurmRun *run)
{
    FleetWorker *worker = run->batch->worker;
    if (!run->is_queued)
        return;
    run->is_queued = false;
    worker->unstarted--;
    size_add(&worker->queued, run->need, -1);
}

void backlog_note_gone(Slurm *slurm, SlurmRun *run)
{
    backlog_note_started(run);
    run->batch->worker->open--;
    slurm->fleet.handed--;
}

static NodeSize free_room(const FleetWorker *worker)
{
    NodeSize room = worker->size;
    size_add(&room, worker->taken, -1);
    size_add(&room, worker->queued, -1);
    return room;
}

static bool fits(NodeSize need, NodeSize room)
{
    return need.cpus <= room.cpus && need.memory_mib <= room.memory_mib &&
           (!need.gpus || need.gpus <= room.gpus);
}

/* Enough to go on with through a gap in the service, and some seconds' worth of short jobs. */
static int64_t depth_of(const Slurm *slurm, const FleetWorker *worker)
{
    int64_t depth = MAX(2 * worker->size.cpus, LEAST_DEPTH) + (int64_t)(2 * worker->recent_starts);
    int64_t share = MAX(MOST_QUEUED / (int64_t)slurm->fleet.workers.count, 2);
    return MIN(depth, MIN(MOST_DEPTH, share));
}

static bool has_time_for(const FleetWorker *worker, const SlurmRun *run, int64_t now_ms)
{
    return run->needs_ms < worker->ends_ms - now_ms;
}

/* Gives it the runs that it can start at once; or else `count` of any that suit it. */
static bool hand_out(Slurm *slurm, FleetWorker *worker, int64_t count, int64_t now_ms)
{
    AUTO_VEC SlurmRuns chosen = {0};
    NodeSize room = free_room(worker);
    int passed_over = 0;
    VEC_EACH(each, &slurm->fleet.unhanded) {
        SlurmRun *run = *each;
        if (count ? (int64_t)chosen.count == count
                  : room.cpus <= 0 || passed_over > MOST_PASSED_OVER)
            break;
        if (run->kind != worker->kind || run->batch || run->has_news || run->stage != STAGE_OPEN ||
            !has_time_for(worker, run, now_ms))
            continue;
        if (!count && !fits(run->need, room)) {
            passed_over++;
            continue;
        }
        size_add(&room, run->need, -1);
        VEC_PUSH(&chosen, run);
    }
    if (!chosen.count)
        return false;

    /* No number is used twice, even by the next service. */
    AUTO_ARENA Arena arena = {0};
    Fleet *fleet = &slurm->fleet;
    fleet->last_backlog = MAX(fleet->last_backlog + 1, clock_epoch_ms() * 1000);
    const char *name =
        arena_printf(&arena, "%s/%" PRId64, worker_name(&arena, run_place(slurm, worker->run)),
                     fleet->last_backlog);
    worker->priority = VEC_LAST(&chosen)->priority;
    worker->handed_ms = now_ms;
    Error err;
    if (batch_make(slurm, name, &chosen, worker, &err))
        return true;
    engine_log(&slurm->engine, "%s", err.message);
    fleet->next_refill_ms = now_ms + slurm->options.poll_interval_s * 1000;
    return false;
}

/* Backlogs are refilled when half empty, so that a batch holds many runs. */
static int64_t shortfall(const Slurm *slurm, const FleetWorker *worker)
{
    int64_t depth = depth_of(slurm, worker);
    if (worker->unstarted <= depth / 2)
        return depth - worker->unstarted;
    int64_t urgent = 0;
    VEC_EACH(run, &slurm->fleet.unhanded) {
        if ((*run)->priority <= worker->priority || urgent == worker->size.cpus)
            break;
        urgent += !(*run)->batch;
    }
    return worker->unstarted < 2 * depth ? urgent : 0;
}

/* From the far end. With a `taker`, only runs that it could start at once. */
static int64_t take_back(Slurm *slurm, FleetWorker *from, int64_t count, const FleetWorker *taker)
{
    int64_t taken = 0;
    NodeSize room = taker ? free_room(taker) : from->size;
    for (size_t b = slurm->batches.count; taken < count && b-- > 0;) {
        const Batch *batch = slurm->batches.items[b];
        for (size_t i = batch->worker == from ? batch->runs.count : 0; taken < count && i-- > 0;) {
            SlurmRun *run = batch->runs.items[i];
            if (run->stage != STAGE_OPEN || !run->is_queued || run->stops ||
                !fits(run->need, room) || (taker && !has_time_for(taker, run, clock_steady_ms())))
                continue;
            if (run_withdraw(slurm, run)) {
                run_requeue(slurm, run);
                taken++;
            } else if (run->holder.array) {
                backlog_note_started(run);
            }
        }
    }
    return taken;
}

static FleetWorker *most_behind(const Slurm *slurm, uint64_t kind, int64_t now_ms)
{
    FleetWorker *found = NULL;
    VEC_EACH(each, &slurm->fleet.workers) {
        FleetWorker *worker = *each;
        if (worker->kind == kind && worker->unstarted > (found ? found->unstarted : 0) &&
            now_ms - worker->handed_ms >= BALANCE_GAP_MS && !fits((NodeSize){0}, free_room(worker)))
            found = worker;
    }
    return found;
}

/* Takes back what a worker is not getting to, if it has too much or another has nothing. */
static bool balance(Slurm *slurm, int64_t now_ms)
{
    Fleet *fleet = &slurm->fleet;
    if (now_ms - fleet->balanced_ms < BALANCE_GAP_MS)
        return false;
    double fading = exp((double)(fleet->balanced_ms - now_ms) / FADE_MS);
    fleet->balanced_ms = now_ms;
    int64_t taken = 0;
    int tries = 0;
    for (size_t i = 0; i < fleet->workers.count; i++) {
        FleetWorker *worker = fleet->workers.items[(i + fleet->turn) % fleet->workers.count];
        worker->recent_starts *= fading;
        if (tries == BATCHES_PER_TICK)
            continue;
        int64_t depth = depth_of(slurm, worker);
        if (worker->unstarted > 4 * depth) {
            tries++;
            taken += take_back(slurm, worker, worker->unstarted - 2 * depth, NULL);
        } else if (worker_is_running(worker) && !worker->unstarted && free_room(worker).cpus > 0) {
            tries++;
            FleetWorker *busy = most_behind(slurm, worker->kind, now_ms);
            int64_t wanted = free_room(worker).cpus + (int64_t)worker->recent_starts;
            if (busy)
                taken += take_back(slurm, busy, MIN(wanted, (busy->unstarted + 1) / 2), worker);
        }
    }
    fleet->turn += (size_t)tries;
    return taken > 0;
}

/* Free room is filled everywhere before any worker is given more than it can start. */
bool backlogs_refill(Slurm *slurm)
{
    Fleet *fleet = &slurm->fleet;
    int64_t now_ms = clock_steady_ms();
    size_t count = fleet->workers.count;
    if (!count || now_ms < fleet->next_refill_ms)
        return false;
    int batches = 0;
    for (size_t step = 0; step < 2 * count && fleet->unhanded.count; step++) {
        if (batches == BATCHES_PER_TICK || now_ms < fleet->next_refill_ms)
            break;
        FleetWorker *worker = fleet->workers.items[(fleet->turn + step) % count];
        if (!worker_is_running(worker))
            continue;
        int64_t wanted = step < count ? 0 : shortfall(slurm, worker);
        if (wanted || (step < count && free_room(worker).cpus > 0))
            batches += hand_out(slurm, worker, wanted, now_ms);
    }
    fleet->turn += (size_t)batches;
    runs_sift_waiting(slurm);
    return balance(slurm, now_ms) || batches;
}
