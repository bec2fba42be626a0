#include "pool/queue/upkeep.h"

#include "classad/lines.h"
#include "classad/print.h"
#include "pool/logs/outbox.h"
#include "pool/queue/admission.h"
#include "pool/queue/entries.h"
#include "pool/runs/engines.h"
#include "sys/clock.h"

/* Sweeps for the clock take at most about a twentieth of the service's time. */
enum { SWEEP_REST_FACTOR = 20 };

typedef struct {
    Task task;
    QueueWalk walk;
    int64_t began_ms;
} Sweep;

/* The fingerprint of the settings under which every job in the store was last settled. */
#define SETTLED_UNDER "settled_under"

static int64_t fingerprint(const Settings *settings)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf text = {0};
    const Machine *machine = &settings->machine;
    Ad *steady = ad_copy(&arena, machine->ad);
    ad_remove(steady, "EnteredCurrentState");
    ad_remove(steady, "EnteredCurrentActivity");
    ad_remove(steady, "TotalDisk");
    ad_remove(steady, "TotalSlotDisk");
    if (!config_is_set(settings->config, "DISK"))
        ad_set_int(steady, "Disk", machine->total.of[RESOURCE_DISK] / (GIB / KIB));

    buf_add_cstr(&text, PLIMSOLL_VERSION);
    buf_printf(&text, " %d %d\n", settings->packs, settings->grows_in_place);
    ad_store(&text, steady);
    rules_write(&text, settings->rules);
    for (size_t i = 0; i < machine->count; i++) {
        if (machine->resources[i].rounding)
            expr_print(&text, machine->resources[i].rounding, SYNTAX_STORED);
    }
    return (int64_t)(str_hash(buf_str(&text)) | 1);
}

static void settle(Pool *pool, const Site *site, Entry *entry, void *context)
{
    (void)context;
    if (!job_is_executing(&entry->job))
        queue_save(pool, site, entry);
}

static bool step_sweep(Pool *pool, Task *task)
{
    Sweep *sweep = (Sweep *)task;
    if (queue_walk(pool, &sweep->walk, settle, NULL))
        return true;

    int64_t now_ms = clock_steady_ms();
    if (sweep->walk.filter == JOBS_WATCHED) {
        pool->next_sweep_ms = now_ms + (now_ms - sweep->began_ms) * SWEEP_REST_FACTOR;
    } else {
        if (--pool->full_sweeps == 0)
            store_put_counter(pool->store, SETTLED_UNDER, fingerprint(pool->settings));
        pool->commit_due = true;
    }
    return false;
}

static void begin_sweep(Pool *pool, JobFilter filter)
{
    Sweep *sweep = xmalloc(sizeof *sweep);
    *sweep = (Sweep){.task.step = step_sweep, .walk.filter = filter, .began_ms = clock_steady_ms()};
    pool_add_task(pool, &sweep->task);
}

void upkeep_sweep_all(Pool *pool)
{
    if (store_get_counter(pool->store, SETTLED_UNDER) == fingerprint(pool->settings))
        return;
    store_put_counter(pool->store, SETTLED_UNDER, 0);
    pool->full_sweeps++;
    begin_sweep(pool, JOBS_ALL);
}

static bool step_trim(Pool *pool, Task *task)
{
    (void)task;
    clusters_flush(pool);
    return store_trim_history(pool->store, pool->settings->max_history);
}

void upkeep_tick(Pool *pool)
{
    if (clock_steady_ms() >= pool->next_sweep_ms) {
        pool->next_sweep_ms = INT64_MAX;
        begin_sweep(pool, JOBS_WATCHED);
    }
    if (outbox_is_blocked(pool->outbox)) {
        outbox_retry(pool->outbox);
        pool->commit_due = true;
    }
    store_look_at_disk(pool->store);
    if (pool->admitting.waits_for_room && !store_is_short_of_room(pool->store))
        admission_resume(pool);
    if (engines_follow_size(pool, pool->settings))
        upkeep_sweep_all(pool);

    /* An engine does not say when it has room again. */
    pool->plan_due = true;

    Task *trim = xmalloc(sizeof *trim);
    *trim = (Task){.step = step_trim};
    pool_add_task(pool, trim);
}
