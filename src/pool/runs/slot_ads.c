#include "pool/runs/slot_ads.h"

#include "base/units.h"
#include "classad/lines.h"
#include "job/ladder.h"
#include "job/memory.h"
#include "policy/slot_ad.h"
#include "pool/runs/hints.h"
#include "pool/runs/runs.h"
#include "pool/runs/shapes.h"
#include "sys/clock.h"

static void write_ad(Buf *ads, Ad *ad)
{
    ad_set_int(ad, "MyCurrentTime", clock_epoch_s());
    ad_store_merged(ads, ad);
    buf_add_char(ads, '\n');
}

/* Those who see little memory in use need the figures that the banker goes by. */
static const char *describe_danger(Arena *arena, const Node *node, const Applicant *next)
{
    int64_t used_mib = 0, claimed_mib = 0;
    VEC_EACH(lease, &node->leases) {
        used_mib += (*lease)->terms == TERMS_RESERVED ? lease_mib(*lease) : (*lease)->used_mib;
        claimed_mib += MAX((*lease)->claim_mib, lease_mib(*lease));
    }
    const char *own = next->terms == TERMS_AUTO
                          ? ""
                          : arena_printf(arena, ", and it may need %s",
                                         size_text(next->need.of[RESOURCE_MEMORY] * MIB).text);
    return arena_printf(arena,
                        "the running jobs hold %s but may grow to %s%s. With one more, the "
                        "pool's %s might not let them all finish. %s would let more run at once",
                        size_text(MAX(used_mib, 1) * MIB).text, size_text(claimed_mib * MIB).text,
                        own, size_text(node->total.of[RESOURCE_MEMORY] * MIB).text,
                        *own ? "Smaller requests, or a higher MEMORY," : "A higher MEMORY");
}

static bool lacks_only_memory(const Node *node, const Applicant *job)
{
    Amounts room = node->total, others = job->need;
    amounts_add(&room, &node->reserved, -1);
    others.of[RESOURCE_MEMORY] = 0;
    return amounts_fit(&others, &room) && !amounts_fit(&job->need, &room);
}

static void describe_waiting(Pool *pool, const Site *site, Ad *ad)
{
    static const char *const obstacles[] = {
        [OBSTACLE_MACHINE_SHORT] = "the machine itself is short of memory",
        [OBSTACLE_RESOURCES] = "what it must reserve is taken",
        [OBSTACLE_GROWTH] = "a running job waits for memory, and goes first",
        [OBSTACLE_FORECAST] = "the running jobs are expected to need the memory",
    };
    const Shape *first = waiting_first(&pool->waiting);
    if (!first)
        return;
    const char *obstacle = pool->plan.obstacle == OBSTACLE_SAFETY
                               ? describe_danger(ad->arena, &pool->node, &first->first)
                               : obstacles[pool->plan.obstacle];
    if (!obstacle)
        return;
    ad_set_string(ad, "PlimsollNextJob", job_id_text(first->first.id).text);
    ad_set_string(ad, "PlimsollNextJobWaits", obstacle);
    Entry entry;
    if (!lacks_only_memory(&pool->node, &first->first) ||
        !queue_load(pool, first->first.id, &entry))
        return;
    const Tally *tally = &entry.cluster->tally;
    int64_t count = tally->pending + tally->queued[JOB_IDLE] + tally->queued[JOB_RUNNING];
    double gain = hint_packing_gain(pool, site, &entry.job, count);
    if (gain > 1)
        ad_set_real(ad, "PlimsollPackingGain", gain);
}

static void describe_partitionable(Pool *pool, const Site *site, Buf *ads)
{
    AUTO_ARENA Arena arena = {0};
    const Machine *machine = site->machine;
    Ad *ad = ad_new(&arena, machine->ad);
    for (size_t i = 0; i < machine->count; i++) {
        int64_t unclaimed = machine->total.of[i] - pool->node.reserved.of[i];
        ad_put(ad, machine->resources[i].name, value_int(MAX(unclaimed, 0)));
    }
    ad_set_bool(ad, "PartitionableSlot", true);
    ad_set_int(ad, "NumDynamicSlots", (int64_t)runs_count(pool, pool->host.engines));
    ad_set_string(ad, "SlotType", "Partitionable");
    ad_set_string(ad, "State", "Unclaimed");
    ad_set_string(ad, "Activity", "Idle");
    ad_set_bool(ad, "PlimsollPack", site->packs);
    describe_waiting(pool, site, ad);
    write_ad(ads, ad);
}

static void describe_lease(const Lease *lease, Ad *ad)
{
    ad_set_string(ad, "PlimsollTerms", terms_name(lease->terms));
    ad_set_int(ad, "PlimsollLease", lease_mib(lease));
    ad_set_bool(ad, "PlimsollWaitsForMemory", lease_is_held(lease));
    if (lease->terms != TERMS_RESERVED)
        ad_set_int(ad, "MemoryInUse", lease->used_mib);
}

static void describe_dynamic(const Slot *slot, const Site *site, const Job *job, Buf *ads)
{
    AUTO_BUF Buf lines = {0};
    slot_add_lines(slot, site, job, &lines);
    Ad *ad = ad_load(job->ad->arena, buf_str(&lines), site->machine->ad);
    slot_ad_show_job(ad, job->ad);
    describe_lease(&slot->lease, ad);
    if (!job_is_auto(job->ad))
        ad_set_int(ad, "PlimsollRequestMemory", job_request_mib(job->ad, site_now(site)));
    bool is_ending = slot->is_stopping || slot->lease.is_ending;
    bool suspended =
        lease_is_held(&slot->lease) || ad_get_int(job->ad, "LastSuspensionTime", 0) > 0;
    int64_t started = (job->state.started_ms ?: site->now_ms) / 1000;
    ad_set_string(ad, "State", is_ending ? "Preempting" : "Claimed");
    ad_set_string(ad, "Activity", is_ending ? "Vacating" : suspended ? "Suspended" : "Busy");
    ad_set_string(ad, "JobId", job_id_text(job->id).text);
    ad_set_int(ad, "JobStart", started);
    ad_set_int(ad, "EnteredCurrentState", started);
    ad_set_int(ad, "EnteredCurrentActivity", started);
    write_ad(ads, ad);
}

void slot_ads_write(Pool *pool, Buf *ads)
{
    Site site = pool_site(pool);
    describe_partitionable(pool, &site, ads);
    VEC_EACH(lease, &pool->node.leases) {
        const Slot *slot = (*lease)->owner;
        Entry entry;
        if (queue_load(pool, slot->run.job, &entry))
            describe_dynamic(slot, &site, &entry.job, ads);
    }
}
