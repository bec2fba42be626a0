#include "store/rows.h"

KeyRange key_range(JobId only)
{
    if (only.cluster == 0)
        return (KeyRange){0, INT64_MAX};
    if (only.proc == ANY_PROC)
        return (KeyRange){job_key((JobId){only.cluster, 0}), job_key(only)};
    return (KeyRange){job_key(only), job_key(only)};
}

/* Reads TALLY_COLUMNS, which begin at `column`. */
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
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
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
    ROWS rows = db_query(
        db, "SELECT ad, " TALLY_COLUMNS " FROM clusters JOIN tallies ON cluster = id WHERE id = ?",
        ARGS(INT(cluster)));
    if (!db_next(&rows))
        return false;
    *ad = arena_str(arena, db_bytes(&rows, 0));
    *tally = read_tally(&rows, 1);
    return true;
}

Tally db_sum_tallies(Db *db, int32_t first, int32_t last)
{
    ROWS rows =
        db_query(db,
                 first ? "SELECT " TALLY_COLUMNS " FROM tallies WHERE cluster BETWEEN ? AND ?"
                       : "SELECT " TALLY_COLUMNS " FROM tallies INDEXED BY open_clusters"
                         " WHERE open AND NOT managers AND cluster BETWEEN ? AND ?",
                 ARGS(INT(first), INT(last)));
    Tally sum = {0};
    while (db_next(&rows)) {
        Tally tally = read_tally(&rows, 0);
        tally_add(&sum, &tally, 1);
    }
    return sum;
}
