/*
 * A connection to the store, for this folder alone. The first failure sticks: later statements do
 * nothing and yield no rows, so callers ask once, at the end, with db_check.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"

#include <sqlite3.h>

#define STORE_FILE "pool.db"

enum { STORE_PAGE_BYTES = 4096 };

typedef struct {
    sqlite3 *sqlite;
    Arena arena;
    const char *path;
    Map statements; /* by the address of their text */
    bool failed;
    Error failure;
} Db;

typedef struct {
    enum { ARG_END, ARG_INT, ARG_TEXT, ARG_BLOB } type;
    int64_t integer;
    Str bytes; /* NULL if its pointer is */
} DbArg;

#define INT(value) ((DbArg){.type = ARG_INT, .integer = (value)})
#define TEXT(value) ((DbArg){.type = ARG_TEXT, .bytes = (value)})
#define BLOB(value) ((DbArg){.type = ARG_BLOB, .bytes = (value)})
#define ARGS(...) ((const DbArg[]){__VA_ARGS__, {.type = ARG_END}})

/* A statement that is giving rows. Declare it with ROWS, so that it is reset at scope exit. */
typedef struct {
    Db *db;
    sqlite3_stmt *statement;
} DbRows;

void db_rows_end(DbRows *rows);

#define ROWS __attribute__((cleanup(db_rows_end))) DbRows

/* Even after a failure, `db` must be closed. */
void db_open(Db *db, const char *home, int flags);
void db_close(Db *db);
bool db_check(const Db *db, Error *err);
void db_note_failure(Db *db); /* of SQLite's last call */
void db_note_damage(Db *db, const char *what);

/* `sql` is one statement in static storage. `args` may be NULL, and is borrowed until the end. */
DbRows db_query(Db *db, const char *sql, const DbArg *args);
bool db_next(DbRows *rows);
int64_t db_int(const DbRows *rows, int column);
Str db_bytes(const DbRows *rows, int column); /* lives until the next row */

void db_run(Db *db, const char *sql, const DbArg *args);
int64_t db_number(Db *db, const char *sql, const DbArg *args); /* 0 if there is no row */
void db_script(Db *db, const char *sql);
