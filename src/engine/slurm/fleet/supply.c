#include "engine/slurm/fleet/fleet.h"
#include "sys/clock.h"

#include <math.h>

enum { GATHER_MS = 30, REVIEW_GAP_MS = 1000 };

/* Of one kind of worker. */
typedef struct {
    uint64_t kind;
    const SlurmRun *sample; /* a run that waits for one; or NULL */
    double wanted;          /* in workers, beyond those that run */
    int64_t pending;
} Need;

typedef VEC(Need) Needs;

static Need *need_of(Needs *needs, uint64_t kind)
{
    VEC_EACH(need, needs) {
        if (need->kind == kind)
            return need;
    }
    VEC_PUSH(needs, (Need){.kind = kind});
    return &VEC_LAST(needs);
}

static double share_of(NodeSize part, NodeSize whole)
{
    return fmax(fmax((double)part.cpus / (double)whole.cpus,
                     (double)part.memory_mib / (double)whole.memory_mib),
                whole.gpus ? (double)part.gpus / (double)whole.gpus : 0);
}

static void add_up_needs(Slurm *slurm, Needs *needs)
{
    VEC_EACH(each, &slurm->fleet.unhanded) {
        const SlurmRun *run = *each;
        if (run->stage != STAGE_OPEN || run->batch || run->has_news)
            continue;
        Need *need = need_of(needs, run->kind);
        need->sample = need->sample ?: run;
        need->wanted += share_of(run->need, worker_size(&slurm->options, run->need.gpus));
    }
    VEC_EACH(each, &slurm->fleet.workers) {
        const FleetWorker *worker = *each;
        NodeSize load = worker->taken;
        size_add(&load, worker->queued, 1);
        if (worker_is_running(worker) && worker->unstarted)
            need_of(needs, worker->kind)->wanted += fmax(share_of(load, worker->size) - 1, 0);
        else if (!worker->run->holder.array && !worker->is_leaving)
            need_of(needs, worker->kind)->pending++;
    }
}

/* The excess of a backlog is served by another like the worker that has it. */
static void order_worker(Slurm *slurm, const Need *need)
{
    AUTO_ARENA Arena arena = {0};
    const SlurmRun *like = NULL;
    VEC_EACH(worker, &slurm->fleet.workers) {
        if (!need->sample && !like && (*worker)->kind == need->kind && worker_is_running(*worker))
            like = (*worker)->run;
    }
    if (!like && !need->sample)
        return;
    RunOrder order = like ? run_order(like) : worker_order(&arena, slurm, need->sample);
    SlurmRun *run = xcalloc(1, sizeof *run);
    order_put(&run->order, &order);
    buf_add(&run->shape, buf_str(like ? &like->batch->shape : &need->sample->shape));
    run->is_worker = true;
    run->ordered_ms = clock_steady_ms();
    VEC_PUSH(&slurm->waiting, run);
    fleet_add(slurm, run);
}

/* The latest go first: they are furthest back in Slurm's queue. */
static void withdraw_pending(Slurm *slurm, uint64_t kind, int64_t count)
{
    for (size_t i = slurm->fleet.workers.count; count > 0 && i-- > 0;) {
        FleetWorker *worker = slurm->fleet.workers.items[i];
        if (worker->kind == kind && !worker->run->holder.array && !worker->is_leaving) {
            fleet_dismiss(worker);
            count--;
        }
    }
}

/* One that is idle while runs wait is of another kind, or has too little time left for them. */
static void make_way(Slurm *slurm)
{
    VEC_EACH(worker, &slurm->fleet.workers) {
        if (worker_is_running(*worker) && (*worker)->has_reported && !(*worker)->open &&
            clock_steady_ms() - (*worker)->handed_ms >= REVIEW_GAP_MS)
            fleet_dismiss(*worker);
    }
}

static int64_t lacking(const Need *need)
{
    return (int64_t)ceil(need->wanted - 1e-6) - need->pending;
}

/* Kinds take turns, so that one with many runs leaves some workers for the rest. */
static bool order_workers(Slurm *slurm, Needs *needs)
{
    Fleet *fleet = &slurm->fleet;
    int64_t most = MIN(slurm->options.max_workers, MAX(slurm->limits.job_count / 2, 1));
    for (bool lacks = true; lacks;) {
        lacks = false;
        VEC_EACH(need, needs) {
            if (lacking(need) <= 0)
                continue;
            if ((int64_t)fleet->workers.count >= most)
                return false;
            order_worker(slurm, need);
            need->pending++;
            lacks = true;
        }
    }
    return true;
}

void fleet_follow_demand(Slurm *slurm)
{
    Fleet *fleet = &slurm->fleet;
    int64_t now_ms = clock_steady_ms();
    bool is_gathering = fleet->unhanded.count &&
                        now_ms - VEC_LAST(&fleet->unhanded)->ordered_ms < GATHER_MS &&
                        now_ms - fleet->unhanded.items[0]->ordered_ms < REVIEW_GAP_MS;
    if (now_ms < fleet->next_review_ms || is_gathering ||
        (!fleet->unhanded.count && !fleet->workers.count))
        return;
    fleet->next_review_ms = now_ms + REVIEW_GAP_MS;

    AUTO_VEC Needs needs = {0};
    add_up_needs(slurm, &needs);
    bool has_all = now_ms < fleet->next_order_ms || order_workers(slurm, &needs);
    if (!has_all && fleet->unhanded.count)
        make_way(slurm);

    /* A place in Slurm's queue is worth keeping through a pause, as between a DAG's stages. */
    bool has_surplus = false;
    VEC_EACH(need, &needs)
        has_surplus |= lacking(need) < 0;
    fleet->surplus_ms = has_surplus ? fleet->surplus_ms ?: now_ms : 0;
    if (!has_surplus ||
        (has_all && now_ms - fleet->surplus_ms < slurm->options.worker_idle_s * 1000))
        return;
    VEC_EACH(need, &needs)
        withdraw_pending(slurm, need->kind, -lacking(need));
}
