#include "pool/runs.h"

#include "classad/lines.h"
#include "pool/growth.h"
#include "sys/clock.h"
#include "sys/resources.h"

enum { PAUSE_AFTER_TROUBLE_MS = 1000 };

static void stop_stray(Pool *pool, const RunReport *report)
{
    if (report->kind != RUN_ALIVE)
        return;
    engine_stop(pool->local, report->run, STOP_AT_ONCE);
    if (pool->slurm)
        engine_stop(pool->slurm, report->run, STOP_AT_ONCE);
}

static void take_report(void *context, const RunReport *report)
{
    Pool *pool = context;
    Entry entry;
    if (!queue_load(pool, report->run.job, &entry)) {
        if (!store_has_failed(pool->store))
            stop_stray(pool, report);
        return;
    }

    /* The last service ordered this run, and died before it committed that. */
    Job *job = &entry.job;
    if (job->run == RUN_OVER && report->run.attempt == job->attempt + 1 && report->ticket.len) {
        job_dispatch(job, report->ticket);
        slot_adopt(pool, job);
    }
    Slot *slot = slot_find(pool, job->id);
    if (!slot || report->run.attempt != job->attempt) {
        stop_stray(pool, report);
        return;
    }

    Site site = pool_site(pool);
    job_take_report(&site, job, report);
    if (report->kind == RUN_ENDED && report->code == REASON_VACATE_STARTER_ERROR)
        pool->next_start_ms = clock_steady_ms() + PAUSE_AFTER_TROUBLE_MS;
    if (job->run == RUN_OVER) {
        slot_free(pool, slot);
    } else if (report->kind == RUN_ALIVE) {
        /* It may have missed an edit or a stop. */
        slot->is_known = true;
        slot_order_change(pool, job->id);
    } else if (report->kind == RUN_WANTS_MEMORY) {
        growth_ask(pool, slot, report);
    } else if (report->kind == RUN_USAGE) {
        growth_note_usage(pool, slot, job);
    }
    queue_save(pool, &site, &entry);
}

static void take_log_line(void *context, const char *line)
{
    pool_log(context, "%s", line);
}

static EngineHost engine_host(Pool *pool)
{
    return (EngineHost){.loop = pool->host.loop,
                        .home = pool->host.home,
                        .report = take_report,
                        .log = take_log_line,
                        .context = pool};
}

bool runs_follow_cluster_size(Pool *pool, Settings *settings)
{
    if (!settings->uses_slurm)
        return false;

    NodeSize node = engine_slurm_largest_node(pool->slurm);
    Machine *machine = &settings->machine;
    Amounts before = machine->total;
    machine_set_total(machine, RESOURCE_CPUS, node.cpus);
    machine_set_total(machine, RESOURCE_MEMORY, node.memory_mib);
    machine_set_total(machine, RESOURCE_GPUS, node.gpus);
    machine_set_total(machine, RESOURCE_DISK, TIB);
    return memcmp(&before, &machine->total, sizeof before) != 0;
}

static bool configure_engine(Engine *engine, const Settings *settings, Error *err)
{
    AUTO_BUF Buf machine_ad = {0};
    ad_store(&machine_ad, settings->machine.ad);
    return engine_configure(engine, settings->config, buf_str(&machine_ad), err);
}

static bool open_slurm(Pool *pool, const Settings *settings, Error *err)
{
    EngineHost host = engine_host(pool);
    pool->slurm = engine_open_slurm(&host);
    if (configure_engine(pool->slurm, settings, err) && engine_recover(pool->slurm, err))
        return true;
    engine_close(pool->slurm);
    pool->slurm = NULL;
    return false;
}

bool runs_configure(Pool *pool, Settings *settings, Error *err)
{
    /* The local engine is first: its choice of meter must come before the service has a child. */
    if (!configure_engine(pool->local, settings, err))
        return false;
    if (pool->slurm ? !configure_engine(pool->slurm, settings, err)
                    : settings->uses_slurm && !open_slurm(pool, settings, err))
        return false;

    const MeterNote *meter = engine_meter(pool->local);
    Ad *ad = settings->machine.ad;
    ad_set_string(ad, "PlimsollMeter", meter->name);
    ad_set_string(ad, "PlimsollMeterReason", meter->why);
    ad_set_string(ad, "PlimsollEngine", settings->uses_slurm ? "slurm" : "local");
    if (*slurm_allocation())
        ad_set_string(ad, "PlimsollAllocation", slurm_allocation());
    ad_set_int(ad, "EnteredCurrentState", clock_epoch_s());
    ad_set_int(ad, "EnteredCurrentActivity", clock_epoch_s());
    runs_follow_cluster_size(pool, settings);
    return true;
}

static void walk_active_jobs(Pool *pool, QueueVisitor *visit, void *context)
{
    QueueWalk walk = {.filter = JOBS_ACTIVE};
    while (queue_walk(pool, &walk, visit, context))
        continue;
}

static void rebuild_slot(Pool *pool, const Site *site, Entry *entry, void *context)
{
    (void)site, (void)context;
    Slot *old = slot_find(pool, entry->job.id);
    if (old)
        slot_free(pool, old);
    slot_adopt(pool, &entry->job);
    slot_order_change(pool, entry->job.id);
}

void runs_rebuild_slots(Pool *pool)
{
    walk_active_jobs(pool, rebuild_slot, NULL);
}

static void doubt_run(Pool *pool, const Site *site, Entry *entry, void *has_slurm_runs)
{
    (void)site;
    Slot *slot = slot_adopt(pool, &entry->job);
    slot->is_known = false;
    *(bool *)has_slurm_runs |= slot->in_slurm;
}

static void end_if_lost(Pool *pool, const Site *site, Entry *entry, void *context)
{
    (void)context;
    Slot *slot = slot_find(pool, entry->job.id);
    if (!slot || slot->is_known)
        return;
    job_take_report(site, &entry->job,
                    &(RunReport){.run = slot->run,
                                 .kind = RUN_ENDED,
                                 .ending = ENDED_BY_LOSS,
                                 .reason = STR("The run was lost while the pool was down")});
    slot_free(pool, slot);
    queue_save(pool, site, entry);
}

bool runs_open(Pool *pool, Error *err)
{
    bool has_slurm_runs = false;
    walk_active_jobs(pool, doubt_run, &has_slurm_runs);

    EngineHost host = engine_host(pool);
    pool->local = engine_open_local(&host);
    if (!runs_configure(pool, pool->settings, err) || !engine_recover(pool->local, err))
        return false;
    if (has_slurm_runs && !pool->slurm && !open_slurm(pool, pool->settings, err))
        return false;
    walk_active_jobs(pool, end_if_lost, NULL);
    return true;
}

void runs_close(Pool *pool)
{
    engine_close(pool->local);
    engine_close(pool->slurm);
    slots_free(pool);
}
