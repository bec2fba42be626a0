/* What kind of filesystem a path is on. */
#pragma once

#include "base/str.h"

typedef struct {
    bool is_shared;    /* other hosts may see it */
    bool shares_locks; /* and they see its locks */
} Filesystem;

Filesystem filesystem_of(const char *path);

/* The same from statfs's type, and the mount's options as /proc/mounts has them. */
Filesystem filesystem_judge(uint32_t type, Str options);
