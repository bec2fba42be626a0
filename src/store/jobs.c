/* Jobs in the queue and in history. */
#include "store/writer.h"

enum { TRIM_STEP = 1000 };

#define JOB_COLUMNS                                                                                \
    "id, priority, shape, ad, status, active, attempt, sequence, watched, stalled, engine, slot,"  \
    " started_ms, terms, loan_mib, limit_mib, first_request_mib, least_mib, growths, retries,"     \
    " held_for_memory, rerun, must_reserve, favoured"
#define IN_RANGE "id BETWEEN ? AND ? ORDER BY id LIMIT ?"

static const char *const job_queries[] = {
    [JOBS_ALL] = "SELECT " JOB_COLUMNS " FROM jobs WHERE " IN_RANGE,
    [JOBS_ACTIVE] =
        "SELECT " JOB_COLUMNS " FROM jobs INDEXED BY active_jobs WHERE active AND " IN_RANGE,
    [JOBS_WATCHED] =
        "SELECT " JOB_COLUMNS " FROM jobs INDEXED BY watched_jobs WHERE watched AND " IN_RANGE,
};

static JobState read_state(const DbRows *rows, int column)
{
    JobState state = {.status = db_status(rows, column++)};
    state.run = (RunState)db_int(rows, column++);
    state.attempt = (int32_t)db_int(rows, column++);
    state.sequence = (int32_t)db_int(rows, column++);
    state.watched = db_int(rows, column++);
    state.stalled = db_int(rows, column++);
    Str engine = db_bytes(rows, column++);
    state.engine = engine.len ? name_intern(engine) : NULL;
    state.slot_number = db_int(rows, column++);
    state.started_ms = db_int(rows, column++);
    int64_t terms = db_int(rows, column++);
    state.terms = terms == TERMS_PACKED || terms == TERMS_AUTO ? (Terms)terms : TERMS_RESERVED;
    state.loan_mib = db_int(rows, column++);
    state.limit_mib = db_int(rows, column++);
    state.first_request_mib = db_int(rows, column++);
    state.least_mib = db_int(rows, column++);
    state.growths = db_int(rows, column++);
    state.retries = db_int(rows, column++);
    state.is_held_for_memory = db_int(rows, column++);
    state.is_rerun = db_int(rows, column++);
    state.must_reserve = db_int(rows, column++);
    state.is_favoured = db_int(rows, column);
    return state;
}

static JobRow read_job(const DbRows *rows, Arena *arena)
{
    return (JobRow){.id = job_of_key(db_int(rows, 0)),
                    .priority = db_int(rows, 1),
                    .shape = arena_str(arena, db_bytes(rows, 2)),
                    .ad = arena_str(arena, db_bytes(rows, 3)),
                    .state = read_state(rows, 4)};
}

JobRows store_get_jobs(Store *store, JobFilter filter, KeyRange keys, int limit, Arena *arena)
{
    JobRows jobs = {0};
    ROWS rows = db_query(&store->db, job_queries[filter],
                         ARGS(INT(keys.first), INT(keys.last), INT(limit)));
    while (db_next(&rows))
        VEC_PUSH_IN(arena, &jobs, read_job(&rows, arena));
    return jobs;
}

void store_put_job(Store *store, const JobRow *row)
{
    const JobState *state = &row->state;
    store_change(store,
                 "REPLACE INTO jobs(" JOB_COLUMNS ")"
                 " VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 ARGS(INT(job_key(row->id)), INT(row->priority),
                      TEXT(row->shape.len ? row->shape : (Str){0}), TEXT(row->ad),
                      INT(state->status), INT(state->run), INT(state->attempt),
                      INT(state->sequence), INT(state->watched), INT(state->stalled),
                      TEXT(state->engine ? state->engine->text : (Str){0}), INT(state->slot_number),
                      INT(state->started_ms), INT(state->terms), INT(state->loan_mib),
                      INT(state->limit_mib), INT(state->first_request_mib), INT(state->least_mib),
                      INT(state->growths), INT(state->retries), INT(state->is_held_for_memory),
                      INT(state->is_rerun), INT(state->must_reserve), INT(state->is_favoured)));
}

/* Only a job that has run, or is held or favoured, can have had any of it in its ad. */
void store_lift_job_states(Store *store)
{
    for (int64_t after = 0; !store->db.failed;) {
        AUTO_ARENA Arena arena = {0};
        JobRow row;
        {
            ROWS rows = db_query(&store->db,
                                 "SELECT " JOB_COLUMNS " FROM jobs WHERE id > ? AND (attempt > 0 OR"
                                 " instr(ad, 'Plimsoll')) ORDER BY id LIMIT 1",
                                 ARGS(INT(after)));
            if (!db_next(&rows))
                return;
            row = read_job(&rows, &arena);
        }
        job_state_take_lines(&row.state, row.ad);
        store_put_job(store, &row);
        after = job_key(row.id);
    }
}

void store_move_to_history(Store *store, const JobRow *row)
{
    int64_t key = job_key(row->id);
    store_change(store, "DELETE FROM jobs WHERE id = ?", ARGS(INT(key)));
    store_change(store, "INSERT INTO history(id, status, attempt, ad) VALUES(?, ?, ?, ?)",
                 ARGS(INT(key), INT(row->state.status), INT(row->state.attempt), TEXT(row->ad)));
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

bool store_first_of_shape(Store *store, Str shape, Arena *arena, JobRow *row)
{
    ROWS rows = db_query(&store->db,
                         "SELECT " JOB_COLUMNS
                         " FROM jobs WHERE shape = ? ORDER BY priority DESC, id LIMIT 1",
                         ARGS(TEXT(shape)));
    if (!db_next(&rows))
        return false;
    *row = read_job(&rows, arena);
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
