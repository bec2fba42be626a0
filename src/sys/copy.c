#include "sys/copy.h"

#include "sys/fd.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KERNEL_COPY_BYTES = 1 << 30, BLOCK_BYTES = 128 << 10 };

/* The kernel copies, or shares blocks, within one filesystem; what it leaves is copied by hand. */
static bool pour(int from, int to)
{
    while (copy_file_range(from, NULL, to, NULL, KERNEL_COPY_BYTES, 0) > 0)
        continue;
    AUTO_FREE char *block = xmalloc(BLOCK_BYTES);
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(from, block, BLOCK_BYTES))) > 0) {
        if (!fd_write_all(to, (Str){block, (size_t)got}))
            return false;
    }
    return got == 0;
}

static bool write_copy(const char *from, const char *to, bool is_new)
{
    struct stat source;
    AUTO_CLOSE int reader = open(from, O_RDONLY | O_CLOEXEC);
    if (reader < 0 || fstat(reader, &source) != 0)
        return false;
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (is_new ? O_EXCL : O_TRUNC);
    AUTO_CLOSE int writer = open(to, flags, source.st_mode & ACCESSPERMS);
    if (writer < 0 || !pour(reader, writer))
        return false;
    if (is_new)
        futimens(writer, (struct timespec[]){source.st_atim, source.st_mtim});
    return close(fd_take(&writer)) == 0; /* NFS reports a failed write only here */
}

static bool is_plain_or_absent(const char *path)
{
    struct stat status;
    return lstat(path, &status) != 0 || S_ISREG(status.st_mode);
}

bool file_is_same(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool place(const char *from, const char *to, bool may_link)
{
    if (file_is_same(from, to)) /* writing through a link would empty the very file to be read */
        return true;
    if (!is_plain_or_absent(to))
        return write_copy(from, to, false);

    /* The name is random because processes of several hosts may share the folder. */
    AUTO_ARENA Arena arena = {0};
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique)
        return false;
    const char *draft = arena_printf(&arena, "%s/.copy-%" PRIx64, path_folder(&arena, to), unique);
    bool linked = may_link && is_plain_or_absent(from) && link(from, draft) == 0;
    if ((linked || write_copy(from, draft, true)) && rename(draft, to) == 0)
        return true;
    int code = errno;
    unlink(draft);
    errno = code;
    return false;
}

bool file_copy(const char *from, const char *to, Error *err)
{
    return place(from, to, false) || fail_errno(err, "cannot copy %s to %s", from, to);
}

bool file_link_or_copy(const char *from, const char *to, Error *err)
{
    return place(from, to, true) || fail_errno(err, "cannot copy %s to %s", from, to);
}
