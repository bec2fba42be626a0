#include "sys/disk.h"

#include "sys/fd.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <unistd.h>

enum { ZFS_MAGIC = 0x2fc12fc1 };

bool disk_is_local(const struct statfs *disk)
{
    static const uint32_t types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     F2FS_SUPER_MAGIC, ZFS_MAGIC,       OVERLAYFS_SUPER_MAGIC,
                                     TMPFS_MAGIC,      RAMFS_MAGIC};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if ((uint32_t)disk->f_type == types[i])
            return true;
    }
    return false;
}

bool disk_sync(const char *path)
{
    struct statfs disk;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && fstatfs(fd, &disk) == 0 && disk_is_local(&disk) && syncfs(fd) == 0;
}
