#include "sys/folder.h"

#include "sys/fd.h"

#include <errno.h>
#include <fcntl.h>

const struct dirent *folder_next(DIR *folder)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry || (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0))
            return entry;
    }
}

bool folder_list_at(Arena *arena, int parent_fd, const char *path, StrVec *names)
{
    AUTO_CLOSE int fd = openat(parent_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return false;
    fd_take(&fd);
    for (const struct dirent *entry; (entry = folder_next(folder));)
        VEC_PUSH_IN(arena, names, arena_str(arena, str_from(entry->d_name)));
    int code = errno;
    closedir(folder);
    errno = code;
    return code == 0;
}

bool folder_list(Arena *arena, const char *path, StrVec *names, Error *err)
{
    return folder_list_at(arena, AT_FDCWD, path, names) ||
           fail_errno(err, "cannot read the folder %s", path);
}

bool entry_stat(int parent_fd, const char *name, struct statx *status)
{
    return statx(parent_fd, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
                 STATX_BASIC_STATS, status) == 0;
}
