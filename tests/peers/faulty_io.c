/*
 * A library to preload into plimsoll, which makes its writes, syncs and renames fail. The file that
 * $FAULTY_IO names holds the Plan, which a test changes as it goes; only files beside it are
 * touched.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SITES = 1 << 16, SITE_FRAMES = 12, PAGE_BYTES = 4096 };

typedef struct {
    int64_t code; /* the errno; 0 kills the caller instead, unless it is a guard or a command */
    int64_t per_thousand; /* of calls fail */
    int64_t only_call;    /* and so does the one with this number */
    int64_t new_sites;    /* if set, so does a call from any place that has not failed before */
    int64_t seed;
    int64_t calls, faults; /* so far, in all processes */
    bool has_failed[SITES];
} Plan;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc reserves its own */
static Plan *plan;
static char folder[PATH_MAX];
static bool may_be_killed;

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

__attribute__((constructor)) static void read_plan(int argc, char **argv)
{
    const char *path = getenv("FAULTY_IO");
    int fd = path && strstr(argv[0], "plimsoll") ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') + 1 - path), path);
    may_be_killed = argc > 1 && strstr("serve log-writer dagman", argv[1]);
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* A place is a chain of callers, each known by where it lies in its page: that is never random. */
static bool *site_has_failed(void)
{
    void *frames[SITE_FRAMES];
    uint64_t hash = 0;
    for (int count = backtrace(frames, SITE_FRAMES); count > 0; count--)
        hash = mix(hash + (uintptr_t)frames[count - 1] % PAGE_BYTES);
    return &plan->has_failed[hash % SITES];
}

/* A relative path is taken to be within the folder. */
static bool path_fails(const char *path)
{
    if (!plan || (path[0] == '/' && strncmp(path, folder, strlen(folder)) != 0) ||
        strstr(path, "/sanitizer."))
        return false;
    int64_t call = __atomic_add_fetch(&plan->calls, 1, __ATOMIC_RELAXED), code = plan->code;
    bool is_due = call == plan->only_call ||
                  (int64_t)(mix((uint64_t)(plan->seed << 32 | call)) % 1000) < plan->per_thousand;
    bool *site = plan->new_sites ? site_has_failed() : NULL;
    if (!(is_due || (site && !*site)) || (!code && !may_be_killed))
        return false;
    if (site)
        *site = true;
    __atomic_add_fetch(&plan->faults, 1, __ATOMIC_RELAXED);
    if (!code)
        kill(getpid(), SIGKILL);
    errno = (int)code;
    return true;
}

static bool fd_fails(int fd)
{
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return plan && readlink(link, path, sizeof path - 1) > 0 && path[0] == '/' && path_fails(path);
}

static bool name_fails(int folder_fd, const char *name)
{
    return folder_fd == AT_FDCWD || name[0] == '/' ? path_fails(name) : fd_fails(folder_fd);
}

/* Every other write that is to fail is cut short first, as when a disk fills up. */
ssize_t write(int fd, const void *bytes, size_t size)
{
    static __thread int cut_fd = -1, cut_code;
    if (fd == cut_fd) {
        cut_fd = -1;
        errno = cut_code;
        return -1;
    }
    if (!fd_fails(fd))
        return NEXT(write)(fd, bytes, size);
    if (size < 2 || plan->faults % 2)
        return -1;
    cut_fd = fd;
    cut_code = errno;
    return NEXT(write)(fd, bytes, size / 2);
}

#define WRAP(type, name, parameters, arguments, fails)                                             \
    type name parameters                                                                           \
    {                                                                                              \
        return (fails) ? -1 : NEXT(name) arguments; /* NOLINT(bugprone-macro-parentheses) */       \
    }

/* clang-format off */
WRAP(ssize_t, pwrite64, (int fd, const void *bytes, size_t size, off64_t at), (fd, bytes, size, at), fd_fails(fd))
WRAP(ssize_t, copy_file_range, (int in, off64_t *from, int fd, off64_t *to, size_t size, unsigned flags), (in, from, fd, to, size, flags), fd_fails(fd))
WRAP(ssize_t, sendfile64, (int fd, int in, off64_t *from, size_t size), (fd, in, from, size), fd_fails(fd))
WRAP(int, ftruncate64, (int fd, off64_t size), (fd, size), fd_fails(fd))
WRAP(int, fallocate64, (int fd, int mode, off64_t at, off64_t size), (fd, mode, at, size), fd_fails(fd))
WRAP(int, fsync, (int fd), (fd), fd_fails(fd))
WRAP(int, fdatasync, (int fd), (fd), fd_fails(fd))
WRAP(int, syncfs, (int fd), (fd), fd_fails(fd))
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), access(path, F_OK) != 0 && path_fails(path))
WRAP(int, mkdirat, (int fd, const char *name, mode_t mode), (fd, name, mode), faccessat(fd, name, F_OK, 0) != 0 && name_fails(fd, name))
WRAP(int, link, (const char *from, const char *to), (from, to), path_fails(to))
WRAP(int, rename, (const char *from, const char *to), (from, to), path_fails(to))
WRAP(int, renameat, (int from_fd, const char *from, int to_fd, const char *to), (from_fd, from, to_fd, to), name_fails(to_fd, to))
WRAP(int, renameat2, (int from_fd, const char *from, int to_fd, const char *to, unsigned flags), (from_fd, from, to_fd, to, flags), name_fails(to_fd, to))
/* clang-format on */

int posix_fallocate64(int fd, off64_t at, off64_t size)
{
    return fd_fails(fd) ? errno : NEXT(posix_fallocate64)(fd, at, size);
}

static int open_or_fail(int folder_fd, const char *name, int flags, va_list rest)
{
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    bool creates = flags & O_CREAT && faccessat(folder_fd, name, F_OK, 0) != 0;
    return creates && name_fails(folder_fd, name) ? -1
                                                  : NEXT(openat64)(folder_fd, name, flags, mode);
}

int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_or_fail(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return fd;
}

int openat64(int folder_fd, const char *name, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_or_fail(folder_fd, name, flags, rest);
    va_end(rest);
    return fd;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
