#include "store/schema.h"
#include "store/writer.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPARE_FILE "pool.spare"

enum { CHECKPOINT_PAGES = 2000, FRAME_BYTES = STORE_PAGE_BYTES + 24, LOG_LIMIT_BYTES = 16 << 20 };

/* SQLite would make the file readable by all, and gives its journal the same mode. */
static bool create_privately(const char *home, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *path = path_join(&arena, home, STORE_FILE);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 || errno == EEXIST || fail_errno(err, "cannot make the store %s", path);
}

static bool sync_file(Store *store, int which, Error *err)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(store->db.sqlite, "main", which, (void *)&file);
    if (file && file->pMethods && file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) != SQLITE_OK)
        return fail_errno(err, "cannot sync the store %s", store->db.path);
    return true;
}

/* The pool's folder may be as new as the store, and so may any above it that we can write in. */
static bool sync_new_store(Store *store, const char *home, Error *err)
{
    if (!sync_file(store, SQLITE_FCNTL_FILE_POINTER, err))
        return false;
    for (const char *folder = home; access(folder, R_OK | W_OK) == 0;) {
        struct stat here, above;
        const char *parent = path_folder(&store->db.arena, folder);
        if (!folder_sync(folder, err))
            return false;
        if (strcmp(parent, folder) == 0 || stat(folder, &here) != 0 || stat(parent, &above) != 0 ||
            here.st_dev != above.st_dev)
            break;
        folder = parent;
    }
    return true;
}

/* Copies the log into the database, so that it can start again from its beginning. */
static void checkpoint(Store *store)
{
    Db *db = &store->db;
    int result = sqlite3_wal_checkpoint_v2(db->sqlite, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    bool lacks_room =
        result == SQLITE_FULL || (sqlite3_extended_errcode(db->sqlite) == SQLITE_IOERR_WRITE &&
                                  sqlite3_system_errno(db->sqlite) == EDQUOT);
    if (result == SQLITE_OK || result == SQLITE_BUSY || lacks_room)
        return;
    db_note_failure(db);
    store->is_unsafe = true;
}

static int note_log_pages(void *store, sqlite3 *sqlite, const char *name, int pages)
{
    (void)sqlite, (void)name;
    ((Store *)store)->log_pages = pages;
    return SQLITE_OK;
}

static bool prepare(Store *store, const char *home, Error *err)
{
    /* Nothing is written until the file is known to be ours. An empty one has nothing to lose. */
    Db *db = &store->db;
    bool is_new = !schema_exists(db);
    if (is_new)
        db_script(db, arena_printf(&db->arena, "PRAGMA synchronous = OFF; PRAGMA page_size = %d",
                                   STORE_PAGE_BYTES));
    db_script(db, store->has_wal ? "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
                                 : "PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL");
    db_script(db, arena_printf(&db->arena,
                               "PRAGMA cache_size = -8192; PRAGMA secure_delete = OFF;"
                               "PRAGMA journal_size_limit = %d",
                               LOG_LIMIT_BYTES));
    if (!db_check(db, err) || (is_new && !sync_new_store(store, home, err)))
        return false;

    store->log_path =
        arena_printf(&db->arena, "%s-%s", db->path, store->has_wal ? "wal" : "journal");
    sqlite3_wal_hook(db->sqlite, note_log_pages, store);
    sqlite3_file_control(db->sqlite, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});

    /* If a sync of the log failed, its pages are in memory alone, and nothing may build on them. */
    if (!is_new) {
        reserve_for_db(&store->reserve, db);
        checkpoint(store);
    }
    if (schema_upgrade(db) == 1)
        store_lift_job_states(store);

    /* Submissions that a crash cut short. */
    store_change(store, "DELETE FROM pending WHERE id >> 32 NOT IN (SELECT cluster FROM tallies)",
                 NULL);
    store_change(store, "DELETE FROM clusters WHERE id NOT IN (SELECT cluster FROM tallies)", NULL);
    return store_commit(store, err);
}

Store *store_open(const char *home, bool on_network, Error *err)
{
    if (!create_privately(home, err))
        return NULL;
    Store *store = xcalloc(1, sizeof *store);
    store->has_wal = !on_network;
    db_open(&store->db, home, SQLITE_OPEN_READWRITE);
    const char *spare = path_join(&store->db.arena, home, SPARE_FILE);
    spare_file_release(spare);
    bool is_ready = prepare(store, home, err);
    if (store->has_wal)
        spare_file_hold(spare);
    if (is_ready)
        return store;
    store_close(store);
    return NULL;
}

/* The log stays, as the reserve for the next service; but empty, or each reader would replay it. */
static void empty_log(Store *store)
{
    sqlite3 *sqlite = store->db.sqlite;
    sqlite3_busy_timeout(sqlite, 0);
    sqlite3_exec(sqlite, "PRAGMA journal_size_limit = -1; ROLLBACK", NULL, NULL, NULL);
    if (sqlite3_wal_checkpoint_v2(sqlite, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) ==
        SQLITE_OK)
        reserve_for_log(&(Reserve){0}, store->log_path, 0);
}

void store_close(Store *store)
{
    if (!store)
        return;
    if (store->has_wal && store->log_path)
        empty_log(store);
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

void store_look_at_disk(Store *store)
{
    store->disk_was_full = disk_is_full(store->db.path);
}

bool store_has_room(Store *store, Error *err)
{
    bool has_reserve = reserve_for_db(&store->reserve, &store->db);
    store_look_at_disk(store);
    errno = has_reserve ? ENOSPC : store->reserve.shortage;
    return (has_reserve && !store->disk_was_full) ||
           fail_errno(err, "cannot extend the store %s", store->db.path);
}

bool store_is_short_of_room(Store *store)
{
    Error ignored;
    return (store->reserve.shortage || store->disk_was_full) && !store_has_room(store, &ignored);
}

bool store_commit(Store *store, Error *err)
{
    Db *db = &store->db;
    if (!store_has_changes(store))
        return true;
    reserve_for_db(&store->reserve, db);
    db_run(db, "COMMIT", NULL);
    if (!db_check(db, err))
        return false;

    /* A log that cannot grow is used over and over. A failure here is the next commit's. */
    int64_t log_bytes = (int64_t)store->log_pages * FRAME_BYTES;
    if (store->log_pages >= CHECKPOINT_PAGES ||
        !reserve_for_log(&store->reserve, store->log_path, log_bytes))
        checkpoint(store);
    return true;
}

/*
 * With synchronous = NORMAL a commit leaves the log unsynced, and the pragma cannot change within
 * a transaction. Syncing the log here is what FULL would have done, but only when somebody waits.
 */
bool store_sync(Store *store, Error *err)
{
    if (store->is_unsafe)
        return fail(err, "cannot sync the store %s: its disk has failed", store->db.path);
    store->is_unsafe = store->has_wal && !sync_file(store, SQLITE_FCNTL_JOURNAL_POINTER, err);
    return !store->is_unsafe;
}
