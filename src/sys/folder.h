/* What is in a folder. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <dirent.h>

/* The next entry that is neither "." nor "..". NULL at the end, with errno 0 unless it failed. */
const struct dirent *folder_next(DIR *folder);

/* Adds the names in a folder to `names`, which lives in `arena`. Each ends in NUL. */
bool folder_list(Arena *arena, const char *path, StrVec *names, Error *err);
