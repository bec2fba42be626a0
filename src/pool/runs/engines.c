#include "pool/runs/engines.h"

#include "classad/lines.h"
#include "pool/runs/reports.h"
#include "pool/runs/runs.h"
#include "sys/clock.h"
#include "sys/resources.h"

Engine *engine_of_kind(const Pool *pool, const EngineKind *kind)
{
    return pool->engines[kind - pool->host.engines];
}

static void take_log_line(void *context, const char *line)
{
    pool_log(context, "%s", line);
}

static bool configure(Engine *engine, const Settings *settings, Error *err)
{
    AUTO_BUF Buf machine_ad = {0};
    ad_store(&machine_ad, settings->machine.ad);
    return engine_configure(engine, settings->config, buf_str(&machine_ad), err);
}

static bool open_engine(Pool *pool, const EngineKind *kind, const Settings *settings, Error *err)
{
    Engine **engine = &pool->engines[kind - pool->host.engines];
    *engine = kind->open(&(EngineHost){.loop = pool->host.loop,
                                       .home = pool->host.home,
                                       .report = reports_take,
                                       .log = take_log_line,
                                       .context = pool});
    if (configure(*engine, settings, err))
        return true;
    engine_close(*engine);
    *engine = NULL;
    return false;
}

static bool recover(Pool *pool, const EngineKind *kind, Error *err)
{
    Engine **engine = &pool->engines[kind - pool->host.engines];
    MAP_EACH(entry, &pool->runs) {
        ActiveRun *run = entry->value;
        if (run->kind == kind)
            run->slot.engine = *engine;
    }
    if (engine_recover(*engine, err))
        return true;
    engine_close(*engine);
    *engine = NULL;
    return false;
}

bool engines_follow_size(Pool *pool, Settings *settings)
{
    if (engine_kind_is_here(settings->engine))
        return false;

    NodeSize node = settings->engine->largest_node(engine_of_kind(pool, settings->engine), NULL);
    Machine *machine = &settings->machine;
    Amounts before = machine->total;
    machine_set_total(machine, RESOURCE_CPUS, node.cpus);
    machine_set_total(machine, RESOURCE_MEMORY, node.memory_mib);
    machine_set_total(machine, RESOURCE_GPUS, node.gpus);
    machine_set_total(machine, RESOURCE_DISK, TIB);
    return memcmp(&before, &machine->total, sizeof before) != 0;
}

static void complete_machine(Pool *pool, Settings *settings)
{
    const MeterNote *meter = engine_meter(pool->engines[0]);
    Ad *ad = settings->machine.ad;
    if (meter) {
        ad_set_string(ad, "PlimsollMeter", meter->name);
        ad_set_string(ad, "PlimsollMeterReason", meter->why);
    }
    ad_set_string(ad, "PlimsollEngine", settings->engine->name);
    if (*slurm_allocation())
        ad_set_string(ad, "PlimsollAllocation", slurm_allocation());
    ad_set_int(ad, "EnteredCurrentState", clock_epoch_s());
    ad_set_int(ad, "EnteredCurrentActivity", clock_epoch_s());
    engines_follow_size(pool, settings);
}

static bool open_if_wanted(Pool *pool, const EngineKind *kind, Settings *settings, Error *err)
{
    return engine_of_kind(pool, kind) ||
           (open_engine(pool, kind, settings, err) && recover(pool, kind, err));
}

bool engines_configure(Pool *pool, Settings *settings, Error *err)
{
    for (const EngineKind *kind = pool->host.engines; kind->name; kind++) {
        Engine *engine = engine_of_kind(pool, kind);
        if (engine && !configure(engine, settings, err))
            return false;
    }
    if (!open_if_wanted(pool, settings->engine, settings, err))
        return false;
    complete_machine(pool, settings);
    return true;
}

/* This machine's engine is first: its choice of meter must come before the service has a child. */
bool engines_open(Pool *pool, Error *err)
{
    const EngineKind *first = pool->host.engines;
    Settings *settings = pool->settings;
    if (!runs_find(pool, err) || !open_engine(pool, first, settings, err) ||
        !open_if_wanted(pool, settings->engine, settings, err))
        return false;
    complete_machine(pool, settings);
    if (!recover(pool, first, err))
        return false;
    for (const EngineKind *kind = pool->host.engines; kind->name; kind++) {
        if (runs_count(pool, kind) && !open_if_wanted(pool, kind, settings, err))
            return false;
    }
    runs_end_lost(pool);
    return true;
}

void engines_note_commit(Pool *pool)
{
    for (const EngineKind *kind = pool->host.engines; kind->name; kind++) {
        if (engine_of_kind(pool, kind))
            engine_committed(engine_of_kind(pool, kind));
    }
}

void engines_close(Pool *pool)
{
    for (const EngineKind *kind = pool->host.engines; kind->name; kind++)
        engine_close(engine_of_kind(pool, kind));
}
