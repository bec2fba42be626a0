#include "sys/copy.h"

#include "sys/fd.h"
#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { KERNEL_COPY_BYTES = 64 << 20, BLOCK_BYTES = 128 << 10, MOST_LINKS = 40 };

#define ACCESS_ACL "system.posix_acl_access"
#define DEFAULT_ACL "system.posix_acl_default"

static char *draft_note;

void copy_note_drafts_in(char note[static PATH_MAX])
{
    draft_note = note;
}

static const char *begin_draft(Arena *arena, const char *to)
{
    const char *draft = path_unique(arena, path_join(arena, path_folder(arena, to), ".copy-"));
    if (draft_note)
        snprintf(draft_note, PATH_MAX, "%s", draft);
    return draft;
}

static bool end_draft(const char *draft, bool is_whole, const char *to)
{
    bool placed = is_whole && rename(draft, to) == 0;
    int code = errno;
    if (!placed)
        unlink(draft);
    if (draft_note)
        draft_note[0] = '\0';
    errno = code;
    return placed;
}

/* The kernel copies, or shares blocks, within one filesystem; what it leaves is copied by hand. */
static bool pour_bytes(int from, int to, off_t count)
{
    for (ssize_t done;
         count && (done = copy_file_range(from, NULL, to, NULL,
                                          (size_t)MIN(count, KERNEL_COPY_BYTES), 0)) > 0;)
        count -= done;
    AUTO_FREE char *block = xmalloc(BLOCK_BYTES);
    for (ssize_t got; count; count -= got) {
        got = TEMP_FAILURE_RETRY(read(from, block, (size_t)MIN(count, BLOCK_BYTES)));
        if (got <= 0)
            return got == 0;
        if (!fd_write_all(to, (Str){block, (size_t)got}))
            return false;
    }
    return true;
}

/* Holes stay holes, or a sparse file would fill the disk. */
static bool pour_file(int from, int to, const struct stat *source)
{
    if (source->st_blocks * S_BLKSIZE >= source->st_size)
        return pour_bytes(from, to, INT64_MAX);
    off_t start, end = 0;
    while ((start = lseek(from, end, SEEK_DATA)) >= 0) {
        if ((end = lseek(from, start, SEEK_HOLE)) < 0 || lseek(from, start, SEEK_SET) < 0 ||
            lseek(to, start, SEEK_SET) < 0 || !pour_bytes(from, to, end - start))
            return false;
    }
    return errno == ENXIO && ftruncate(to, source->st_size) == 0;
}

/* What is there now, if a delivery replaces a file. */
typedef struct {
    const char *path;
    struct stat status;
} OldFile;

/* A file that was written in place would keep these. Each is kept as far as we are allowed. */
static void keep_ownership(int fd, const OldFile *old)
{
    if (fchown(fd, old->status.st_uid, old->status.st_gid) != 0)
        (void)!fchown(fd, (uid_t)-1, old->status.st_gid);
    AUTO_FREE char *acl = xmalloc(XATTR_SIZE_MAX);
    ssize_t size = getxattr(old->path, ACCESS_ACL, acl, XATTR_SIZE_MAX);
    if (size > 0)
        fsetxattr(fd, ACCESS_ACL, acl, (size_t)size, 0);
}

/* `old` may be NULL. */
static bool write_draft(const char *from, const char *draft, const OldFile *old)
{
    struct stat source;
    AUTO_CLOSE int reader = open(from, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (reader < 0 || fstat(reader, &source) != 0)
        return false;
    AUTO_CLOSE int writer = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (writer < 0 || !pour_file(reader, writer, &source))
        return false;
    if (old)
        keep_ownership(writer, old);

    /* Some filesystems have no modes or dates to set, and the contents matter more. */
    fchmod(writer, source.st_mode & ACCESSPERMS);
    futimens(writer, (struct timespec[]){source.st_atim, source.st_mtim});
    return (!old || fsync(writer) == 0 || errno == EINVAL) &&
           close(fd_take(&writer)) == 0; /* NFS reports a failed write only here */
}

bool file_copy(const char *from, const char *to, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *draft = begin_draft(&arena, to);
    return end_draft(draft, write_draft(from, draft, NULL), to) ||
           fail_errno(err, "cannot copy %s to %s", from, to);
}

static bool write_through(const char *from, const char *to)
{
    AUTO_CLOSE int reader = open(from, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    AUTO_CLOSE int writer = reader < 0 ? -1 : open(to, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    return writer >= 0 && pour_bytes(reader, writer, INT64_MAX) && close(fd_take(&writer)) == 0;
}

/* Unlike realpath, it needs no file at the end of the links. */
static const char *follow_links(Arena *arena, const char *path)
{
    for (int count = 0; count < MOST_LINKS; count++) {
        const char *target = path_of_link(arena, path);
        if (!target)
            break;
        path = path_join(arena, path_folder(arena, path), target);
    }
    return path;
}

/* Whether a hard link to `from` is just what a copy in `folder` would be. */
static bool may_link(const char *from, const char *folder, const OldFile *old)
{
    struct stat source, parent;
    if (lstat(from, &source) != 0 || !S_ISREG(source.st_mode) || source.st_nlink != 1)
        return false;
    if (old)
        return source.st_uid == old->status.st_uid && source.st_gid == old->status.st_gid &&
               getxattr(old->path, ACCESS_ACL, NULL, 0) <= 0;
    return stat(folder, &parent) == 0 && getxattr(folder, DEFAULT_ACL, NULL, 0) <= 0 &&
           source.st_gid == (parent.st_mode & S_ISGID ? parent.st_gid : getegid());
}

static bool deliver(const char *from, const char *to, DeliverySource source)
{
    OldFile old = {.path = to};
    bool exists = stat(to, &old.status) == 0;
    if (!exists && errno != ENOENT)
        return false;
    if (exists && path_is_same_file(from, to))
        return true;
    if (exists && !S_ISREG(old.status.st_mode))
        return write_through(from, to);
    if (exists && faccessat(AT_FDCWD, to, W_OK, AT_EACCESS) != 0)
        return false;

    AUTO_ARENA Arena arena = {0};
    to = follow_links(&arena, to);
    const OldFile *replaced = exists ? &old : NULL;
    const char *draft = begin_draft(&arena, to);
    Error ignored; /* errno has the cause */
    bool is_whole = source != SOURCE_KEPT && may_link(from, path_folder(&arena, to), replaced) &&
                            link(from, draft) == 0
                        ? !replaced || source == SOURCE_SYNCED || file_sync(draft, &ignored)
                        : write_draft(from, draft, replaced);
    return end_draft(draft, is_whole, to);
}

bool file_deliver(const char *from, const char *to, DeliverySource source, Error *err)
{
    return deliver(from, to, source) || fail_errno(err, "cannot copy %s to %s", from, to);
}

bool files_have_same_bytes(const char *first, const char *second)
{
    AUTO_CLOSE int first_fd = open(first, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    AUTO_CLOSE int second_fd = open(second, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    AUTO_FREE char *first_block = xmalloc(BLOCK_BYTES);
    AUTO_FREE char *second_block = xmalloc(BLOCK_BYTES);
    for (;;) {
        ssize_t got = read(first_fd, first_block, BLOCK_BYTES);
        if (got < 0 || read(second_fd, second_block, BLOCK_BYTES) != got ||
            memcmp(first_block, second_block, (size_t)got) != 0)
            return false;
        if (!got)
            return true;
    }
}

bool link_copy(const char *from, const char *to, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *target = path_of_link(&arena, from);
    if (target && (!path_of_link(&arena, to) || unlink(to) == 0) && symlink(target, to) == 0)
        return true;
    return fail_errno(err, "cannot copy the link %s to %s", from, to);
}
