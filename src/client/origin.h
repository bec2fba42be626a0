/*
 * Telling a pool from a copy of its folder. A copy that was made while the service ran looks like a
 * pool that has crashed, but its runs, logs and scratch folders are the original's.
 */
#pragma once

#include "base/error.h"

/* Notes in the folder where it is. */
bool origin_record(const char *home, Error *err);

/* Fails if `home` is such a copy, and the original is still there. */
bool origin_check(const char *home, Error *err);
