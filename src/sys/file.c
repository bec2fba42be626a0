#include "sys/file.h"

#include "base/units.h"
#include "sys/fd.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read(Arena *arena, const char *path, size_t limit_bytes, Str *text, Error *err)
{
    AUTO_BUF Buf bytes = {0};
    AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                               : open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && fd_read_all(fd, limit_bytes, &bytes)) {
        *text = arena_str(arena, buf_str(&bytes));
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

bool folder_sync(const char *path, Error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || (fsync(fd) != 0 && errno != EINVAL))
        return fail_errno(err, "cannot sync the folder %s", path);
    return true;
}

bool folder_make(const char *path, mode_t mode, Error *err)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    if (errno == ENOENT) {
        AUTO_ARENA Arena arena = {0};
        const char *parent = path_folder(&arena, path);
        if (strlen(parent) < strlen(path) && !folder_make(parent, mode, err))
            return false;
        if (mkdir(path, mode) == 0 || errno == EEXIST)
            return true;
    }
    return fail_errno(err, "cannot make the folder %s", path);
}

bool folder_remove(const char *path, Error *err)
{
    if (rmdir(path) == 0 || errno == ENOENT)
        return true;

    AUTO_FREE char *root = xstrdup(path);
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
    if (!walk)
        return fail_errno(err, "cannot remove %s", path);

    bool ok = true;
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D)
            chmod(entry->fts_accpath, S_IRWXU);
        else if (remove(entry->fts_accpath) != 0 && errno != ENOENT && ok)
            ok = fail_errno(err, "cannot remove %s", entry->fts_path);
    }
    fts_close(walk);
    return ok;
}
