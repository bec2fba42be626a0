#include "store/schema.h"
#include "store/writer.h"
#include "sys/fd.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* SQLite would make the file readable by all, and gives its journal the same mode. */
static bool create_privately(const char *home, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *path = path_join(&arena, home, STORE_FILE);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 || errno == EEXIST || fail_errno(err, "cannot make the store %s", path);
}

Store *store_open(const char *home, bool on_network, Error *err)
{
    if (!create_privately(home, err))
        return NULL;
    Store *store = xcalloc(1, sizeof *store);
    Db *db = &store->db;
    store->has_wal = !on_network;
    db_open(db, home, SQLITE_OPEN_READWRITE);

    /* Nothing is written until the file is known to be ours. An empty one has nothing to lose. */
    if (!schema_exists(db) && store->has_wal)
        db_script(db, "PRAGMA synchronous = OFF");
    db_script(db, store->has_wal ? "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
                                 : "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL");
    db_script(db, "PRAGMA cache_size = -8192; PRAGMA journal_size_limit = 16777216;"
                  "PRAGMA wal_autocheckpoint = 2000; PRAGMA secure_delete = OFF");
    schema_upgrade(db);

    /* Submissions that a crash cut short. */
    store_change(store, "DELETE FROM pending WHERE id >> 32 NOT IN (SELECT cluster FROM tallies)",
                 NULL);
    if (store_commit(store, err))
        return store;
    store_close(store);
    return NULL;
}

void store_close(Store *store)
{
    if (store)
        db_close(&store->db);
    free(store);
}

bool store_has_changes(const Store *store)
{
    return store->db.failed || !sqlite3_get_autocommit(store->db.sqlite);
}

bool store_has_failed(const Store *store)
{
    return store->db.failed;
}

void store_change(Store *store, const char *sql, const DbArg *args)
{
    if (!store_has_changes(store))
        db_run(&store->db, "BEGIN IMMEDIATE", NULL);
    db_run(&store->db, sql, args);
}

bool store_commit(Store *store, Error *err)
{
    if (store_has_changes(store))
        db_run(&store->db, "COMMIT", NULL);
    return db_check(&store->db, err);
}

/*
 * With synchronous = NORMAL a commit leaves the log unsynced, and the pragma cannot change within
 * a transaction. Syncing the log here is what FULL would have done, but only when somebody waits.
 */
bool store_sync(Store *store, Error *err)
{
    sqlite3_file *log = NULL;
    if (store->has_wal)
        sqlite3_file_control(store->db.sqlite, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    if (log && log->pMethods && log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) != SQLITE_OK)
        return fail_errno(err, "cannot sync the store %s", store->db.path);
    return true;
}
