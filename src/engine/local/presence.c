#include "engine/local/presence.h"

#include "engine/live_page.h"
#include "engine/local/protocol.h"
#include "sys/fd.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

static bool is_locked(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? errno != ENOENT && errno != ENOTDIR : flock(fd, LOCK_SH | LOCK_NB) != 0;
}

bool guards_may_live(const char *home, bool sees_their_locks)
{
    AUTO_ARENA Arena arena = {0};
    const char *folder = path_join(&arena, home, GUARDS_FOLDER);
    StrVec names = {0};
    Error err;
    if (!folder_list(&arena, folder, &names, &err))
        return err.code != ENOENT;
    VEC_EACH(name, &names) {
        if (sees_their_locks
                ? is_locked(arena_printf(&arena, "%s/%s/" GUARD_LOG, folder, name->ptr))
                : access(live_page_path(&arena, home, name->ptr), F_OK) == 0)
            return true;
    }
    return false;
}
