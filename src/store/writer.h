/* What the files that implement store.h share. */
#pragma once

#include "store/rows.h"
#include "store/store.h"

struct Store {
    Db db;
    bool has_wal;
};

/* Runs a statement that changes something, within the present transaction. */
void store_change(Store *store, const char *sql, const DbArg *args);
