#include "store/rows.h"

#include "base/wire.h"

KeyRange key_range(JobId only)
{
    if (only.cluster == 0)
        return (KeyRange){0, INT64_MAX};
    if (only.proc == ANY_PROC)
        return (KeyRange){job_key((JobId){only.cluster, 0}), job_key(only)};
    return (KeyRange){job_key(only), job_key(only)};
}

/* Reads `tallies.*`, which begins at `column` and ends the row. Format 1 lacks the last. */
static Tally read_tally(const DbRows *rows, int column)
{
    Tally tally = {0};
    int64_t *const fields[] = {
        &tally.submitted,
        &tally.pending,
        &tally.queued[JOB_IDLE],
        &tally.queued[JOB_RUNNING],
        &tally.queued[JOB_REMOVED],
        &tally.queued[JOB_COMPLETED],
        &tally.queued[JOB_HELD],
        &tally.queued[JOB_SUSPENDED],
        &tally.stalled,
        &tally.managers,
        &tally.succeeded,
        &tally.failed,
        &tally.removed,
        &tally.retried,
        &tally.skipped,
    };
    column += 2; /* cluster and open */
    for (size_t i = 0; i < COUNT_OF(fields) && column < sqlite3_column_count(rows->statement); i++)
        *fields[i] = db_int(rows, column++);
    return tally;
}

JobStatus db_status(const DbRows *rows, int column)
{
    int64_t status = db_int(rows, column);
    if (status >= JOB_IDLE && status < JOB_STATUS_COUNT)
        return (JobStatus)status;
    db_note_damage(rows->db, "a job has no valid status");
    return JOB_IDLE;
}

bool db_cluster(Db *db, int32_t cluster, Arena *arena, Str *ad, Tally *tally)
{
    ROWS rows =
        db_query(db, "SELECT ad, tallies.* FROM clusters JOIN tallies ON cluster = id WHERE id = ?",
                 ARGS(INT(cluster)));
    if (!db_next(&rows))
        return false;
    *ad = arena_str(arena, db_bytes(&rows, 0));
    *tally = read_tally(&rows, 1);
    return true;
}

Tally db_sum_tallies(Db *db, int32_t first, int32_t last)
{
    ROWS rows = db_query(db,
                         first ? "SELECT * FROM tallies WHERE cluster BETWEEN ? AND ?"
                               : "SELECT * FROM tallies INDEXED BY open_clusters"
                                 " WHERE open AND NOT managers AND cluster BETWEEN ? AND ?",
                         ARGS(INT(first), INT(last)));
    Tally sum = {0};
    while (db_next(&rows)) {
        Tally tally = read_tally(&rows, 0);
        tally_add(&sum, &tally, 1);
    }
    return sum;
}

bool db_next_pending(Db *db, KeyRange keys, Arena *arena, PendingBatch *batch)
{
    ROWS rows = db_query(db,
                         "SELECT id, deltas FROM pending WHERE id BETWEEN coalesce((SELECT max(id)"
                         " FROM pending WHERE id BETWEEN ?1 >> 32 << 32 AND ?1), ?1) AND ?2"
                         " AND EXISTS(SELECT 1 FROM tallies WHERE cluster = id >> 32) ORDER BY id",
                         ARGS(INT(keys.first), INT(keys.last)));
    while (db_next(&rows)) {
        *batch = (PendingBatch){.first = job_of_key(db_int(&rows, 0))};
        WireReader deltas = {.rest = arena_str(arena, db_bytes(&rows, 1))};
        while (deltas.rest.len && !deltas.broken)
            VEC_PUSH_IN(arena, &batch->deltas, wire_get_str(&deltas));
        if (deltas.broken)
            db_note_damage(db, "a batch of jobs is malformed");
        else if (job_key(batch->first) + (int64_t)batch->deltas.count > keys.first)
            return true;
    }
    return false;
}
