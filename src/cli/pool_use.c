#include "cli/pool_use.h"

#include "base/map.h"
#include "cli/node_waits.h"
#include "engine/kinds.h"
#include "job/memory.h"
#include "job/pacing.h"
#include "job/program.h"
#include "job/restarts.h"
#include "place/gain.h"
#include "policy/concurrency.h"
#include "sizing/timeline.h"

#include <inttypes.h>
#include <math.h>

/* Beyond this many, jobs are too unlike for an estimate. */
enum { MOST_GROUPS = 1024 };

/* Jobs that used less of the pool than this had no reason to think of it. */
#define LEAST_TOLD_SHARE 0.05

typedef struct {
    int64_t program, cpus, memory_mib, most_at_once;
} GroupKey;

typedef struct {
    GroupKey key;
    Forecast forecast;
    int64_t count;
} Group;

struct PoolUse {
    Arena *arena;
    const Ad *pool;
    double used_mib_s, waited_s;
    int64_t measured, waiters;
    Map groups;                         /* of the jobs that reserved their requests */
    NodeWaits nodes;                    /* those of them that belong to a DAG */
    int64_t last_cluster, most_at_once; /* what limits the jobs of the cluster last met */
};

PoolUse *pool_use_new(Arena *arena, const Ad *pool)
{
    const EngineKind *kind =
        engine_kind_find(engine_kinds, ad_get_string(pool, "PlimsollEngine", ""));
    if (!kind || !engine_kind_is_here(kind))
        return NULL;
    PoolUse *use = ARENA_NEW(arena, PoolUse);
    *use = (PoolUse){arena, pool, .groups.arena = arena};
    return use;
}

/* Were memory no object: by GPUs, concurrency limits and the like. 0 for no limit. */
static int64_t most_at_once(const Ad *pool, const Ad *job)
{
    AUTO_ARENA Arena arena = {0};
    Eval eval = {.arena = &arena, .my = job, .target = pool};
    int64_t most = job_most_at_once(job);
    Str rest = str_from(ad_get_string(pool, "MachineResources", ""));
    for (Str name; str_next_token(&rest, " ,", &name);) {
        if (str_is(name, "Memory") || str_is(name, "Cpus") || str_is(name, "Disk"))
            continue;
        const char *request = arena_printf(&arena, "Request" STR_FMT, STR_ARG(name));
        double total = ad_get_real(pool, arena_printf(&arena, "Total" STR_FMT, STR_ARG(name)), 0);
        double need;
        if (!value_to_real(resource_request(&eval, name, name_intern(str_from(request))), &need) ||
            !(need > 0))
            continue;
        int64_t fitting = (int64_t)fmax(total / ceil(need), 1);
        most = most ? MIN(most, fitting) : fitting;
    }
    return most;
}

static void add_to_group(PoolUse *use, const Ad *job, Str timeline, double run_s)
{
    int64_t cluster = ad_get_int(job, "ClusterId", 0);
    if (cluster != use->last_cluster)
        use->most_at_once = most_at_once(use->pool, job);
    use->last_cluster = cluster;
    if (ad_has(job, "DAGNodeName"))
        node_waits_add(&use->nodes, use->arena, job);
    GroupKey key = {job_program_key(job), ad_get_int(job, "CpusProvisioned", 1),
                    ad_get_int(job, "MemoryProvisioned", 0), use->most_at_once};
    Group *group = map_get(&use->groups, MAP_KEY(key));
    if (!group) {
        group = ARENA_NEW(use->arena, Group);
        group->key = key;
        map_put(&use->groups, MAP_KEY(group->key), group);
    }
    group->count++;
    forecast_learn_timeline(&group->forecast, timeline, (int64_t)(run_s * 1000));
}

void pool_use_add(PoolUse *use, const Ad *job)
{
    double waited_s = job_memory_wait_s(job);
    use->waited_s += waited_s;
    use->waiters += waited_s > 0;
    Timeline timeline;
    Str text = str_from(ad_get_string(job, "MemoryTimeline", ""));
    if (job_is_unslotted(job) || !timeline_parse(text, &timeline))
        return;
    double run_s = ad_get_real(job, "LastRemoteWallClockTime", 0);
    for (int i = 0; i < timeline.count; i++)
        use->used_mib_s += (double)timeline.peak_mib[i] * run_s / timeline.count;
    use->measured++;
    if (!job_has_lease(job, ad_get_bool(use->pool, JOB_PACK, false)) &&
        job_leaves_packing_open(job) && use->groups.count <= MOST_GROUPS)
        add_to_group(use, job, text, run_s);
}

static double estimate_gain(PoolUse *use, double elapsed_s)
{
    Amounts total = {
        {ad_get_int(use->pool, "TotalCpus", 1), ad_get_int(use->pool, "TotalMemory", 1)}};
    AUTO_VEC VEC(GainGroup) groups = {0};
    int64_t count = 0;
    MAP_EACH(entry, &use->groups) {
        const Group *group = entry->value;
        count += group->count;
        VEC_PUSH(&groups, (GainGroup){&group->forecast,
                                      {{group->key.cpus, group->key.memory_mib}},
                                      group->count,
                                      group->key.most_at_once});
    }
    double gain = count == use->measured ? gain_estimate(&total, groups.items, groups.count) : 1;
    if (!use->nodes.count)
        return gain;
    double least_s = elapsed_s - (double)node_waits_seconds(&use->nodes);
    return elapsed_s / fmax(least_s, elapsed_s / gain);
}

void pool_use_describe(PoolUse *use, double elapsed_s, Buf *out)
{
    int64_t total_mib = ad_get_int(use->pool, "TotalMemory", 0);
    if ((use->measured < 2 && !use->waiters) || total_mib <= 0 || elapsed_s <= 0)
        return;
    double share = MIN(use->used_mib_s / elapsed_s / (double)total_mib, 1);
    double gain = estimate_gain(use, elapsed_s);
    if (share < LEAST_TOLD_SHARE && !use->waiters && !gain_is_worth_telling(gain))
        return;
    buf_printf(out, "Mean use: %.0f%% of the pool's %s. ", 100 * share,
               size_text(total_mib * MIB).text);
    if (use->waiters)
        buf_printf(out, "%" PRId64 " job%s waited for memory, for %s in all.\n", use->waiters,
                   use->waiters == 1 ? "" : "s", duration_text(use->waited_s).text);
    else
        buf_add(out, STR("No job waited for memory once it had started.\n"));
    if (gain_is_worth_telling(gain))
        buf_printf(out, "With --pack, these jobs would finish about %.1f times sooner.\n", gain);
}
