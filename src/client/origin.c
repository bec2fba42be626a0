#include "client/origin.h"

#include "client/home.h"
#include "sys/file.h"
#include "sys/path.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static Str read_origin(Arena *arena, const char *home)
{
    Str origin = STR("");
    Error absent;
    file_read(arena, path_join(arena, home, HOME_ORIGIN_FILE), PATH_MAX, &origin, &absent);
    return origin;
}

bool origin_record(const char *home, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_FREE char *real = realpath(home, NULL);
    if (!real)
        return fail_errno(err, "cannot find %s", home);
    return str_equal(read_origin(&arena, home), str_from(real)) ||
           file_replace(path_join(&arena, home, HOME_ORIGIN_FILE), str_from(real),
                        S_IRUSR | S_IWUSR, FILE_ATOMIC, err);
}

bool origin_check(const char *home, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *origin = read_origin(&arena, home).ptr;
    if (!origin[0] || !home_is_unfinished(home) || path_is_same_file(origin, home) ||
        access(path_join(&arena, origin, HOME_LOCK_FILE), F_OK) != 0)
        return true;
    return fail(err,
                "%s is a copy of the pool in %s, made while that was running. It can be read; to "
                "make it a pool of its own, which runs the unfinished jobs again, delete %s",
                home, origin, path_join(&arena, home, HOME_ORIGIN_FILE));
}
