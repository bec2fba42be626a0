#include "pool/logs/outbox.h"
#include "pool/queue/admission.h"
#include "pool/queue/answers.h"
#include "pool/queue/changes.h"
#include "pool/queue/intake.h"
#include "pool/queue/spooled.h"
#include "pool/queue/unslotted.h"
#include "pool/queue/upkeep.h"
#include "pool/runs/autosize.h"
#include "pool/runs/engines.h"
#include "pool/runs/pilots.h"
#include "pool/runs/runs.h"
#include "pool/runs/schedule.h"
#include "pool/runs/shapes.h"
#include "pool/runs/slot_ads.h"
#include "sys/clock.h"

enum { GROUP_COMMIT_MS = 10, SLICE_NS = 2000000 };

static int64_t largest_mib_of(void *context, const Ad *job)
{
    const Pool *pool = context;
    const EngineKind *kind = pool->settings->engine;
    const Engine *engine = engine_of_kind(pool, kind);
    return engine ? kind->largest_node(engine, job).memory_mib : INT64_MAX;
}

Site pool_site(Pool *pool)
{
    return (Site){
        .rules = pool->settings->rules,
        .machine = &pool->settings->machine,
        .max_evictions = pool->settings->max_evictions,
        .now_ms = clock_epoch_ms(),
        .has_leases = pool->settings->engine->has_leases,
        .packs = pool->settings->packs,
        .grows_in_place = pool->settings->grows_in_place,
        .lends = pool->settings->lends_memory,
        .logs_every_job = pool->settings->event_log != NULL,
        .model_of = autosize_model_of,
        .largest_mib_of = engine_kind_is_here(pool->settings->engine) ? NULL : largest_mib_of,
        .may_start_unslotted = pool->settings->start_local || pool->settings->start_scheduler
                                   ? unslotted_may_start
                                   : NULL,
        .context = pool};
}

void pool_log(Pool *pool, const char *format, ...)
{
    AUTO_BUF Buf line = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&line, format, arguments);
    va_end(arguments);
    pool->host.log(pool->host.context, buf_cstr(&line));
}

void pool_add_task(Pool *pool, Task *task)
{
    VEC_PUSH(&pool->tasks, task);
}

static void free_task(Task *task)
{
    if (task->discard)
        task->discard(task);
    free(task);
}

static void call_for_commit(void *pool)
{
    ((Pool *)pool)->commit_due = true;
}

static void call_for_plan(void *pool)
{
    ((Pool *)pool)->plan_due = true;
}

Pool *pool_open(const PoolHost *host, Settings *settings, Error *err)
{
    Store *store = store_open(host->home, host->on_network, err);
    if (!store)
        return NULL;
    Pool *pool = xmalloc(sizeof *pool);
    *pool = (Pool){.host = *host,
                   .settings = settings,
                   .store = store,
                   .outbox = outbox_new(),
                   .commit_due = true,
                   .plan_due = true,
                   .spool_sweep_due = true,
                   .commit_timer = {.due = call_for_commit, .context = pool},
                   .await_timer = {.due = call_for_commit, .context = pool},
                   .plan_timer = {.due = call_for_plan, .context = pool}};
    shapes_load(pool);
    admission_resume(pool);
    changes_resume(pool);
    if (engines_open(pool, err)) {
        upkeep_sweep_all(pool);
        if (pool_work(pool, err))
            return pool;
    }
    pool_close(pool);
    return NULL;
}

void pool_close(Pool *pool)
{
    if (!pool)
        return;
    loop_disarm(pool->host.loop, &pool->commit_timer);
    loop_disarm(pool->host.loop, &pool->await_timer);
    loop_disarm(pool->host.loop, &pool->plan_timer);
    answers_close(pool);
    outbox_dismiss_writer(pool->outbox);
    engines_close(pool);
    runs_free(pool);
    VEC_EACH(task, &pool->tasks)
        free_task(*task);
    VEC_FREE(&pool->tasks);
    VEC_FREE(&pool->admitting.clusters);
    VEC_FREE(&pool->admitting.waits);
    VEC_FREE(&pool->dirty_clusters);
    VEC_FREE(&pool->orders_due);
    VEC_FREE(&pool->departed);
    buf_free(&pool->unwanted_spool);
    autosize_free(pool);
    shapes_free(pool);
    programs_free(pool);
    plan_free(&pool->plan);
    clusters_free(pool);
    outbox_free(pool->outbox);
    store_close(pool->store);
    arena_free(&pool->scratch);
    free(pool);
}

bool pool_reconfigure(Pool *pool, Settings *settings, Error *err)
{
    if (!engines_configure(pool, settings, err)) {
        Error ignored;
        engines_configure(pool, pool->settings, &ignored);
        return false;
    }
    pool->settings = settings;
    runs_follow_settings(pool);
    shapes_load(pool);
    upkeep_sweep_all(pool);
    return true;
}

static void reserve(Pool *pool, CallerId caller, int32_t count)
{
    int32_t first = store_reserve_clusters(pool->store, count);
    answer_after_commit(
        pool, caller, 0,
        (Reply){.number = first,
                .error = first ? STR("") : STR("the pool has run out of cluster ids")});
}

static void describe_slots(Pool *pool, CallerId caller)
{
    AUTO_BUF Buf ads = {0};
    slot_ads_write(pool, &ads);
    answer_now(pool, caller, (Reply){.text = buf_str(&ads)});
}

void pool_serve(Pool *pool, CallerId caller, const Request *request, Intake **intake)
{
    arena_reset(&pool->scratch);
    switch (request->kind) {
    case REQUEST_RESERVE:
        reserve(pool, caller, request->count);
        break;
    case REQUEST_CHANGE:
        changes_begin(pool, caller, request);
        break;
    case REQUEST_SLOTS:
        describe_slots(pool, caller);
        break;
    case REQUEST_AWAIT:
        answer_at_rest(pool, caller, request);
        break;
    default:
        intake_take(pool, caller, request, intake);
    }
}

/* Tasks and admission take turns, until they are done or others have waited long enough. */
static void do_slice(Pool *pool)
{
    int64_t end_ns = clock_steady_ns() + SLICE_NS;
    while ((pool->tasks.count || admission_has_work(pool)) && clock_steady_ns() < end_ns) {
        clusters_trim(pool);
        if (admission_has_work(pool))
            admission_work(pool);
        if (pool->tasks.count == 0)
            continue;
        Task *task = pool->tasks.items[0];
        VEC_REMOVE(&pool->tasks, 0);
        if (task->step(pool, task))
            pool_add_task(pool, task);
        else
            free_task(task);
    }
}

static bool commit(Pool *pool, Error *err)
{
    pool->commit_due = false;
    loop_disarm(pool->host.loop, &pool->commit_timer);
    clusters_flush(pool);
    programs_flush(pool);
    outbox_store(pool);
    if (!store_commit(pool->store, err))
        return false;

    engines_note_commit(pool);
    VEC_EACH(job, &pool->departed)
        engine_forget_job(pool->host.home, *job);
    pool->departed.count = 0;
    spooled_clear(pool);
    runs_send_changes(pool);
    outbox_deliver(pool);
    answers_note_commit(pool);
    return true;
}

bool pool_is_committed(const Pool *pool)
{
    return !store_has_changes(pool->store) && pool->dirty_clusters.count == 0;
}

/* Commits are grouped only while there is other work to get on with. */
static bool must_commit_now(const Pool *pool)
{
    bool is_quiet = pool->shapes.count == 0 && pool->tasks.count == 0 && !admission_has_work(pool);
    return pool->commit_due || store_has_failed(pool->store) ||
           (is_quiet && pool->dirty_clusters.count);
}

bool pool_work(Pool *pool, Error *err)
{
    do_slice(pool);

    /* A raised lease must reach a guard before the raised limit that the commit lets go. */
    if (pool->plan_due && pool->orders_due.count)
        schedule_growth(pool);
    if (must_commit_now(pool) && !commit(pool, err))
        return false;

    /* Jobs start before the disk is synced for the client that submitted them. */
    if (pool->plan_due)
        schedule(pool);

    /* A run that left its room empty is no part of a stream, and somebody may be waiting for it. */
    bool has_fewer_runs = pool->runs.count < pool->runs_last_turn;
    pool->runs_last_turn = pool->runs.count;
    if (has_fewer_runs && !pool_is_committed(pool) && !commit(pool, err))
        return false;
    if (!answers_send(pool, err))
        return false;

    if (!pool_is_committed(pool) && !pool->commit_timer.armed)
        loop_arm(pool->host.loop, &pool->commit_timer, GROUP_COMMIT_MS);
    return true;
}

bool pool_has_work_in_hand(const Pool *pool)
{
    return pool->tasks.count || admission_has_work(pool) || pool->commit_due || pool->plan_due;
}

void pool_tick(Pool *pool)
{
    spooled_sweep(pool);
    upkeep_tick(pool);
    pilots_tick(pool);
}

void pool_drain(Pool *pool, bool fast)
{
    pool->draining = true;
    Site site = pool_site(pool);
    MAP_EACH(each, &pool->runs) {
        Slot *slot = &((ActiveRun *)each->value)->slot;
        Entry entry;
        if (!queue_load(pool, slot->run.job, &entry))
            continue;
        slot->stops_fast |= fast;
        job_vacate(&site, &entry.job, REASON_VACATE_SHUTDOWN, STR("The pool was turned off"));
        queue_save(pool, &site, &entry);
        run_order_change(pool, slot->run.job);
    }
}

size_t pool_count_runs(const Pool *pool, bool here_only)
{
    return here_only ? runs_count(pool, pool->host.engines) : pool->runs.count;
}

bool pool_is_out_of_time(const Pool *pool)
{
    if (!pool->host.cutoff_ms || !engine_kind_is_here(pool->settings->engine))
        return false;
    bool are_all_withheld =
        pool->shapes.count && !pool->stale_shapes.count && !waiting_first(&pool->waiting);
    return clock_steady_ms() >= pool->host.cutoff_ms ||
           (are_all_withheld && !pool->node.leases.count);
}

bool pool_is_idle(Pool *pool)
{
    if (pool->runs.count || pool->shapes.count || pool_has_work_in_hand(pool) ||
        !pool_is_committed(pool) || pool->admitting.waits_for_room ||
        outbox_needs_service(pool->outbox))
        return false;
    arena_reset(&pool->scratch);
    return store_get_jobs(pool->store, JOBS_WATCHED, key_range((JobId){0}), 1, &pool->scratch)
               .count == 0;
}
