/* Jobs in the queue and in history. */
#include "store/writer.h"

enum { TRIM_STEP = 1000 };

#define JOB_COLUMNS "id, status, attempt, sequence, active, watched, stalled, priority, shape, ad"
#define IN_RANGE "id BETWEEN ? AND ? ORDER BY id LIMIT ?"

static const char *const job_queries[] = {
    [JOBS_ALL] = "SELECT " JOB_COLUMNS " FROM jobs WHERE " IN_RANGE,
    [JOBS_ACTIVE] =
        "SELECT " JOB_COLUMNS " FROM jobs INDEXED BY active_jobs WHERE active AND " IN_RANGE,
    [JOBS_WATCHED] =
        "SELECT " JOB_COLUMNS " FROM jobs INDEXED BY watched_jobs WHERE watched AND " IN_RANGE,
};

JobRows store_get_jobs(Store *store, JobFilter filter, KeyRange keys, int limit, Arena *arena)
{
    JobRows jobs = {0};
    ROWS rows = db_query(&store->db, job_queries[filter],
                         ARGS(INT(keys.first), INT(keys.last), INT(limit)));
    while (db_next(&rows)) {
        VEC_PUSH_IN(arena, &jobs,
                    (JobRow){.id = job_of_key(db_int(&rows, 0)),
                             .status = db_status(&rows, 1),
                             .attempt = (int32_t)db_int(&rows, 2),
                             .sequence = (int32_t)db_int(&rows, 3),
                             .run = (RunState)db_int(&rows, 4),
                             .watched = db_int(&rows, 5),
                             .stalled = db_int(&rows, 6),
                             .priority = db_int(&rows, 7),
                             .shape = arena_str(arena, db_bytes(&rows, 8)),
                             .ad = arena_str(arena, db_bytes(&rows, 9))});
    }
    return jobs;
}

void store_put_job(Store *store, const JobRow *row)
{
    store_change(store, "REPLACE INTO jobs(" JOB_COLUMNS ") VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 ARGS(INT(job_key(row->id)), INT(row->status), INT(row->attempt),
                      INT(row->sequence), INT(row->run), INT(row->watched), INT(row->stalled),
                      INT(row->priority), TEXT(row->shape.len ? row->shape : (Str){0}),
                      TEXT(row->ad)));
}

void store_move_to_history(Store *store, const JobRow *row)
{
    int64_t key = job_key(row->id);
    store_change(store, "DELETE FROM jobs WHERE id = ?", ARGS(INT(key)));
    store_change(store, "INSERT INTO history(id, status, attempt, ad) VALUES(?, ?, ?, ?)",
                 ARGS(INT(key), INT(row->status), INT(row->attempt), TEXT(row->ad)));
}

bool store_next_shape(Store *store, Str after, Arena *arena, Str *shape)
{
    ROWS rows =
        db_query(&store->db, "SELECT shape FROM jobs WHERE shape > ? ORDER BY shape LIMIT 1",
                 ARGS(TEXT(after)));
    if (!db_next(&rows))
        return false;
    *shape = arena_str(arena, db_bytes(&rows, 0));
    return true;
}

bool store_first_of_shape(Store *store, Str shape, JobId *id, int64_t *priority)
{
    ROWS rows =
        db_query(&store->db,
                 "SELECT id, priority FROM jobs WHERE shape = ? ORDER BY priority DESC, id LIMIT 1",
                 ARGS(TEXT(shape)));
    if (!db_next(&rows))
        return false;
    *id = job_of_key(db_int(&rows, 0));
    *priority = db_int(&rows, 1);
    return true;
}

/* A cluster's ad goes with the last job that needs it. */
static void drop_if_unused(Store *store, int32_t cluster)
{
    KeyRange range = key_range((JobId){cluster, ANY_PROC});
    if (db_number(&store->db,
                  "SELECT EXISTS(SELECT 1 FROM history WHERE id BETWEEN ? AND ?)"
                  " OR EXISTS(SELECT 1 FROM tallies WHERE cluster = ? AND open)",
                  ARGS(INT(range.first), INT(range.last), INT(cluster))))
        return;
    store_change(store, "DELETE FROM clusters WHERE id = ?", ARGS(INT(cluster)));
    store_change(store, "DELETE FROM tallies WHERE cluster = ?", ARGS(INT(cluster)));
}

bool store_trim_history(Store *store, int64_t keep)
{
    int64_t oldest = db_number(&store->db, "SELECT min(number) FROM history", NULL);
    int64_t last_unwanted = db_number(&store->db, "SELECT max(number) FROM history", NULL) - keep;
    if (oldest == 0 || last_unwanted < oldest)
        return false;

    int64_t last = MIN(last_unwanted, oldest + TRIM_STEP);
    AUTO_VEC VEC(int32_t) clusters = {0};
    ROWS rows = db_query(&store->db, "SELECT id FROM history WHERE number <= ?", ARGS(INT(last)));
    while (db_next(&rows)) {
        int32_t cluster = job_of_key(db_int(&rows, 0)).cluster;
        if (clusters.count == 0 || VEC_LAST(&clusters) != cluster)
            VEC_PUSH(&clusters, cluster);
    }
    store_change(store, "DELETE FROM history WHERE number <= ?", ARGS(INT(last)));
    VEC_EACH(cluster, &clusters)
        drop_if_unused(store, *cluster);
    return last < last_unwanted;
}
