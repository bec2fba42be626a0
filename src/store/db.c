#include "store/db.h"

#include "sys/path.h"

enum { BUSY_TIMEOUT_MS = 30000, JOURNAL_PAUSE_MS = 2 };

typedef struct {
    const char *sql;
    sqlite3_stmt *statement;
} Prepared;

void db_note_damage(Db *db, const char *what)
{
    if (!db->failed)
        error_set(&db->failure, NO_ORIGIN, 0,
                  "the store %s is damaged (%s), and has been left as it is; restore it, or move "
                  "it away to start with an empty pool",
                  db->path, what);
    db->failed = true;
}

void db_note_failure(Db *db)
{
    int result = sqlite3_errcode(db->sqlite);
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB)
        db_note_damage(db, sqlite3_errmsg(db->sqlite));
    if (db->failed)
        return;
    bool from_system = result == SQLITE_IOERR || result == SQLITE_CANTOPEN;
    int code = from_system ? sqlite3_system_errno(db->sqlite) : 0;
    error_set(&db->failure, NO_ORIGIN, code, "cannot use the store %s: %s", db->path,
              code ? strerror(code) : sqlite3_errmsg(db->sqlite));
    db->failed = true;
}

void db_open(Db *db, const char *home, int flags)
{
    /* Nothing here has threads, and locks were a tenth of SQLite's time. A second call does
     * nothing. */
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    *db = (Db){0};
    db->path = path_join(&db->arena, home, STORE_FILE);
    if (sqlite3_open_v2(db->path, &db->sqlite, flags | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK)
        sqlite3_busy_timeout(db->sqlite, BUSY_TIMEOUT_MS);
    else
        db_note_failure(db);
}

void db_close(Db *db)
{
    MAP_EACH(entry, &db->statements)
        sqlite3_finalize(((Prepared *)entry->value)->statement);
    sqlite3_close(db->sqlite);
    map_free(&db->statements);
    arena_free(&db->arena);
}

bool db_check(const Db *db, Error *err)
{
    if (db->failed)
        *err = db->failure;
    return !db->failed;
}

/* Where locks do not reach, a commit in progress on another host looks like one that crashed. */
static bool awaits_journal(Db *db, int result, int *waited_ms)
{
    if (result != SQLITE_READONLY || *waited_ms >= BUSY_TIMEOUT_MS ||
        sqlite3_extended_errcode(db->sqlite) != SQLITE_READONLY_ROLLBACK)
        return false;
    *waited_ms += sqlite3_sleep(JOURNAL_PAUSE_MS);
    return true;
}

static sqlite3_stmt *prepare(Db *db, const char *sql)
{
    Prepared *prepared = map_get(&db->statements, MAP_KEY(sql));
    if (prepared)
        return prepared->statement;

    prepared = ARENA_NEW(&db->arena, Prepared);
    prepared->sql = sql;
    int result, waited_ms = 0;
    do
        result = sqlite3_prepare_v3(db->sqlite, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                    &prepared->statement, NULL);
    while (awaits_journal(db, result, &waited_ms));
    if (result == SQLITE_OK)
        map_put(&db->statements, MAP_KEY(prepared->sql), prepared);
    else
        db_note_failure(db);
    return prepared->statement;
}

static int bind(sqlite3_stmt *statement, int index, DbArg arg)
{
    if (arg.type == ARG_INT)
        return sqlite3_bind_int64(statement, index, arg.integer);
    if (arg.type == ARG_BLOB)
        return sqlite3_bind_blob64(statement, index, arg.bytes.ptr, arg.bytes.len, SQLITE_STATIC);
    return sqlite3_bind_text64(statement, index, arg.bytes.ptr, arg.bytes.len, SQLITE_STATIC,
                               SQLITE_UTF8);
}

DbRows db_query(Db *db, const char *sql, const DbArg *args)
{
    DbRows rows = {db, db->failed ? NULL : prepare(db, sql)};
    for (int i = 0; !db->failed && args && args[i].type != ARG_END; i++) {
        if (bind(rows.statement, i + 1, args[i]) != SQLITE_OK)
            db_note_failure(db);
    }
    return rows;
}

bool db_next(DbRows *rows)
{
    if (rows->db->failed)
        return false;
    int result, waited_ms = 0;
    do
        result = sqlite3_step(rows->statement);
    while (awaits_journal(rows->db, result, &waited_ms));
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        db_note_failure(rows->db);
    return result == SQLITE_ROW;
}

void db_rows_end(DbRows *rows)
{
    sqlite3_reset(rows->statement);
}

int64_t db_int(const DbRows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

Str db_bytes(const DbRows *rows, int column)
{
    const char *bytes = sqlite3_column_blob(rows->statement, column);
    return bytes ? (Str){bytes, (size_t)sqlite3_column_bytes(rows->statement, column)} : STR("");
}

void db_run(Db *db, const char *sql, const DbArg *args)
{
    db_number(db, sql, args);
}

int64_t db_number(Db *db, const char *sql, const DbArg *args)
{
    ROWS rows = db_query(db, sql, args);
    return db_next(&rows) ? db_int(&rows, 0) : 0;
}

void db_script(Db *db, const char *sql)
{
    if (!db->failed && sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL) != SQLITE_OK)
        db_note_failure(db);
}
