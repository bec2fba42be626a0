#include "engine/run/scratch_place.h"

#include "base/units.h"
#include "engine/run/worker.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Not /tmp, which is often memory. */
#define SYSTEM_FOLDER "/var/tmp"

#define EXECUTE_FOLDER "execute"

#define AMPLE_BYTES (16 * GIB)

static bool is_same_disk(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev;
}

static int64_t free_bytes(const struct statfs *disk)
{
    return (int64_t)disk->f_bavail * disk->f_frsize;
}

const char *scratch_default_parent(const char *home)
{
    struct statfs system, own;
    bool is_fit = statfs(SYSTEM_FOLDER, &system) == 0 && statfs(home, &own) == 0 &&
                  !is_same_disk(SYSTEM_FOLDER, home) && access(SYSTEM_FOLDER, W_OK | X_OK) == 0 &&
                  disk_is_local(&system) && system.f_type != TMPFS_MAGIC &&
                  !(system.f_flags & ST_NOEXEC) &&
                  free_bytes(&system) >= MIN(AMPLE_BYTES, free_bytes(&own));
    return is_fit ? SYSTEM_FOLDER : NULL;
}

/* Several pools may share a folder, and a copy of a pool has guards of the same names. */
static const char *name_prefix(Arena *arena, const char *home, const char *guard)
{
    uint32_t hash = 2166136261U; /* FNV-1a: every process must get the same */
    for (const char *at = home; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 16777619U;
    return arena_printf(arena, "pl%04" PRIx32 "%s_", hash >> 16, guard);
}

bool scratch_place_choose(ScratchPlace *place, const char *home, const char *guard,
                          const char *execute, const char *node_folder, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *parents[] = {execute, node_folder ?: scratch_default_parent(home),
                             path_join(&arena, home, EXECUTE_FOLDER)};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        const char *parent = parents[i];
        struct statfs disk;
        if (!parent || !*parent || !folder_make(parent, 0700, err))
            continue;
        /* A config written for a site's daemons names a folder that only they can write. */
        if (access(parent, W_OK | X_OK) != 0 || statfs(parent, &disk) != 0) {
            error_set_errno(err, "cannot make a scratch folder in %s", parent);
            continue;
        }
        snprintf(place->prefix, sizeof place->prefix, "%s",
                 path_join(&arena, parent, name_prefix(&arena, home, guard)));
        place->is_local = disk_is_local(&disk);
        place->is_pools_disk = is_same_disk(parent, home);
        return true;
    }
    return false;
}

static void remove_from(const char *parent, const char *home, const char *guard)
{
    AUTO_ARENA Arena arena = {0};
    StrVec names = {0};
    if (!folder_list_at(&arena, AT_FDCWD, parent, &names))
        return;
    Str prefix = str_from(name_prefix(&arena, home, guard));
    Str older_name = str_from(arena_printf(&arena, "dir_%s", guard)); /* of an earlier release */
    VEC_EACH(name, &names) {
        if (!str_starts_with(*name, prefix) && !str_equal(*name, older_name))
            continue;
        const char *path = path_join(&arena, parent, name->ptr);
        struct statx status;
        if (entry_stat(AT_FDCWD, path, &status) && status.stx_uid == geteuid())
            remove_in_background(path);
    }
}

static void remove_from_execute(const char *const *words)
{
    remove_from(words[0], words[1], words[2]);
}

void scratch_remove_remains(const char *home, const char *guard, const char *execute)
{
    AUTO_ARENA Arena arena = {0};
    remove_from(path_join(&arena, home, EXECUTE_FOLDER), home, guard);
    if (!is_same_disk(SYSTEM_FOLDER, home))
        remove_from(SYSTEM_FOLDER, home, guard);
    if (*execute) /* even to list it may hang */
        run_in_background(remove_from_execute, (const char *[]){execute, home, guard});
}
