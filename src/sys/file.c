#include "sys/file.h"

#include "base/units.h"
#include "sys/fd.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int file_open_input(const char *path)
{
    return strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(path, O_RDONLY | O_CLOEXEC);
}

bool file_read(Arena *arena, const char *path, size_t limit_bytes, Str *text, Error *err)
{
    AUTO_BUF Buf bytes = {0};
    AUTO_CLOSE int fd = file_open_input(path);
    if (fd >= 0 && fd_read_all(fd, limit_bytes, &bytes)) {
        *text = arena_take(arena, bytes.ptr, bytes.len);
        bytes = (Buf){0};
        return true;
    }
    if (errno == EFBIG)
        return fail(err, "cannot read %s: it is larger than the limit of %s", path,
                    size_text((int64_t)limit_bytes).text);
    return fail_errno(err, "cannot read %s", path);
}

bool file_replace(const char *path, Str text, mode_t mode, FileSafety safety, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *draft = arena_printf(&arena, "%s.%d.new", path, getpid());
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return fail_errno(err, "cannot write %s", path);

    /* NFS reports a failed write only at close. */
    bool written = fd_write_all(fd, text) && (safety == FILE_ATOMIC || fsync(fd) == 0);
    if (close(fd) != 0 || !written || rename(draft, path) != 0) {
        error_set_errno(err, "cannot write %s", path);
        unlink(draft);
        return false;
    }
    return safety == FILE_ATOMIC || folder_sync(path_folder(&arena, path), err);
}

/* EINVAL is from a pipe, a device, or a filesystem that has nothing to sync. */
static bool sync_path(const char *path, int flags)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | flags);
    return fd >= 0 && (fsync(fd) == 0 || errno == EINVAL);
}

bool file_sync(const char *path, Error *err)
{
    return sync_path(path, O_NONBLOCK | O_NOCTTY) || fail_errno(err, "cannot sync %s", path);
}

bool folder_sync(const char *path, Error *err)
{
    return sync_path(path, O_DIRECTORY) || fail_errno(err, "cannot sync the folder %s", path);
}

static bool make_one_folder(const char *path, mode_t mode)
{
    struct stat status;
    if (mkdir(path, mode) == 0)
        return true;
    if (errno != EEXIST || stat(path, &status) != 0)
        return false;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode);
}

bool folder_make(const char *path, mode_t mode, Error *err)
{
    if (make_one_folder(path, mode))
        return true;
    if (errno == ENOENT) {
        AUTO_ARENA Arena arena = {0};
        const char *parent = path_folder(&arena, path);
        if (strlen(parent) < strlen(path) && !folder_make(parent, mode, err))
            return false;
        if (make_one_folder(path, mode))
            return true;
    }
    return fail_errno(err, "cannot make the folder %s", path);
}

/* A folder that is being emptied. Its last name is the one that is being removed. */
typedef struct {
    StrVec names;
    ino_t inode;
} Level;

/* Only the deepest folder is open, so neither descriptors nor PATH_MAX limit the depth. */
typedef struct {
    Arena arena;
    VEC(Level) levels;
    int fd;
    int code; /* of the first failure */
} Removal;

static void note_failure(Removal *removal, int code)
{
    if (!removal->code && code != ENOENT)
        removal->code = code;
}

static bool move_to(Removal *removal, const char *name)
{
    int fd = openat(removal->fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return false;
    fd_close(&removal->fd);
    removal->fd = fd;
    return true;
}

/* Removes a file, or goes down into a folder. Returns whether it went down. */
static bool remove_or_enter(Removal *removal, const char *name)
{
    struct statx status;
    if (!entry_stat(removal->fd, name, &status)) {
        note_failure(removal, errno);
    } else if (entry_is_mount(&status)) {
        note_failure(removal, EBUSY);
    } else if (!S_ISDIR(status.stx_mode)) {
        note_failure(removal, unlinkat(removal->fd, name, 0) == 0 ? 0 : errno);
    } else {
        Level level = {.inode = status.stx_ino};
        if ((status.stx_mode & S_IRWXU) != S_IRWXU)
            fchmodat(removal->fd, name, S_IRWXU, 0); /* if this fails, so does what follows */
        if (folder_list_at(&removal->arena, removal->fd, name, &level.names) &&
            move_to(removal, name)) {
            VEC_PUSH_IN(&removal->arena, &removal->levels, level);
            return true;
        }
        note_failure(removal, errno);
    }
    return false;
}

/* False if the folder has been moved meanwhile, so that ".." is somebody else's. */
static bool leave_and_remove(Removal *removal)
{
    Level *parent = &VEC_LAST(&removal->levels);
    struct stat status;
    if (!move_to(removal, "..") || fstat(removal->fd, &status) != 0 ||
        status.st_ino != parent->inode) {
        note_failure(removal, ESTALE);
        return false;
    }
    if (unlinkat(removal->fd, parent->names.items[--parent->names.count].ptr, AT_REMOVEDIR) != 0)
        note_failure(removal, errno);
    return true;
}

bool folder_remove(const char *path, Error *err)
{
    if (rmdir(path) == 0 || errno == ENOENT)
        return true;

    Removal removal = {.fd = AT_FDCWD};
    bool is_folder = remove_or_enter(&removal, path);
    while (removal.levels.count) {
        StrVec *names = &VEC_LAST(&removal.levels).names;
        if (names->count && !remove_or_enter(&removal, VEC_LAST(names).ptr))
            names->count--;
        else if (!VEC_LAST(&removal.levels).names.count &&
                 (!--removal.levels.count || !leave_and_remove(&removal)))
            break;
    }
    fd_close(&removal.fd);
    arena_free(&removal.arena);
    if (is_folder && rmdir(path) != 0)
        note_failure(&removal, errno);
    errno = removal.code;
    return !removal.code || fail_errno(err, "cannot remove %s", path);
}
