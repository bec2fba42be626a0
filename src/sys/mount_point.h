/* Which mount a path lies on, told from the table of mounts alone, so that no filesystem is asked.
 */
#pragma once

#include "base/str.h"

/* The beginning of an absolute `path` that is its deepest mount point. Links are not followed. */
Str mount_point_of(Str path);
