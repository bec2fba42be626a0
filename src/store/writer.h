/* What the files that implement store.h share. */
#pragma once

#include "store/reserve.h"
#include "store/rows.h"
#include "store/store.h"

struct Store {
    Db db;
    bool has_wal;
    const char *log_path; /* the write-ahead log, or else the rollback journal */
    int log_pages;        /* in the write-ahead log, as of the last commit */
    Reserve reserve;
    bool disk_was_full;
    bool is_unsafe; /* a sync has failed, and a later one that succeeds would prove nothing */
};

/* Runs a statement that changes something, within the present transaction. */
void store_change(Store *store, const char *sql, const DbArg *args);

/* Format 1 kept most of a job's state in its ad alone. This copies it to the columns. */
void store_lift_job_states(Store *store);
