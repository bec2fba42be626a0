/* The store's format, and its versions. */
#pragma once

#include "store/rows.h"

/* Whether the store has its tables yet. One that is not ours, or is newer, fails `db`. */
bool schema_exists(Db *db);

/* Returns the format that it found. The caller commits the change. */
int schema_upgrade(Db *db);
