#include "store/schema.h"

enum { APPLICATION_ID = 0x506C696D /* "Plim" */ };

/*
 * Entry N takes a store from version N to N + 1. What has been released never changes: a change of
 * format is a new entry, and a new store under tests/stores.
 *
 * Ads are "Name = expression" lines. A job's holds only what differs from its cluster's. A job's
 * id is its cluster's, shifted left by 32 bits, plus its proc.
 */
static const char *const migrations[] = {
    "CREATE TABLE counters(name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE clusters(id INTEGER PRIMARY KEY, ad TEXT NOT NULL);"

    /* A cluster is open while any of its jobs is in the queue or pending. */
    "CREATE TABLE tallies(cluster INTEGER PRIMARY KEY, open, submitted, pending, idle, running,"
    " leaving, completed, held, suspended, stalled, managers, succeeded, failed, removed, retried);"
    "CREATE INDEX open_clusters ON tallies(cluster) WHERE open;"

    /* Batches of jobs not yet let into the queue, as wire strings, under the id of the first. */
    "CREATE TABLE pending(id INTEGER PRIMARY KEY, deltas BLOB NOT NULL);"

    /* Only jobs that could start have a shape, which is the same for those that need the same. */
    "CREATE TABLE jobs(id INTEGER PRIMARY KEY, status, attempt, sequence, active, watched, stalled,"
    " priority, shape TEXT, ad TEXT NOT NULL);"
    "CREATE INDEX startable_jobs ON jobs(shape, priority DESC, id) WHERE shape IS NOT NULL;"
    "CREATE INDEX active_jobs ON jobs(id) WHERE active;"
    "CREATE INDEX watched_jobs ON jobs(id) WHERE watched;"

    "CREATE TABLE history(number INTEGER PRIMARY KEY, id, status, attempt, ad TEXT NOT NULL);"
    "CREATE INDEX history_by_id ON history(id);"

    /* Events that are committed but perhaps not yet in their log, which was then `size` long. */
    "CREATE TABLE outbox(number INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, size, events BLOB);"

    /* Replies to recent requests, for a client that lost its answer and asks again. */
    "CREATE TABLE receipts(number INTEGER PRIMARY KEY, token UNIQUE, reply BLOB);"

    /* What the recent jobs of each automatically sized program used. */
    "CREATE TABLE peaks(number INTEGER PRIMARY KEY, program, job, peak_mib, run_ms, input_bytes,"
    " stopped);"
    "CREATE INDEX peaks_by_program ON peaks(program);",

    /* Single jobs can be removed while they are pending, which leaves gaps between batches. */
    "ALTER TABLE tallies ADD COLUMN skipped NOT NULL DEFAULT 0;"

    /* Removals that follow from that of a job, such as a DAG's nodes, until they are done. */
    "CREATE TABLE owed_removals(number INTEGER PRIMARY KEY, job, requirements TEXT NOT NULL);"

    /* The rest of a JobState (job/state.h). Shapes say more now, so every job is settled again. */
    "ALTER TABLE jobs ADD COLUMN engine TEXT;"
    "ALTER TABLE jobs ADD COLUMN slot NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN started_ms NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN terms NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN loan_mib NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN limit_mib NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN first_request_mib NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN least_mib NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN growths NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN retries NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN held_for_memory NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN rerun NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN must_reserve NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN favoured NOT NULL DEFAULT 0;"
    "DELETE FROM counters WHERE name = 'settled_under';"

    /* What the jobs of each program do with memory, as forecast_format gives it. */
    "CREATE TABLE forecasts(number INTEGER PRIMARY KEY, program UNIQUE, forecast TEXT NOT NULL);",
};

static int64_t schema_version(Db *db)
{
    return db_number(db, "PRAGMA user_version", NULL);
}

bool schema_exists(Db *db)
{
    if (db_number(db, "SELECT count(*) FROM sqlite_master", NULL) == 0)
        return false;
    int64_t version = schema_version(db);
    int64_t application = db_number(db, "PRAGMA application_id", NULL);
    if (db->failed)
        return false;

    if (application != APPLICATION_ID || version < 1)
        db->failed = !fail(&db->failure, "%s is not a plimsoll store", db->path);
    else if (version > (int64_t)COUNT_OF(migrations))
        db->failed = !fail(&db->failure,
                           "the store %s has format %d, from a newer plimsoll; this one (%s) reads "
                           "formats up to %zu",
                           db->path, (int)version, PLIMSOLL_VERSION, COUNT_OF(migrations));
    return !db->failed;
}

int schema_upgrade(Db *db)
{
    size_t found = (size_t)schema_version(db);
    if (found == COUNT_OF(migrations))
        return (int)found;
    db_script(db, "BEGIN");
    for (size_t version = found; version < COUNT_OF(migrations); version++)
        db_script(db, migrations[version]);
    db_script(db, arena_printf(&db->arena, "PRAGMA application_id = %d; PRAGMA user_version = %zu",
                               APPLICATION_ID, COUNT_OF(migrations)));
    return (int)found;
}
