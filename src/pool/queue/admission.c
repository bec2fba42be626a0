#include "pool/queue/admission.h"

#include "pool/queue/after.h"
#include "pool/queue/pending.h"

/* How many more may come in now. As in HTCondor, a held job counts as idle. */
static int64_t allowance(const Cluster *cluster)
{
    const Tally *tally = &cluster->tally;
    int64_t allowed = tally->pending;
    if (allowed == 0)
        return 0;
    if (ad_lookup(cluster->ad, NAME("JobMaterializeLimit"))) {
        int64_t limit = ad_get_int(cluster->ad, "JobMaterializeLimit", INT32_MAX);
        bool passes_held = ad_get_bool(cluster->ad, ATTR_PASS_HELD, false);
        int64_t counted = tally_in_queue(tally) - (passes_held ? tally->queued[JOB_HELD] : 0);
        allowed = MIN(allowed, MAX(limit, 0) - counted);
    }
    if (ad_lookup(cluster->ad, NAME("JobMaterializeMaxIdle"))) {
        int64_t limit = ad_get_int(cluster->ad, "JobMaterializeMaxIdle", INT32_MAX);
        allowed = MIN(allowed, MAX(limit, 0) - tally->queued[JOB_IDLE] - tally->queued[JOB_HELD]);
    }
    return allowed;
}

bool admission_is_due(const Pool *pool, int32_t first_cluster, int32_t last_cluster)
{
    const AdmissionLine *line = &pool->admitting;
    for (size_t i = line->clusters.count; last_cluster && i-- > line->next;) {
        if (line->clusters.items[i] >= first_cluster && line->clusters.items[i] <= last_cluster)
            return true;
    }
    return false;
}

void admission_add(Pool *pool, int32_t cluster)
{
    VEC_PUSH(&pool->admitting.clusters, cluster);
}

void admission_consider(Pool *pool, Cluster *cluster)
{
    after_consider(pool, cluster);
    if (cluster->awaits_admission || allowance(cluster) <= 0)
        return;
    cluster->awaits_admission = true;
    admission_add(pool, cluster->id);
}

void admission_resume(Pool *pool)
{
    pool->admitting.waits_for_room = false;
    for (int32_t id = 0; (id = store_next_pending_cluster(pool->store, id));)
        admission_add(pool, id);
}

static int32_t take_turn(AdmissionLine *line)
{
    int32_t *ids = line->clusters.items;
    int32_t id = ids[line->next++];
    size_t left = line->clusters.count - line->next;
    if (left <= line->next) {
        memmove(ids, ids + line->next, left * sizeof *ids);
        line->clusters.count = left;
        line->next = 0;
    }
    return id;
}

/* Returns whether any job came in. */
static bool admit_batch(Pool *pool, Cluster *cluster)
{
    AUTO_ARENA Arena arena = {0};
    PendingBatch batch;
    Tally *tally = &cluster->tally;
    if (allowance(cluster) <= 0 || !after_allows(pool, cluster) ||
        !store_next_pending(pool->store, key_range((JobId){cluster->id, ANY_PROC}), &arena, &batch))
        return false;
    tally->skipped -= MAX(batch.first.proc - tally_next_proc(tally), 0);

    Site site = pool_site(pool);
    LastSettled last_settled = {0};
    size_t index = (size_t)(tally_next_proc(tally) - batch.first.proc);
    for (; index < batch.deltas.count && allowance(cluster) > 0; index++) {
        Entry entry = pending_open(pool, cluster, &batch, index);
        entry.last_settled = &last_settled;
        tally->pending--;
        job_admit(&site, &entry.job);
        queue_save(pool, &site, &entry);
    }
    if (index >= batch.deltas.count)
        store_drop_pending(pool->store, batch.first);
    return true;
}

/* Clusters take turns, so that a small one never waits for a large one. */
void admission_work(Pool *pool)
{
    Cluster *cluster = cluster_find(pool, take_turn(&pool->admitting));
    bool lacks_room = store_is_short_of_room(pool->store);
    pool->admitting.waits_for_room |= lacks_room;
    if (cluster) {
        cluster->awaits_admission = true;
        bool has_moved = !lacks_room && admit_batch(pool, cluster);
        cluster->awaits_admission = false;
        if (has_moved)
            admission_consider(pool, cluster);
    }
    pool->commit_due |= !cluster || !cluster->awaits_admission;
}
