#include "pool/admission.h"

#include "base/wire.h"
#include "job/precedent.h"
#include "pool/queue.h"

/* How many more may come in now. As in HTCondor, a held job counts as idle. */
static int64_t allowance(const Cluster *cluster)
{
    const Tally *tally = &cluster->tally;
    int64_t allowed = tally->pending;
    if (allowed == 0)
        return 0;
    if (ad_lookup(cluster->ad, NAME("JobMaterializeLimit"))) {
        int64_t limit = ad_get_int(cluster->ad, "JobMaterializeLimit", INT32_MAX);
        allowed = MIN(allowed, MAX(limit, 0) - tally_in_queue(tally));
    }
    if (ad_lookup(cluster->ad, NAME("JobMaterializeMaxIdle"))) {
        int64_t limit = ad_get_int(cluster->ad, "JobMaterializeMaxIdle", INT32_MAX);
        allowed = MIN(allowed, MAX(limit, 0) - tally->queued[JOB_IDLE] - tally->queued[JOB_HELD]);
    }
    return allowed;
}

bool admission_is_due(const Pool *pool, int32_t first_cluster, int32_t last_cluster)
{
    VEC_EACH(id, &pool->admitting) {
        if (*id >= first_cluster && *id <= last_cluster)
            return true;
    }
    return false;
}

void admission_consider(Pool *pool, const Cluster *cluster)
{
    if (allowance(cluster) > 0 && !admission_is_due(pool, cluster->id, cluster->id))
        VEC_PUSH(&pool->admitting, cluster->id);
}

void admission_resume(Pool *pool)
{
    for (int32_t id = 0; (id = store_next_pending_cluster(pool->store, id));) {
        const Cluster *cluster = cluster_find(pool, id);
        if (cluster)
            admission_consider(pool, cluster);
    }
}

static void admit(Pool *pool, const Site *site, JobId id, Str delta, Forerunner *forerunner)
{
    Entry entry;
    arena_reset(&pool->scratch);
    if (!queue_open_row(pool, &(JobRow){.id = id, .ad = delta}, &entry))
        return;
    Job *job = &entry.job;
    entry.cluster->tally.pending--;
    precedent_number_job(job->ad, id.proc);
    job_admit(site, job);
    entry.forerunner = forerunner;
    queue_save(pool, site, &entry);
}

/* Returns whether there is more to admit now. */
static bool admit_batch(Pool *pool, Cluster *cluster)
{
    AUTO_ARENA Arena arena = {0};
    int32_t next = (int32_t)(cluster->tally.submitted - cluster->tally.pending);
    JobId first;
    WireReader deltas = {0};
    if (allowance(cluster) <= 0 ||
        !store_get_pending(pool->store, (JobId){cluster->id, next}, &arena, &first, &deltas.rest))
        return false;

    Site site = pool_site(pool);
    Forerunner forerunner = {0};
    int64_t pending_before = cluster->tally.pending;
    for (JobId id = first; deltas.rest.len && allowance(cluster) > 0; id.proc++) {
        Str delta = wire_get_str(&deltas);
        if (id.proc >= next)
            admit(pool, &site, id, delta, &forerunner);
    }
    if (deltas.rest.len == 0)
        store_drop_pending(pool->store, first);
    return cluster->tally.pending < pending_before && allowance(cluster) > 0;
}

/* Clusters take turns, so that a small one never waits for a large one. */
void admission_work(Pool *pool)
{
    int32_t id = pool->admitting.items[0];
    Cluster *cluster = cluster_find(pool, id);
    bool has_more = cluster && admit_batch(pool, cluster);
    VEC_REMOVE(&pool->admitting, 0);
    if (has_more)
        VEC_PUSH(&pool->admitting, id);
    else
        pool->commit_due = true;
}

int64_t admission_cancel(Pool *pool, Cluster *cluster)
{
    int64_t count = cluster->tally.pending;
    if (count == 0)
        return 0;
    store_drop_pending(pool->store, (JobId){cluster->id, ANY_PROC});
    cluster->tally.removed += count;
    cluster->tally.pending = 0;
    cluster_changed(pool, cluster, false);
    return count;
}
