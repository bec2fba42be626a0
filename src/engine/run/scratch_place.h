/* Where a guard makes scratch folders, and what it calls them. */
#pragma once

#include "base/error.h"

#include <limits.h>

/* It holds no pointers, so that it can pass between processes. */
typedef struct {
    char prefix[PATH_MAX]; /* of the path of each folder; empty until a place is chosen */
    bool is_local;         /* no server stands behind it, so calls on it always return */
    bool is_pools_disk;
} ScratchPlace;

/*
 * For the guard called `guard`, of the pool in `home`. It takes the first that can be used of
 * `execute` (which may be empty), `node_folder` (which may be NULL), scratch_default_parent, and
 * the pool's own folder.
 */
bool scratch_place_choose(ScratchPlace *place, const char *home, const char *guard,
                          const char *execute, const char *node_folder, Error *err);

/* /var/tmp, if that spares the pool's own disk and is fit for jobs. Otherwise NULL. */
const char *scratch_default_parent(const char *home);

/* Removes, in the background, what a guard that has gone left in any of those places. */
void scratch_remove_remains(const char *home, const char *guard, const char *execute);
