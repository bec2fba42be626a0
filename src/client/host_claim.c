#include "client/host_claim.h"

#include "base/units.h"
#include "client/home.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/filesystem.h"
#include "sys/identity.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h> /* NOLINT(readability-duplicate-include): not our "sys/file.h" */
#include <unistd.h>

enum {
    RENEW_MS = 1500,
    SILENCE_S = 20,
    LOOK_US = 50000,
    LOOKS_AT_A_LOCK = 6, /* one of this host's services may hold it, on its way to taking over */
};

/* The file's lines are the host, and then this: hosts with one kernel share every lock. */
static Str boot_id(Arena *arena)
{
    Str id = STR("unknown");
    Error ignored;
    file_read(arena, "/proc/sys/kernel/random/boot_id", KIB, &id, &ignored);
    return str_trim(id);
}

/* Opening a file makes NFS ask its server. */
static bool read_claim(Arena *arena, const char *path, Str *text, struct stat *status)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char *bytes = arena_alloc(arena, KIB);
    ssize_t length = fd < 0 || fstat(fd, status) != 0 ? -1 : read(fd, bytes, KIB);
    *text = (Str){bytes, (size_t)MAX(length, 0)};
    return length >= 0;
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
    return a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* The time is the file server's, since the hosts' clocks may differ. */
static HolderState judge_service(Arena *arena, const char *home, const HostHolder *holder)
{
    AUTO_CLOSE int fd = open(path_join(arena, home, HOME_LOCK_FILE), O_RDWR | O_CREAT | O_CLOEXEC,
                             S_IRUSR | S_IWUSR);
    if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0 && holder->shares_locks)
        return HOLDER_DEAD;
    if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return HOLDER_ALIVE;
    struct stat now;
    if (fd < 0 || futimens(fd, NULL) != 0 || fstat(fd, &now) != 0)
        now.st_mtime = clock_epoch_s();
    return now.st_mtime - holder->file.st_mtime > SILENCE_S ? HOLDER_DEAD : HOLDER_UNKNOWN;
}

HostHolder host_holder(Arena *arena, const char *home)
{
    HostHolder holder = {0};
    Str text, kernel;
    holder.has_file =
        read_claim(arena, path_join(arena, home, HOME_HOST_FILE), &text, &holder.file);
    bool is_renewed = str_cut(str_trim(text), '\n', &holder.host, &kernel) || !text.len;
    if (!holder.has_file || str_equal(holder.host, str_from(host_name())))
        return holder;

    /* The first release wrote only the host, and never touched or removed the file. */
    if (!is_renewed) {
        holder.state = home_is_unfinished(home) ? HOLDER_ALIVE : HOLDER_DEAD;
        return holder;
    }
    holder.shares_locks =
        text.len && (str_equal(kernel, boot_id(arena)) || filesystem_of(home).shares_locks);
    holder.state = judge_service(arena, home, &holder);
    return holder;
}

static bool refuse(const char *home, Str host, Error *err)
{
    return fail(err,
                "the pool in %s is running on the host " STR_FMT ". Only q, history and why work "
                "from here until it has stopped; 'plimsoll off' there stops it",
                home, STR_ARG(host));
}

bool host_holder_await(Arena *arena, const char *home, HostHolder *holder, Error *err)
{
    struct stat first = {0};
    for (int looks = 0;; looks++) {
        *holder = host_holder(arena, home);
        if (holder->state == HOLDER_NONE || holder->state == HOLDER_DEAD)
            return true;
        first = looks ? first : holder->file;
        if (holder->state == HOLDER_ALIVE ? looks >= LOOKS_AT_A_LOCK
                                          : !is_same_version(&first, &holder->file))
            return refuse(home, holder->host, err);
        usleep(LOOK_US);
    }
}

/* Of two hosts that rename the file only one succeeds, but a late one may get the winner's. */
static void remove_claim(Arena *arena, const char *path, const HostHolder *holder)
{
    const char *aside = path_unique(arena, path);
    struct stat taken;
    Str text;
    if (rename(path, aside) != 0)
        return;
    if (read_claim(arena, aside, &text, &taken) && !is_same_version(&taken, &holder->file) &&
        !str_starts_with(text, str_from(arena_printf(arena, "%s\n", host_name()))))
        rename(aside, path);
    else
        unlink(aside);
}

bool host_claim_take(HostClaim *claim, Arena *arena, const char *home, const HostHolder *holder,
                     Error *err)
{
    const char *path = path_join(arena, home, HOME_HOST_FILE);
    Str kernel = boot_id(arena);
    Str text = str_from(arena_printf(arena, "%s\n" STR_FMT "\n", host_name(), STR_ARG(kernel)));
    HostClaim taken = {.path = path, .text = text, .renewed_ms = clock_epoch_ms()};

    /* This host's own claim is kept, so that it needs no room on a full disk. */
    struct stat status;
    Str found;
    if (read_claim(arena, path, &found, &status) && str_equal(found, text) &&
        utimensat(AT_FDCWD, path, NULL, 0) == 0) {
        *claim = taken;
        return true;
    }
    if (holder->has_file)
        remove_claim(arena, path, holder);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0 && errno == EEXIST)
        return refuse(home, host_holder(arena, home).host, err);
    if (fd < 0 || !fd_write_all(fd, text) || fsync(fd) != 0) {
        error_set_errno(err, "cannot write %s", path);
        if (fd >= 0)
            unlink(path);
        return false;
    }
    *claim = taken;
    return true;
}

static bool is_taken_by_another(const HostClaim *claim)
{
    AUTO_ARENA Arena arena = {0};
    struct stat status;
    Str found;
    return read_claim(&arena, claim->path, &found, &status) && !str_equal(found, claim->text);
}

bool host_claim_renew(HostClaim *claim)
{
    /* The date, unlike the steady clock, also shows that the machine has been asleep. */
    if (!claim->path || llabs(clock_epoch_ms() - claim->renewed_ms) < RENEW_MS)
        return true;
    if (is_taken_by_another(claim))
        return false;
    claim->renewed_ms = clock_epoch_ms();

    /* If it is gone, another host may have come and gone, and this one's knowledge is stale. */
    return utimensat(AT_FDCWD, claim->path, NULL, 0) == 0 || errno != ENOENT;
}

void host_claim_drop(HostClaim *claim)
{
    if (claim->path && !is_taken_by_another(claim))
        utimensat(AT_FDCWD, claim->path, (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}}, 0);
    claim->path = NULL;
}
