#include "pool/service/home_lock.h"

#include "base/escape.h"
#include "client/home.h"
#include "engine/local/presence.h"
#include "sys/channel.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/filesystem.h"
#include "sys/path.h"
#include "sys/process_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h> /* NOLINT(readability-duplicate-include): not our "sys/file.h" */
#include <sys/stat.h>
#include <unistd.h>

enum { PRIVATE_FILE = S_IRUSR | S_IWUSR, LOCK_PATIENCE_MS = 120000, LOG_BYTES = 4 << 20 };

/* This host could not see another's jobs, and would run them again. */
static bool await_other_host(HomeLock *lock, HostHolder *holder, Error *err)
{
    const char *home = lock->home;
    if (!host_holder_await(&lock->arena, home, holder, err))
        return false;
    return holder->state == HOLDER_NONE || !guards_may_live(home, holder->shares_locks) ||
           fail(err,
                "the pool in %s has jobs on the host " STR_FMT ", which cannot be followed from "
                "here. Use it there; or, if nothing of yours runs there, delete %s/" HOME_HOST_FILE,
                home, STR_ARG(holder->host), home);
}

static bool take_lock(HomeLock *lock, const char *socket_path, HostHolder *holder, Error *err)
{
    const char *path = path_join(&lock->arena, lock->home, HOME_LOCK_FILE);
    lock->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, PRIVATE_FILE);
    int64_t deadline_ms = clock_steady_ms() + LOCK_PATIENCE_MS;
    while (lock->lock_fd < 0 || flock(lock->lock_fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || clock_steady_ms() > deadline_ms)
            return fail_errno(err, "cannot lock %s", path);
        AUTO_CLOSE int fd = socket_connect(socket_path, err);
        if (fd >= 0) {
            error_set(err, NO_ORIGIN, EEXIST, "the pool in %s already has a service", lock->home);
            return false;
        }
        usleep(1000);
        if (lock->on_network && !await_other_host(lock, holder, err))
            return false;
    }
    return true;
}

bool home_lock_take(HomeLock *lock, const char *home, Error *err)
{
    *lock = (HomeLock){.home = home, .lock_fd = -1, .listen_fd = -1};
    Arena *arena = &lock->arena;
    const char *socket_path = path_join(arena, home, HOME_SOCKET);
    if (!folder_make(home, S_IRWXU, err))
        return false;
    descriptor_limit_raise();
    lock->on_network = filesystem_of(home).is_shared;

    /* A folder that is local here may be exported, and then another host has left its claim. */
    HostHolder holder;
    return await_other_host(lock, &holder, err) && take_lock(lock, socket_path, &holder, err) &&
           (!(lock->on_network || holder.has_file) ||
            host_claim_take(&lock->host, arena, home, &holder, err));
}

/* On a full disk it is left empty: that it is there is what tells of a crash. */
static bool write_pid_file(HomeLock *lock, Error *err)
{
    const char *path = path_join(&lock->arena, lock->home, HOME_PID_FILE);
    Str pid = str_from(arena_printf(&lock->arena, "%d\n", getpid()));
    return file_replace(path, pid, PRIVATE_FILE, FILE_ATOMIC, err) ||
           ((err->code == ENOSPC || err->code == EDQUOT) &&
            file_replace(path, STR(""), PRIVATE_FILE, FILE_ATOMIC, err));
}

bool home_lock_listen(HomeLock *lock, Error *err)
{
    const char *socket_path = path_join(&lock->arena, lock->home, HOME_SOCKET);
    if (!write_pid_file(lock, err))
        return false;
    lock->listen_fd = socket_listen(socket_path, err);
    return lock->listen_fd >= 0 && (chmod(socket_path, PRIVATE_FILE) == 0 ||
                                    fail_errno(err, "cannot make %s private", socket_path));
}

bool home_lock_is_held(const HomeLock *lock)
{
    struct stat file;
    return fstat(lock->lock_fd, &file) == 0 && file.st_nlink > 0;
}

void home_lock_renew(HomeLock *lock)
{
    if (host_claim_renew(&lock->host) || !home_lock_is_held(lock))
        return;
    home_lock_log(lock, "this host's claim on the pool is gone, so its service ends");
    _exit(EXIT_FAILURE);
}

int home_lock_open_log(const HomeLock *lock)
{
    AUTO_ARENA Arena arena = {0};
    const char *path = path_join(&arena, lock->home, HOME_LOG_FILE);
    struct stat log;
    if (stat(path, &log) == 0 && log.st_size > LOG_BYTES)
        rename(path, arena_printf(&arena, "%s.old", path));
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, PRIVATE_FILE);
}

void home_lock_log(const HomeLock *lock, const char *line)
{
    char date[32];
    struct tm now;
    strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S ",
             localtime_r(&(time_t){clock_epoch_s()}, &now));
    AUTO_BUF Buf text = {0};
    buf_add_cstr(&text, date);
    escape_printable(&text, str_from(line));
    buf_add_char(&text, '\n');
    AUTO_CLOSE int fd = home_lock_open_log(lock);
    fd_write_all(fd, buf_str(&text));
}

void home_lock_release(HomeLock *lock, bool unfinished)
{
    if (lock->listen_fd >= 0 && home_lock_is_held(lock)) {
        unlink(path_join(&lock->arena, lock->home, HOME_SOCKET));
        if (!unfinished)
            unlink(path_join(&lock->arena, lock->home, HOME_PID_FILE));
    }
    host_claim_drop(&lock->host);
    fd_close(&lock->listen_fd);
    fd_close(&lock->lock_fd);
    arena_free(&lock->arena);
}
