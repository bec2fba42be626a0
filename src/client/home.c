#include "client/home.h"

#include "sys/path.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

static const char *named_home(Arena *arena)
{
    if (variable("PLIMSOLL_HOME"))
        return variable("PLIMSOLL_HOME");
    if (variable("XDG_STATE_HOME"))
        return path_join(arena, variable("XDG_STATE_HOME"), "plimsoll");
    return variable("HOME") ? path_join(arena, variable("HOME"), ".local/state/plimsoll") : NULL;
}

static bool is_own(const char *home, Error *err)
{
    struct stat folder;
    if (stat(home, &folder) != 0 || folder.st_uid == geteuid())
        return true;
    return fail(err,
                "the pool's folder %s belongs to another user; each user has a pool of their own, "
                "so set PLIMSOLL_HOME to a folder of yours",
                home);
}

const char *home_find(Arena *arena, Error *err)
{
    const char *home = named_home(arena);
    if (!home) {
        error_set(err, NO_ORIGIN, 0, "cannot tell where the pool is: set PLIMSOLL_HOME or HOME");
        return NULL;
    }
    home = path_absolute(arena, home, err);
    return home && is_own(home, err) ? home : NULL;
}

bool home_is_unfinished(const char *home)
{
    AUTO_ARENA Arena arena = {0};
    return access(path_join(&arena, home, HOME_PID_FILE), F_OK) == 0;
}
