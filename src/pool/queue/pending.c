#include "pool/queue/pending.h"

#include "base/wire.h"
#include "classad/lines.h"

Entry pending_open(Pool *pool, Cluster *cluster, const PendingBatch *batch, size_t index)
{
    arena_reset(&pool->scratch);
    Entry entry = {
        .cluster = cluster,
        .job = {.id = pending_job_id(batch, index), .ad = ad_new(&pool->scratch, cluster->ad)}};
    ad_add_lines(entry.job.ad, batch->deltas.items[index], SYNTAX_STORED);
    precedent_number_job(entry.job.ad, entry.job.id.proc);
    return entry;
}

/* The jobs of a batch that stay pending. A gap ends one batch, and the next job begins another. */
typedef struct {
    JobId first;
    Buf deltas;
} Remainder;

static void keep(Remainder *remainder, JobId id, Str delta)
{
    if (remainder->deltas.len == 0)
        remainder->first = id;
    wire_put_str(&remainder->deltas, delta);
}

static void store_remainder(Pool *pool, Remainder *remainder)
{
    if (remainder->deltas.len)
        store_put_pending(pool->store, remainder->first, buf_str(&remainder->deltas));
    buf_clear(&remainder->deltas);
}

void pending_change(Pool *pool, const PendingBatch *batch, KeyRange keys, JobChanger *change,
                    void *context)
{
    Cluster *cluster = cluster_find(pool, batch->first.cluster);
    if (!cluster)
        return;
    Site site = pool_site(pool);
    LastSettled last_settled = {0};
    Remainder remainder = {0};
    AUTO_BUF Buf edited = {0};
    bool is_changed = false;
    for (size_t i = (size_t)MAX(tally_next_proc(&cluster->tally) - batch->first.proc, 0);
         i < batch->deltas.count; i++) {
        JobId id = pending_job_id(batch, i);
        Entry entry = {0};
        bool is_offered = job_key(id) >= keys.first && job_key(id) <= keys.last;
        if (is_offered) {
            entry = pending_open(pool, cluster, batch, i);
            entry.job.state.status = job_pending_status(entry.job.ad);
        }
        if (!is_offered || !change(pool, &site, &entry, context)) {
            keep(&remainder, id, batch->deltas.items[i]);
            continue;
        }

        if (!is_changed)
            store_drop_pending(pool->store, batch->first);
        is_changed = true;
        if (job_is_finished(&entry.job)) {
            store_remainder(pool, &remainder);
            cluster->tally.pending--;
            cluster->tally.skipped++;
            entry.last_settled = &last_settled;
            queue_save(pool, &site, &entry);
        } else {
            ad_remove(entry.job.ad, "ProcId");
            buf_clear(&edited);
            ad_store(&edited, entry.job.ad);
            keep(&remainder, id, buf_str(&edited));
        }
    }
    if (is_changed)
        store_remainder(pool, &remainder);
    buf_free(&remainder.deltas);
}

int64_t pending_cancel(Pool *pool, Cluster *cluster)
{
    int64_t count = cluster->tally.pending;
    if (count == 0)
        return 0;
    store_drop_pending(pool->store, (JobId){cluster->id, ANY_PROC});
    cluster->tally.removed += count;
    cluster->tally.pending = cluster->tally.skipped = 0;
    cluster_changed(pool, cluster, false);
    return count;
}
