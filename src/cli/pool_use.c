#include "cli/pool_use.h"

#include "base/map.h"
#include "engine/kinds.h"
#include "job/memory.h"
#include "job/program.h"
#include "place/gain.h"
#include "sizing/timeline.h"

#include <inttypes.h>

/* Beyond this many, jobs are too unlike for an estimate. */
enum { MOST_GROUPS = 1024 };

/* Jobs that used less of the pool than this had no reason to think of it. */
#define LEAST_TOLD_SHARE 0.05

typedef struct {
    int64_t program, cpus, memory_mib;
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
    Map groups; /* of the jobs that reserved their requests */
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

static void add_to_group(PoolUse *use, const Ad *job, Str timeline, double run_s)
{
    GroupKey key = {job_program_key(job), ad_get_int(job, "CpusProvisioned", 1),
                    ad_get_int(job, "MemoryProvisioned", 0)};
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
    Timeline timeline;
    Str text = str_from(ad_get_string(job, "MemoryTimeline", ""));
    if (job_is_unslotted(job) || !timeline_parse(text, &timeline))
        return;
    double run_s = ad_get_real(job, "LastRemoteWallClockTime", 0);
    double waited_s = ad_get_real(job, "PlimsollMemoryWait", 0);
    for (int i = 0; i < timeline.count; i++)
        use->used_mib_s += (double)timeline.peak_mib[i] * run_s / timeline.count;
    use->measured++;
    use->waited_s += waited_s;
    use->waiters += waited_s > 0;
    if (!job_has_lease(job, ad_get_bool(use->pool, JOB_PACK, false)) &&
        use->groups.count <= MOST_GROUPS)
        add_to_group(use, job, text, run_s);
}

static double estimate_gain(const PoolUse *use)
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
                                      group->count});
    }
    return count == use->measured ? gain_estimate(&total, groups.items, groups.count) : 1;
}

void pool_use_describe(const PoolUse *use, double elapsed_s, Buf *out)
{
    int64_t total_mib = ad_get_int(use->pool, "TotalMemory", 0);
    if (use->measured < 2 || total_mib <= 0 || elapsed_s <= 0)
        return;
    double share = MIN(use->used_mib_s / elapsed_s / (double)total_mib, 1);
    double gain = estimate_gain(use);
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
