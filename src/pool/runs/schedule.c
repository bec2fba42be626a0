#include "pool/runs/schedule.h"

#include "engine/allocation.h"
#include "pool/runs/engines.h"
#include "pool/runs/runs.h"
#include "pool/runs/shapes.h"
#include "sys/clock.h"

#include <unistd.h>

enum {
    STARTS_PER_TURN = 256,
    SPARE_DESCRIPTORS = 24,
};

/* Each guard takes one of the service's descriptors, and some must be left for commands. */
static bool has_descriptor_for_run(const Pool *pool)
{
    if (pool->runs.count < SPARE_DESCRIPTORS / 2 || !engine_kind_is_here(pool->settings->engine))
        return true;
    size_t limit = (size_t)getdtablesize();
    return pool->runs.count + SPARE_DESCRIPTORS + limit / 16 < limit;
}

static bool may_start_jobs(Pool *pool, int64_t now_ms)
{
    return pool->shapes.count && !pool->draining && now_ms >= pool->next_start_ms &&
           !store_has_failed(pool->store) && !store_is_short_of_room(pool->store) &&
           has_descriptor_for_run(pool);
}

static void describe_node(Pool *pool, int64_t now_ms)
{
    Node *node = &pool->node;
    node->total = pool->settings->machine.total;
    node->patience_ms = NODE_PATIENCE_MS;
    node->grow_wait_ms = pool->settings->grow_wait_ms;
    if (now_ms < pool->next_measure_ms || (!pool->shapes.count && !node->leases.count))
        return;
    pool->next_measure_ms = now_ms + NODE_MEASURE_EVERY_MS;
    MachineMemory memory = pool->host.measure(pool->host.context);
    node->spare_mib = memory.spare_mib;
    node->is_threatened = memory.is_threatened;
}

static void favour_first(Pool *pool, const Site *site, Shape *shape)
{
    Entry entry;
    if (!shape_open_first(pool, shape, &entry))
        return;
    entry.job.state.is_favoured = true;
    queue_save(pool, site, &entry);
}

static void obey(Pool *pool, const Site *site, const Order *order, int64_t now_ms)
{
    Slot *slot = order->lease->owner;
    Entry entry;
    pool->plan_due |= order->kind == ORDER_HOLD && !slot->may_wait;
    if (slot_obey(slot, order, now_ms) || !queue_load(pool, slot->run.job, &entry))
        return;
    slot_obey_with_job(slot, site, &entry.job, order);
    queue_save(pool, site, &entry);
    run_order_change(pool, slot->run.job);
}

static bool has_time_for(Pool *pool, const Job *job)
{
    const PoolHost *host = &pool->host;
    if (!host->cutoff_ms || !engine_kind_is_here(pool->settings->engine) ||
        job_is_unslotted(job->ad))
        return true;
    Program *program = program_take(pool, job->ad);
    int64_t stated_s = ad_get_int(job->ad, "BatchRuntime", 0);
    int64_t needs_ms =
        run_expected_ms(MIN(MAX(stated_s, 0), INT32_MAX) * 1000, &program->forecast, host->span_ms);
    program_release(pool, program);
    return needs_ms < host->cutoff_ms - clock_steady_ms();
}

static void start_first(Pool *pool, const Site *site, Shape *shape)
{
    Entry entry;
    if (!shape_open_first(pool, shape, &entry))
        return;
    if (!has_time_for(pool, &entry.job)) {
        shape_withhold_first(shape);
        return;
    }

    /* What the rules said when the job was last saved may no longer hold. */
    if (entry.job.state.watched || pool->full_sweeps)
        job_settle(site, &entry.job);
    else
        entry.job.startable = true;
    if (entry.job.startable)
        run_start(pool, site, &entry.job, &shape->first);
    queue_save(pool, site, &entry);
}

/* An engine that is elsewhere is given jobs in their order. */
static Shape *next_to_hand_over(const Pool *pool)
{
    Shape *first = waiting_first(&pool->waiting);
    const Engine *engine = engine_of_kind(pool, pool->settings->engine);
    return first && (first->first.is_unslotted || engine_has_room(engine)) ? first : NULL;
}

/* Returns whether it started a job, or found that it could not. */
static bool plan_and_apply(Pool *pool, const Site *site, bool is_committed)
{
    static const Waiting nobody;
    int64_t now_ms = clock_steady_ms();
    bool is_here = engine_kind_is_here(pool->settings->engine);
    bool may_start = is_committed && may_start_jobs(pool, now_ms);
    if (may_start)
        shapes_refresh(pool, site);
    describe_node(pool, now_ms);
    pool->plan_due = false;

    Plan *decided = &pool->plan;
    plan(&pool->node, is_here && may_start ? &pool->waiting : &nobody, now_ms, decided);
    if (decided->favour)
        favour_first(pool, site, decided->favour);
    VEC_EACH(order, &decided->orders)
        obey(pool, site, order, now_ms);
    Shape *start = is_here || !may_start ? decided->start : next_to_hand_over(pool);
    if (start)
        start_first(pool, site, start);
    return start;
}

void schedule_growth(Pool *pool)
{
    Site site = pool_site(pool);
    plan_and_apply(pool, &site, false);
    pool->plan_due = true;
}

void schedule(Pool *pool)
{
    Site site = pool_site(pool);
    for (int starts = 0; starts < STARTS_PER_TURN && plan_and_apply(pool, &site, true); starts++)
        continue;
    slots_send_rooms(&pool->node);

    int64_t wake_ms = pool->plan.wake_ms;
    if (pool->plan.watches_machine)
        wake_ms = MIN(wake_ms, pool->next_measure_ms);
    if (wake_ms == INT64_MAX)
        loop_disarm(pool->host.loop, &pool->plan_timer);
    else
        loop_arm(pool->host.loop, &pool->plan_timer, MAX(wake_ms - clock_steady_ms(), 1));
}
