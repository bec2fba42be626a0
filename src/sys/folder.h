/* What is in a folder. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <dirent.h>
#include <sys/stat.h>

/* The next entry that is neither "." nor "..". NULL at the end, with errno 0 unless it failed. */
const struct dirent *folder_next(DIR *folder);

/* Adds the names in a folder to `names`, which lives in `arena`. Each ends in NUL. */
bool folder_list(Arena *arena, const char *path, StrVec *names, Error *err);

/* The same for `path` as seen from `parent_fd`. It fails with errno set. */
bool folder_list_at(Arena *arena, int parent_fd, const char *path, StrVec *names);

/* As lstat, but it asks no server, so that it does not hang on a mount whose server has gone. */
bool entry_stat(int parent_fd, const char *name, struct statx *status);

/* Whether something is mounted there, be it a part of the same filesystem. */
static inline bool entry_is_mount(const struct statx *status)
{
    return status->stx_attributes & STATX_ATTR_MOUNT_ROOT;
}
