#include "sys/folder.h"

#include <errno.h>

const struct dirent *folder_next(DIR *folder)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry || (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0))
            return entry;
    }
}

bool folder_list(Arena *arena, const char *path, StrVec *names, Error *err)
{
    DIR *folder = opendir(path);
    if (!folder)
        return fail_errno(err, "cannot read the folder %s", path);
    for (const struct dirent *entry; (entry = folder_next(folder));)
        VEC_PUSH_IN(arena, names, arena_str(arena, str_from(entry->d_name)));
    bool ok = errno == 0 || fail_errno(err, "cannot read the folder %s", path);
    closedir(folder);
    return ok;
}
