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
    return cluster > 0 && cluster <= store_get_counter(store, LAST_CLUSTER);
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
    store_change(store,
                 "REPLACE INTO tallies(cluster, open, " TALLY_COLUMNS ")"
                 " VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 ARGS(INT(cluster), INT(tally->pending + tally_in_queue(tally) > 0),
                      INT(tally->submitted), INT(tally->pending), INT(queued[JOB_IDLE]),
                      INT(queued[JOB_RUNNING]), INT(queued[JOB_REMOVED]),
                      INT(queued[JOB_COMPLETED]), INT(queued[JOB_HELD]), INT(queued[JOB_SUSPENDED]),
                      INT(tally->stalled), INT(tally->managers), INT(tally->succeeded),
                      INT(tally->failed), INT(tally->removed), INT(tally->retried)));
}

Tally store_sum_tallies(Store *store, int32_t first, int32_t last)
{
    return db_sum_tallies(&store->db, first, last);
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

bool store_get_pending(Store *store, JobId holding, Arena *arena, JobId *first, Str *deltas)
{
    ROWS rows =
        db_query(&store->db,
                 "SELECT id, deltas FROM pending WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1",
                 ARGS(INT(job_key((JobId){holding.cluster, 0})), INT(job_key(holding))));
    if (!db_next(&rows))
        return false;
    *first = job_of_key(db_int(&rows, 0));
    *deltas = arena_str(arena, db_bytes(&rows, 1));
    return true;
}

void store_drop_pending(Store *store, JobId first_or_cluster)
{
    KeyRange range = key_range(first_or_cluster);
    store_change(store, "DELETE FROM pending WHERE id BETWEEN ? AND ?",
                 ARGS(INT(range.first), INT(range.last)));
}
