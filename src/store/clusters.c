/* Clusters, their tallies, and their jobs that are still pending. */
#include "store/writer.h"

#define LAST_CLUSTER "last_cluster"

int32_t store_reserve_clusters(Store *store, int32_t count)
{
    int64_t last = store_get_counter(store, LAST_CLUSTER);
    if (last + count >= INT32_MAX)
        return 0;
    store_put_counter(store, LAST_CLUSTER, last + count);
    return (int32_t)last + 1;
}

bool store_is_reserved(Store *store, int32_t cluster)
{
    return cluster > 0 && cluster <= store_get_counter(store, LAST_CLUSTER) &&
           !db_number(&store->db, "SELECT 1 FROM clusters WHERE id = ?", ARGS(INT(cluster)));
}

bool store_get_cluster(Store *store, int32_t cluster, Arena *arena, Str *ad, Tally *tally)
{
    return db_cluster(&store->db, cluster, arena, ad, tally);
}

void store_put_cluster(Store *store, int32_t cluster, Str ad)
{
    store_change(store, "REPLACE INTO clusters VALUES(?, ?)", ARGS(INT(cluster), TEXT(ad)));
}

void store_put_tally(Store *store, int32_t cluster, const Tally *tally)
{
    const int64_t *queued = tally->queued;
    store_change(
        store, "REPLACE INTO tallies VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        ARGS(INT(cluster), INT(tally->pending + tally_in_queue(tally) > 0), INT(tally->submitted),
             INT(tally->pending), INT(queued[JOB_IDLE]), INT(queued[JOB_RUNNING]),
             INT(queued[JOB_REMOVED]), INT(queued[JOB_COMPLETED]), INT(queued[JOB_HELD]),
             INT(queued[JOB_SUSPENDED]), INT(tally->stalled), INT(tally->managers),
             INT(tally->succeeded), INT(tally->failed), INT(tally->removed), INT(tally->retried),
             INT(tally->skipped)));
}

Tally store_sum_tallies(Store *store, int32_t first, int32_t last)
{
    return db_sum_tallies(&store->db, first, last);
}

bool store_has_unstalled_jobs(Store *store, int32_t first, int32_t last)
{
    return db_number(&store->db,
                     "SELECT EXISTS(SELECT 1 FROM tallies INDEXED BY open_clusters"
                     " WHERE open AND cluster BETWEEN ? AND ?"
                     " AND idle + running + leaving + completed + held + suspended > stalled)",
                     ARGS(INT(first), INT(last)));
}

void store_drop_unqueued(Store *store, int32_t cluster)
{
    store_drop_pending(store, (JobId){cluster, ANY_PROC});
    store_change(store, "DELETE FROM clusters WHERE id = ?", ARGS(INT(cluster)));
}

int32_t store_next_pending_cluster(Store *store, int32_t after)
{
    return (int32_t)db_number(
        &store->db,
        "SELECT cluster FROM tallies INDEXED BY open_clusters"
        " WHERE open AND cluster > ? AND pending > 0 ORDER BY cluster LIMIT 1",
        ARGS(INT(after)));
}

void store_put_pending(Store *store, JobId first, Str deltas)
{
    store_change(store, "REPLACE INTO pending VALUES(?, ?)",
                 ARGS(INT(job_key(first)), BLOB(deltas)));
}

bool store_next_pending(Store *store, KeyRange keys, Arena *arena, PendingBatch *batch)
{
    return db_next_pending(&store->db, keys, arena, batch);
}

void store_drop_pending(Store *store, JobId first_or_cluster)
{
    KeyRange range = key_range(first_or_cluster);
    store_change(store, "DELETE FROM pending WHERE id BETWEEN ? AND ?",
                 ARGS(INT(range.first), INT(range.last)));
}
