/*
 * Room that the store's own files hold beyond what they use, so that on a full disk it can still
 * record that jobs were removed, or ended. A file that was deleted to make room would not do: the
 * job that filled the disk would take that too.
 */
#pragma once

#include "store/db.h"

typedef struct {
    int64_t db_bytes, log_bytes; /* what is known to be allocated */
    int shortage;                /* the errno of the last try to extend the database's, or 0 */
} Reserve;

/* Extends the database's file, if need be. False if it is left with less than its reserve. */
bool reserve_for_db(Reserve *reserve, Db *db);

/* The same for its log, or its journal, of which `used_bytes` are in use. */
bool reserve_for_log(Reserve *reserve, const char *path, int64_t used_bytes);

/*
 * Whichever process first opens the store frees SQLite's shared index and makes it anew, and dies
 * of SIGBUS if that room has gone. So a small file is held, and let go while the service does so.
 */
void spare_file_release(const char *path);
void spare_file_hold(const char *path);

/* Whether there is too little room beside `path` for a run's journal. Quotas are not seen. */
bool disk_is_full(const char *path);
