#include "pool/service/tenancy.h"

#include "base/escape.h"
#include "client/home.h"
#include "engine/local/presence.h"
#include "sys/channel.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/filesystem.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h> /* NOLINT(readability-duplicate-include): not our "sys/file.h" */
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PRIVATE_FILE = S_IRUSR | S_IWUSR, LOCK_PATIENCE_MS = 120000, LOG_BYTES = 4 << 20 };

/* This host could not see another's jobs, and would run them again. */
static bool await_other_host(Tenancy *tenancy, HostHolder *holder, Error *err)
{
    const char *home = tenancy->home;
    if (!host_holder_await(&tenancy->arena, home, holder, err))
        return false;
    return holder->state == HOLDER_NONE || !guards_may_live(home, holder->shares_locks) ||
           fail(err,
                "the pool in %s has jobs on the host " STR_FMT ", which cannot be followed from "
                "here. Use it there; or, if nothing of yours runs there, delete %s/" HOME_HOST_FILE,
                home, STR_ARG(holder->host), home);
}

static bool take_lock(Tenancy *tenancy, const char *socket_path, HostHolder *holder, Error *err)
{
    const char *path = path_join(&tenancy->arena, tenancy->home, HOME_LOCK_FILE);
    tenancy->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, PRIVATE_FILE);
    int64_t deadline_ms = clock_steady_ms() + LOCK_PATIENCE_MS;
    while (tenancy->lock_fd < 0 || flock(tenancy->lock_fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || clock_steady_ms() > deadline_ms)
            return fail_errno(err, "cannot lock %s", path);
        AUTO_CLOSE int fd = socket_connect(socket_path, err);
        if (fd >= 0) {
            error_set(err, NO_ORIGIN, EEXIST, "the pool in %s already has a service",
                      tenancy->home);
            return false;
        }
        usleep(1000);
        if (tenancy->on_network && !await_other_host(tenancy, holder, err))
            return false;
    }
    return true;
}

/* Each slot and each client takes a descriptor. Jobs get their submitters' limits, not this. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool tenancy_begin(Tenancy *tenancy, const char *home, Error *err)
{
    *tenancy = (Tenancy){.home = home, .lock_fd = -1, .listen_fd = -1};
    Arena *arena = &tenancy->arena;
    const char *socket_path = path_join(arena, home, HOME_SOCKET);
    if (!folder_make(home, S_IRWXU, err))
        return false;
    raise_descriptor_limit();
    tenancy->on_network = filesystem_of(home).is_shared;

    /* A folder that is local here may be exported, and then another host has left its claim. */
    HostHolder holder;
    return await_other_host(tenancy, &holder, err) &&
           take_lock(tenancy, socket_path, &holder, err) &&
           (!(tenancy->on_network || holder.has_file) ||
            host_claim_take(&tenancy->host, arena, home, &holder, err));
}

/* On a full disk it is left empty: that it is there is what tells of a crash. */
static bool write_pid_file(Tenancy *tenancy, Error *err)
{
    const char *path = path_join(&tenancy->arena, tenancy->home, HOME_PID_FILE);
    Str pid = str_from(arena_printf(&tenancy->arena, "%d\n", getpid()));
    return file_replace(path, pid, PRIVATE_FILE, FILE_ATOMIC, err) ||
           ((err->code == ENOSPC || err->code == EDQUOT) &&
            file_replace(path, STR(""), PRIVATE_FILE, FILE_ATOMIC, err));
}

bool tenancy_listen(Tenancy *tenancy, Error *err)
{
    const char *socket_path = path_join(&tenancy->arena, tenancy->home, HOME_SOCKET);
    if (!write_pid_file(tenancy, err))
        return false;
    tenancy->listen_fd = socket_listen(socket_path, err);
    return tenancy->listen_fd >= 0 && (chmod(socket_path, PRIVATE_FILE) == 0 ||
                                       fail_errno(err, "cannot make %s private", socket_path));
}

bool tenancy_stands(const Tenancy *tenancy)
{
    struct stat lock;
    return fstat(tenancy->lock_fd, &lock) == 0 && lock.st_nlink > 0;
}

void tenancy_renew(Tenancy *tenancy)
{
    if (host_claim_renew(&tenancy->host) || !tenancy_stands(tenancy))
        return;
    tenancy_log(tenancy, "this host's claim on the pool is gone, so its service ends");
    _exit(EXIT_FAILURE);
}

int tenancy_open_log(const Tenancy *tenancy)
{
    AUTO_ARENA Arena arena = {0};
    const char *path = path_join(&arena, tenancy->home, HOME_LOG_FILE);
    struct stat log;
    if (stat(path, &log) == 0 && log.st_size > LOG_BYTES)
        rename(path, arena_printf(&arena, "%s.old", path));
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, PRIVATE_FILE);
}

void tenancy_log(const Tenancy *tenancy, const char *line)
{
    char date[32];
    struct tm now;
    strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S ",
             localtime_r(&(time_t){clock_epoch_s()}, &now));
    AUTO_BUF Buf text = {0};
    buf_add_cstr(&text, date);
    escape_printable(&text, str_from(line));
    buf_add_char(&text, '\n');
    AUTO_CLOSE int fd = tenancy_open_log(tenancy);
    fd_write_all(fd, buf_str(&text));
}

void tenancy_end(Tenancy *tenancy, bool unfinished)
{
    if (tenancy->listen_fd >= 0 && tenancy_stands(tenancy)) {
        unlink(path_join(&tenancy->arena, tenancy->home, HOME_SOCKET));
        if (!unfinished)
            unlink(path_join(&tenancy->arena, tenancy->home, HOME_PID_FILE));
    }
    host_claim_drop(&tenancy->host);
    fd_close(&tenancy->listen_fd);
    fd_close(&tenancy->lock_fd);
    arena_free(&tenancy->arena);
}
