#include "sys/filesystem.h"

#include "base/vec.h"
#include "sys/mount_point.h"

#include <mntent.h>
#include <sys/vfs.h>

static const struct {
    uint32_t type;
    bool shares_locks;
} shared_types[] = {
    {0x00006969, true},  /* NFS */
    {0x5346414F, true},  /* OpenAFS */
    {0x6B414653, false}, /* kAFS */
    {0xFE534D42, false}, /* SMB2 */
    {0xFF534D42, false}, /* CIFS */
    {0x00C36400, true},  /* Ceph */
    {0x0BD00BD0, true},  /* Lustre */
    {0x47504653, false}, /* GPFS */
    {0x19830326, false}, /* BeeGFS */
    {0xAAD7AAEA, false}, /* PanFS */
    {0x18031977, false}, /* WekaFS */
    {0x01161970, true},  /* GFS2 */
    {0x7461636F, true},  /* OCFS2 */
    {0x01021997, false}, /* 9p */
    {0x65735546, false}, /* FUSE, which may be anything */
};

static bool keeps_locks_local(Str options)
{
    static const char *const local[] = {"nolock",     "local_lock=all", "local_lock=flock",
                                        "localflock", "localflocks",    "noflock"};
    for (Str option; str_next_token(&options, ",", &option);) {
        for (size_t i = 0; i < COUNT_OF(local); i++) {
            if (str_is(option, local[i]))
                return true;
        }
    }
    return false;
}

Filesystem filesystem_judge(uint32_t type, Str options)
{
    for (size_t i = 0; i < COUNT_OF(shared_types); i++) {
        if (shared_types[i].type == type)
            return (Filesystem){true, shared_types[i].shares_locks && !keeps_locks_local(options)};
    }
    return (Filesystem){0};
}

/* Of the last mount at that point, which hides the others. */
static Str mount_options(Arena *arena, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    Str point = mount_point_of(str_from(real ?: path)), options = STR("nolock");
    FILE *table = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; table && (mount = getmntent(table));) {
        if (str_equal(str_from(mount->mnt_dir), point))
            options = arena_str(arena, str_from(mount->mnt_opts));
    }
    if (table)
        endmntent(table);
    return options;
}

Filesystem filesystem_of(const char *path)
{
    struct statfs status;
    if (statfs(path, &status) != 0)
        return (Filesystem){0};
    AUTO_ARENA Arena arena = {0};
    Filesystem at_best = filesystem_judge((uint32_t)status.f_type, STR(""));
    return at_best.shares_locks
               ? filesystem_judge((uint32_t)status.f_type, mount_options(&arena, path))
               : at_best;
}
