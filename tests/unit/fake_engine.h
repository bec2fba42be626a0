/* Engines that run nothing. They note what they are told, and a test makes their reports. */
#pragma once

#include "classad/lines.h"
#include "engine/backend.h"
#include "engine/kinds.h"

enum { FAKE_ROOM = 2, FAKE_NODE_MIB = 4096 };

typedef struct {
    RunId run;
    const Engine *engine;
    const EngineKind *kind;
    Str ticket;
    int32_t sequence;
    int64_t limit_mib, lease_mib, room_mib, used_mib;
    bool must_confirm; /* a lower lease */
    bool is_stopped, has_ended;
    StopManner manner;
} FakeRun;

/* Runs outlive an engine, as real ones do. */
static struct {
    Arena arena;
    VEC(FakeRun *) runs;
} fake;

typedef struct {
    Engine engine;
    const EngineKind *kind;
} FakeEngine;

static const EngineKind fake_kinds[3];

/* The job's run that has not ended, or NULL. */
static FakeRun *fake_run(JobId job)
{
    VEC_EACH(run, &fake.runs) {
        if (job_id_equal((*run)->run.job, job) && !(*run)->has_ended)
            return *run;
    }
    return NULL;
}

static size_t fake_count(const EngineKind *kind)
{
    size_t count = 0;
    VEC_EACH(run, &fake.runs)
        count += (*run)->kind == kind && !(*run)->has_ended;
    return count;
}

static void fake_report(FakeRun *run, RunReport report)
{
    bool is_numbered = report.kind == RUN_STARTED || report.kind == RUN_ENDED;
    report.run = run->run;
    report.sequence = is_numbered ? ++run->sequence : 0;
    report.ticket = is_numbered ? run->ticket : STR("");
    report.claim_mib = run->limit_mib;
    run->has_ended = report.kind == RUN_ENDED;
    run->engine->host.report(run->engine->host.context, &report);
}

static void fake_update(Engine *engine, const RunOrder *order)
{
    (void)engine;
    FakeRun *run = fake_run(order->run.job);
    run->limit_mib = order->memory_mib;
    run->room_mib = ad_get_int(ad_load(&fake.arena, order->slot_ad, NULL), SLOT_MEMORY_ROOM, 0);
}

static void fake_start(Engine *engine, const RunOrder *order)
{
    FakeRun *run = ARENA_NEW(&fake.arena, FakeRun);
    const Ad *slot = ad_load(&fake.arena, order->slot_ad, NULL);
    *run = (FakeRun){order->run, engine, ((FakeEngine *)engine)->kind,
                     arena_str(&fake.arena, order->ticket),
                     .lease_mib = ad_get_int(slot, SLOT_MEMORY_LEASE, 0)};
    VEC_PUSH_IN(&fake.arena, &fake.runs, run);
    fake_update(engine, order);
}

static void fake_stop(Engine *engine, RunId id, StopManner manner)
{
    FakeRun *run = fake_run(id.job);
    if (run && run->engine == engine) {
        run->is_stopped = true;
        run->manner = manner;
    }
}

static void fake_set_lease(Engine *engine, RunId id, LeaseOrder order)
{
    (void)engine;
    FakeRun *run = fake_run(id.job);
    int64_t least_mib = MAX(order.lease_mib, lease_snug_mib(run->used_mib));
    run->room_mib = order.room_mib;
    run->must_confirm |= order.is_shrink;
    run->lease_mib =
        order.is_shrink ? MIN(run->lease_mib, least_mib) : MAX(run->lease_mib, order.lease_mib);
}

static bool fake_configure(Engine *engine, const Config *config, Str machine_ad, Error *err)
{
    (void)engine, (void)config, (void)machine_ad, (void)err;
    return true;
}

static bool fake_recover(Engine *engine, Error *err)
{
    (void)err;
    VEC_EACH(each, &fake.runs) {
        FakeRun *run = *each;
        if (run->has_ended || run->kind != ((FakeEngine *)engine)->kind)
            continue;
        run->engine = engine;
        RunReport alive = sign_of_life(run->run, run->ticket);
        engine_report(engine, &alive);
    }
    return true;
}

static bool fake_has_room(const Engine *engine)
{
    return fake_count(((const FakeEngine *)engine)->kind) < FAKE_ROOM;
}

static void fake_committed(Engine *engine)
{
    (void)engine;
}

static void fake_close(Engine *engine)
{
    free(engine);
}

static Engine *fake_open(const EngineHost *host, const EngineKind *kind)
{
    static const EngineMethods methods = {.close = fake_close,
                                          .configure = fake_configure,
                                          .recover = fake_recover,
                                          .has_room = fake_has_room,
                                          .start = fake_start,
                                          .stop = fake_stop,
                                          .update = fake_update,
                                          .set_lease = fake_set_lease,
                                          .committed = fake_committed};
    FakeEngine *engine = xmalloc(sizeof *engine);
    *engine = (FakeEngine){{.methods = &methods, .host = *host}, kind};
    return &engine->engine;
}

static Engine *fake_open_here(const EngineHost *host)
{
    return fake_open(host, &fake_kinds[0]);
}

static Engine *fake_open_afar(const EngineHost *host)
{
    return fake_open(host, &fake_kinds[1]);
}

static NodeSize fake_largest_node(const Engine *engine, const Ad *job)
{
    (void)job;
    (void)engine;
    return (NodeSize){.cpus = 1, .memory_mib = FAKE_NODE_MIB};
}

static const EngineKind fake_kinds[3] = {
    {.name = "here", .open = fake_open_here, .has_leases = true},
    {.name = "afar", .open = fake_open_afar, .largest_node = fake_largest_node},
};
