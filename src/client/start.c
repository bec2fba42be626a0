#include "client/start.h"

#include "client/home.h"
#include "sys/channel.h"
#include "sys/path.h"
#include "sys/spawn.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

/* A new service can only be missed if it is killed at once, so this is generous. */
enum { MOST_STARTS = 50 };

/*
 * `serve --detach` returns once a service listens, whether its own or one that another client
 * started at the same moment. It says itself why it cannot.
 */
static bool start_service(Arena *arena, const char *home, Error *err)
{
    const char *self = path_of_self(arena, err);
    if (!self)
        return false;
    Spawn spawn = {.program = self,
                   .argv = (const char *[]){"plimsoll", "serve", "--detach", "--home", home, NULL},
                   .fds = (int[]){-1, -1},
                   .fd_count = 2,
                   .new_session = true};
    pid_t pid = spawn_start(&spawn, err);
    if (pid < 0)
        return false;
    int status = spawn_wait(pid);
    bool refused = status > 0 && WIFEXITED(status);
    return !refused || fail(err, "the pool's service did not start");
}

/* A service that one of the pool's own jobs started would end with that job, and take others with
 * it. */
static bool is_own_job(Arena *arena, const char *home)
{
    return str_starts_with(str_from(getenv("_CONDOR_SCRATCH_DIR")),
                           str_from(path_join(arena, home, "")));
}

int service_reach(const char *home, StartWhen start, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *socket_path = path_join(&arena, home, HOME_SOCKET);
    for (int starts = 0;; starts++) {
        int fd = socket_connect(socket_path, err);
        if (fd >= 0 || (err->code != ENOENT && err->code != ECONNREFUSED) || starts == MOST_STARTS)
            return fd;

        bool crashed = access(path_join(&arena, home, HOME_PID_FILE), F_OK) == 0;
        if (start == START_NEVER || (start == START_AFTER_CRASH && !crashed) ||
            is_own_job(&arena, home)) {
            error_set(err, NO_ORIGIN, ESRCH, "the pool's service is not running");
            return -1;
        }
        if (!start_service(&arena, home, err))
            return -1;
    }
}
