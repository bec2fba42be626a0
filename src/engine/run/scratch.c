#include "engine/run/scratch.h"

#include "sys/fd.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The folder is backdated, so that a change shows even within the clock tick that made it. */
enum { BACKDATE_EPOCH = 1000000000 };

enum { DEEPEST_WALK = 256 };

const char *scratch_path(Arena *arena, const char *parent, const char *name)
{
    return arena_printf(arena, "%s/dir_%s", parent, name);
}

static bool create_ad_file(const Scratch *scratch, AdFile *file, const char *name)
{
    file->fd = openat(scratch->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return file->fd >= 0;
}

bool scratch_make(Scratch *scratch, const char *path, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    if (!folder_make(path_folder(&arena, path), 0700, err))
        return false;
    if (mkdir(path, 0700) != 0)
        return fail_errno(err, "cannot make the scratch folder %s", path);

    *scratch = (Scratch){.path = xstrdup(path), .job_ad.fd = -1, .machine_ad.fd = -1};
    scratch->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (scratch->fd < 0 || !create_ad_file(scratch, &scratch->job_ad, JOB_AD_FILE) ||
        !create_ad_file(scratch, &scratch->machine_ad, MACHINE_AD_FILE)) {
        error_set_errno(err, "cannot write in the scratch folder %s", path);
        scratch_remove(scratch);
        return false;
    }
    futimens(scratch->fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_sec = BACKDATE_EPOCH}});
    return true;
}

static bool rewrite_ad_file(AdFile *file, Str text)
{
    if (str_equal(text, buf_str(&file->text)))
        return true;
    errno = ENOSPC; /* the cause of a short write */
    if (pwrite(file->fd, text.ptr, text.len, 0) != (ssize_t)text.len ||
        (text.len < file->text.len && ftruncate(file->fd, (off_t)text.len) != 0))
        return false;
    buf_clear(&file->text);
    buf_add(&file->text, text);
    return true;
}

bool scratch_write_ads(Scratch *scratch, Str job_ad, Str machine_ad, Error *err)
{
    if (rewrite_ad_file(&scratch->job_ad, job_ad) &&
        rewrite_ad_file(&scratch->machine_ad, machine_ad))
        return true;
    error_set_errno(err, "cannot write in the scratch folder %s", scratch->path);
    scratch_remove(scratch);
    return false;
}

bool scratch_is_untouched(const Scratch *scratch)
{
    struct stat status;
    return fstat(scratch->fd, &status) == 0 && status.st_mtime == BACKDATE_EPOCH &&
           (status.st_mode & ACCESSPERMS) == S_IRWXU;
}

static void walk_into(Scratch *scratch, int parent_fd, const char *name)
{
    AUTO_CLOSE int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd >= 0 && scratch->walk.count < DEEPEST_WALK ? fdopendir(fd) : NULL;
    if (!folder)
        return;
    fd_take(&fd);
    VEC_PUSH(&scratch->walk, folder);
}

static void walk_out(Scratch *scratch)
{
    closedir(scratch->walk.items[--scratch->walk.count]);
}

static void walk_one(Scratch *scratch)
{
    DIR *folder = VEC_LAST(&scratch->walk);
    const struct dirent *entry = folder_next(folder);
    struct stat status;
    if (!entry)
        walk_out(scratch);
    else if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    else if (S_ISDIR(status.st_mode))
        walk_into(scratch, dirfd(folder), entry->d_name);
    else
        scratch->walked_bytes += status.st_size;
}

bool scratch_measure(Scratch *scratch, size_t entry_limit, int64_t *bytes)
{
    /* A walk with no limit is of a folder at rest, and must not build on a walk from before. */
    while (entry_limit == SIZE_MAX && scratch->walk.count)
        walk_out(scratch);
    if (!scratch->walk.count) {
        scratch->walked_bytes = 0;
        walk_into(scratch, scratch->fd, ".");
    }
    for (size_t i = 0; i < entry_limit && scratch->walk.count; i++)
        walk_one(scratch);
    *bytes = scratch->walked_bytes;
    return scratch->walk.count == 0;
}

static void close_ad_file(AdFile *file)
{
    fd_close(&file->fd);
    buf_free(&file->text);
}

void scratch_abandon(Scratch *scratch)
{
    if (!scratch->path)
        return;
    while (scratch->walk.count)
        walk_out(scratch);
    VEC_FREE(&scratch->walk);
    close_ad_file(&scratch->job_ad);
    close_ad_file(&scratch->machine_ad);
    fd_close(&scratch->fd);
    free(scratch->path);
    *scratch = (Scratch){0};
}

void scratch_remove(Scratch *scratch)
{
    if (!scratch->path)
        return;
    /* Closing comes first: NFS cannot remove a folder in which a file is open. */
    AUTO_FREE char *path = xstrdup(scratch->path);
    scratch_abandon(scratch);
    Error ignored;
    folder_remove(path, &ignored);
}
