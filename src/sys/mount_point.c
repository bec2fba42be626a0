#include "sys/mount_point.h"

#include "sys/path.h"

#include <mntent.h>
#include <stdio.h>

Str mount_point_of(Str path)
{
    size_t length = 1;
    FILE *table = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; table && (mount = getmntent(table));) {
        Str point = str_from(mount->mnt_dir);
        if (point.len > length && path_is_within(path, point))
            length = point.len;
    }
    if (table)
        endmntent(table);
    return str_slice(path, 0, length);
}
