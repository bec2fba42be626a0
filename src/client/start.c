#include "client/start.h"

#include "client/home.h"
#include "client/origin.h"
#include "sys/channel.h"
#include "sys/claim.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/mark.h"
#include "sys/path.h"
#include "sys/process_limits.h"
#include "sys/procfs.h"
#include "sys/spawn.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_STARTS = 12, /* a new service can only be missed if it dies at once */
    KEEPER_PATIENCE_MS = 30000,
    KEEPER_POLL_US = 10000,
};

/*
 * `serve --detach` returns once a service listens, whether its own or one that another client
 * started at the same moment.
 */
bool service_start(const ServiceStart *start, int error_fd, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *argv[9] = {"plimsoll", "serve", "--detach", "--home", start->home};
    const char **next = &argv[5];
    if (start->stays)
        *next++ = "--stay";
    if (start->revives) {
        *next++ = SERVE_REVIVE_FLAG;
        *next = arena_printf(&arena, "%d", start->crashes);
    }
    Spawn spawn = {.program = SPAWN_SELF,
                   .argv = argv,
                   .fds = (int[]){-1, -1, error_fd},
                   .fd_count = error_fd == STDERR_FILENO ? 2 : 3,
                   .new_session = true};
    pid_t pid = spawn_start(&spawn, err);
    if (pid < 0)
        return false;
    int status = spawn_wait(pid);
    bool refused = status > 0 && WIFEXITED(status);
    return !refused || fail(err, "the pool's service did not start");
}

bool service_may_live_here(const char *home, Error *err)
{
    if (!mark_of(0) || path_is_within(str_from(home), str_from(getenv("_CONDOR_SCRATCH_DIR"))))
        return true;
    error_set(err, NO_ORIGIN, ESRCH,
              "the pool's service is not running, and one started under a guard would end with "
              "it; start it outside, with 'plimsoll serve --detach --stay'");
    return false;
}

static bool has_keeper(const char *home)
{
    AUTO_CLOSE int fd = claims_open(home);
    return claim_is_made_elsewhere(fd, HOME_KEEPER_CLAIM);
}

static bool is_wanted(const char *home, StartWhen start, Error *err)
{
    if (start == START_ALWAYS ||
        (start == START_AFTER_CRASH && home_is_unfinished(home) && origin_check(home, err)))
        return true;
    error_set(err, NO_ORIGIN, ESRCH, "the pool's service is not running");
    return false;
}

int service_reach(const char *home, StartWhen start, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *socket_path = path_join(&arena, home, HOME_SOCKET);
    int64_t deadline_ms = clock_steady_ms() + KEEPER_PATIENCE_MS;
    for (int starts = 0;;) {
        int fd = socket_connect(socket_path, err);
        if (fd >= 0 || (err->code != ENOENT && err->code != ECONNREFUSED) || starts == MOST_STARTS)
            return fd;
        if (!is_wanted(home, start, err))
            return -1;
        if (service_may_live_here(home, err)) {
            service_pause_before_try(starts++);
            ServiceStart how = {.home = home, .revives = start == START_AFTER_CRASH};
            if (!service_start(&how, STDERR_FILENO, err))
                return -1;
        } else if (has_keeper(home) && clock_steady_ms() < deadline_ms) {
            usleep(KEEPER_POLL_US);
        } else {
            return -1;
        }
    }
}

bool service_is_too_confined(int fd)
{
    AUTO_BUF Buf command = {0};
    pid_t pid = socket_peer(fd);
    return pid > 0 && !mark_of(0) && process_is_more_confined(pid) &&
           proc_read(pid, "cmdline", &command) &&
           str_find(buf_str(&command), STR("\0--detach\0")) >= 0 &&
           str_find(buf_str(&command), STR("\0--stay\0")) < 0;
}

void service_retire(int fd)
{
    pid_t pid = socket_peer(fd);
    if (pid <= 0 || kill(pid, SIGTERM) != 0)
        return;
    for (char byte; TEMP_FAILURE_RETRY(read(fd, &byte, 1)) > 0;)
        continue;
}

void service_pause_before_try(int failures)
{
    if (failures > 1)
        usleep(1000U << MIN(failures, 9));
}
