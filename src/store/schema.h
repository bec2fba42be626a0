/* The store's format, and its versions. */
#pragma once

#include "store/rows.h"

/* Whether the store has its tables yet. One that is not ours, or is newer, fails `db`. */
bool schema_exists(Db *db);

/* Brings an empty or older store to the present version, in one transaction. */
void schema_upgrade(Db *db);
