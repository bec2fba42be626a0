/* Whole filesystems. */
#pragma once

#include <stdbool.h>
#include <sys/statfs.h>

/* Whether it is of a kind that no server stands behind, so that calls on it always return. */
bool disk_is_local(const struct statfs *disk);

/*
 * Syncs all of the filesystem that holds `path`, which is far quicker than to sync many files.
 * False if it failed, or if the disk is not local and so may not pass the request on.
 */
bool disk_sync(const char *path);
