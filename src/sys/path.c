#include "sys/path.h"

#include "sys/clock.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

const char *path_join(Arena *arena, const char *folder, const char *name)
{
    if (name[0] == '/' || !folder[0])
        return arena_cstr(arena, str_from(name));
    char *path = arena_alloc(arena, strlen(folder) + strlen(name) + 2);
    char *end = stpcpy(path, folder);
    stpcpy(end[-1] == '/' ? end : stpcpy(end, "/"), name);
    return path;
}

const char *path_absolute(Arena *arena, const char *path, Error *err)
{
    if (path[0] == '/')
        return arena_cstr(arena, str_from(path));
    AUTO_FREE char *folder = getcwd(NULL, 0);
    if (!folder) {
        error_set_errno(err, "cannot find the working folder");
        return NULL;
    }
    return strcmp(path, ".") == 0 ? arena_cstr(arena, str_from(folder))
                                  : path_join(arena, folder, path);
}

const char *path_tidy(Arena *arena, const char *path)
{
    char *tidy = arena_alloc(arena, strlen(path) + 1), *end = tidy;
    for (const char *at = path; *at; at++) {
        bool begins_name = end > tidy && end[-1] == '/';
        if (!begins_name || (at[0] != '/' && (at[0] != '.' || at[1] != '/')))
            *end++ = *at;
    }
    *end = '\0';
    return tidy;
}

const char *path_folder(Arena *arena, const char *path)
{
    return dirname(arena_cstr(arena, str_from(path)));
}

const char *path_name(Arena *arena, const char *path)
{
    return basename(arena_cstr(arena, str_from(path)));
}

bool path_is_within(Str path, Str folder)
{
    return folder.len && str_starts_with(path, folder) &&
           (path.len == folder.len || path.ptr[folder.len] == '/' ||
            folder.ptr[folder.len - 1] == '/');
}

bool path_names_descriptor(const char *path)
{
    static const char *const names[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd",
                                        "/proc/self/fd"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (path_is_within(str_from(path), str_from(names[i])))
            return true;
    }
    return false;
}

bool path_is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

const char *path_unique(Arena *arena, const char *prefix)
{
    uint64_t number;
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) != sizeof number)
        number = (uint64_t)clock_read_ns(CLOCK_REALTIME); /* the machine has only just booted */
    return arena_printf(arena, "%s%012" PRIx64, prefix, number & UINT64_C(0xffffffffffff));
}

const char *path_of_link(Arena *arena, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    return length < 0 ? NULL : arena_cstr(arena, (Str){target, (size_t)length});
}

const char *path_of_self(Arena *arena, Error *err)
{
    AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
    if (!path) {
        error_set_errno(err, "cannot find this program's own file");
        return NULL;
    }
    return arena_cstr(arena, str_from(path));
}
