#include "engine/run/scratch.h"

#include "sys/fd.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* The folder is backdated, so that a change shows even within the clock tick that made it. */
enum { BACKDATE_EPOCH = 1000000000 };

enum { DEEPEST_WALK = 256, AD_MODE = 0600 };

/* It is short, since programs make sockets in $TMPDIR, and a socket's whole path has 107 bytes. */
void scratch_name(Scratch *scratch, const ScratchPlace *place)
{
    AUTO_ARENA Arena arena = {0};
    snprintf(scratch->path, sizeof scratch->path, "%s%.4s", place->prefix, path_unique(&arena, ""));
}

static bool backdate(int fd)
{
    const struct timespec dates[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = BACKDATE_EPOCH}};
    return futimens(fd, dates) == 0;
}

static bool create_ad_file(int folder_fd, const char *name)
{
    AUTO_CLOSE int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, AD_MODE);
    return fd >= 0;
}

bool scratch_make(Scratch *scratch, Error *err)
{
    if (mkdir(scratch->path, S_IRWXU) != 0) {
        error_set_errno(err, "cannot make the scratch folder %s", scratch->path);
        scratch->path[0] = '\0';
        return false;
    }
    struct stat status;
    AUTO_CLOSE int fd = open(scratch->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || !create_ad_file(fd, JOB_AD_FILE) || !create_ad_file(fd, MACHINE_AD_FILE))
        return fail_errno(err, "cannot write in the scratch folder %s", scratch->path);
    if (backdate(fd) && fstat(fd, &status) == 0) /* else it is only not used again */
        scratch->made = status.st_ctim;
    return true;
}

/*
 * The last job may have written to the file, changed its mode, or linked it somewhere. With `hash`,
 * which is of what was last written, a file that is still right is left alone.
 */
static bool rewrite_ad_file(const Scratch *scratch, const char *name, Str text, uint64_t *hash,
                            Error *err)
{
    char path[sizeof scratch->path + sizeof MACHINE_AD_FILE];
    stpcpy(stpcpy(stpcpy(path, scratch->path), "/"), name);
    struct stat status;
    if (lstat(path, &status) != 0 || status.st_nlink != 1 || status.st_mode != (S_IFREG | AD_MODE))
        return file_replace(path, text, AD_MODE, FILE_ATOMIC, err);
    if (hash && *hash == str_hash(text) && status.st_mtime == BACKDATE_EPOCH)
        return true;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || !fd_write_all(fd, text) ||
        (status.st_size > (off_t)text.len && ftruncate(fd, (off_t)text.len) != 0))
        return fail_errno(err, "cannot write %s", path);
    if (hash && backdate(fd))
        *hash = str_hash(text);
    return close(fd_take(&fd)) == 0 || fail_errno(err, "cannot write %s", path);
}

bool scratch_write_ads(Scratch *scratch, AdTexts ads, Error *err)
{
    return rewrite_ad_file(scratch, JOB_AD_FILE, ads.job, NULL, err) &&
           rewrite_ad_file(scratch, MACHINE_AD_FILE, ads.machine, &scratch->machine_hash, err);
}

bool scratch_replace_ads(const Scratch *scratch, AdTexts ads, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    return file_replace(path_join(&arena, scratch->path, MACHINE_AD_FILE), ads.machine, AD_MODE,
                        FILE_ATOMIC, err) &&
           file_replace(path_join(&arena, scratch->path, JOB_AD_FILE), ads.job, AD_MODE,
                        FILE_ATOMIC, err);
}

bool scratch_is_untouched(const Scratch *scratch)
{
    struct statx status;
    return entry_stat(AT_FDCWD, scratch->path, &status) &&
           status.stx_mtime.tv_sec == BACKDATE_EPOCH &&
           status.stx_ctime.tv_sec == scratch->made.tv_sec &&
           status.stx_ctime.tv_nsec == scratch->made.tv_nsec &&
           (status.stx_mode & ACCESSPERMS) == S_IRWXU;
}

bool scratch_remove(Scratch *scratch, Error *err)
{
    bool removed = !scratch->path[0] || folder_remove(scratch->path, err);
    scratch->path[0] = '\0';
    return removed;
}

/* What cannot be read is not counted. */
static void walk_entry(DiskWalk *walk, int parent_fd, const char *name)
{
    struct statx status;
    if (!entry_stat(parent_fd, name, &status) || entry_is_mount(&status))
        return;
    if (!S_ISDIR(status.stx_mode)) {
        walk->bytes += (int64_t)status.stx_size;
        walk->taken_bytes += (int64_t)status.stx_blocks * S_BLKSIZE;
        return;
    }
    AUTO_CLOSE int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd >= 0 && walk->folders.count < DEEPEST_WALK ? fdopendir(fd) : NULL;
    if (!folder)
        return;
    fd_take(&fd);
    VEC_PUSH(&walk->folders, folder);
}

bool scratch_measure(const Scratch *scratch, DiskWalk *walk, size_t entry_limit)
{
    if (!walk->folders.count) {
        walk->bytes = walk->taken_bytes = 0;
        walk_entry(walk, AT_FDCWD, scratch->path);
    }
    for (size_t i = 0; i < entry_limit && walk->folders.count; i++) {
        DIR *folder = VEC_LAST(&walk->folders);
        const struct dirent *entry = folder_next(folder);
        if (entry)
            walk_entry(walk, dirfd(folder), entry->d_name);
        else
            closedir(walk->folders.items[--walk->folders.count]);
    }
    return walk->folders.count == 0;
}

void disk_walk_end(DiskWalk *walk)
{
    VEC_EACH(folder, &walk->folders)
        closedir(*folder);
    VEC_FREE(&walk->folders);
}
