#include "pool/service/keeper.h"

#include "client/home.h"
#include "pool/service/home_lock.h"
#include "sys/claim.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LIFELINE_FD = 0,
    CLAIMS_FD = 3, /* the service makes the claim, so that there is no moment without it */
    YOUNG_MS = 3000,
    FIRST_PAUSE_MS = 100, /* it doubles with each service that dies young */
    LONGEST_PAUSE_MS = 10000,
    MOST_DOUBLINGS = 10,
    POLL_US = 20000,
};

bool keeper_ensure(Keeper *keeper, const ServiceStart *start, Error *err)
{
    if (keeper->pid && waitpid(keeper->pid, NULL, WNOHANG) == 0)
        return true;
    if (keeper->pid)
        fd_close(&keeper->lifeline_fd);
    keeper->pid = 0;

    int ends[2];
    AUTO_CLOSE int claims_fd = claims_open(start->home);
    if (!claim_make(claims_fd, HOME_KEEPER_CLAIM) || pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(err, "cannot start the pool's keeper");
    AUTO_CLOSE int reader = ends[0];
    AUTO_CLOSE int writer = ends[1];
    AUTO_ARENA Arena arena = {0};
    Spawn spawn = {.program = SPAWN_SELF,
                   .argv = (const char *[]){"plimsoll", KEEPER_COMMAND, start->home,
                                            arena_printf(&arena, "%d", start->crashes),
                                            start->stays ? "stay" : NULL, NULL},
                   .fds = (int[]){[LIFELINE_FD] = reader, -1, -1, [CLAIMS_FD] = claims_fd},
                   .fd_count = CLAIMS_FD + 1,
                   .new_session = true};
    pid_t pid = spawn_start(&spawn, err);
    if (pid > 0)
        *keeper = (Keeper){.pid = pid, .lifeline_fd = fd_take(&writer)};
    return pid > 0;
}

void keeper_dismiss(Keeper *keeper)
{
    if (!keeper->pid)
        return;
    kill(keeper->pid, SIGKILL);
    spawn_wait(keeper->pid);
    fd_close(&keeper->lifeline_fd);
    keeper->pid = 0;
}

/* Each lets go before it looks again, so that of two that see each other one always stays. */
static bool is_relieved(void)
{
    if (!claim_is_made_elsewhere(CLAIMS_FD, HOME_KEEPER_CLAIM))
        return false;
    claim_drop(CLAIMS_FD, HOME_KEEPER_CLAIM);
    return claim_is_made_elsewhere(CLAIMS_FD, HOME_KEEPER_CLAIM) ||
           !claim_make(CLAIMS_FD, HOME_KEEPER_CLAIM);
}

/* Returns whether a service is still wanted at the end of the pause. */
static bool pause_before(const ServiceStart *start)
{
    int64_t end_ms = clock_steady_ms() + MIN(FIRST_PAUSE_MS << start->crashes, LONGEST_PAUSE_MS);
    while (home_is_unfinished(start->home) && !is_relieved()) {
        if (clock_steady_ms() >= end_ms)
            return true;
        usleep(POLL_US);
    }
    return false;
}

static void count_crash(ServiceStart *start)
{
    start->crashes = MIN(start->crashes + 1, MOST_DOUBLINGS);
}

void keeper_watch(ServiceStart start)
{
    int64_t born_ms = clock_steady_ms();
    char byte;
    if (fcntl(CLAIMS_FD, F_SETFD, FD_CLOEXEC) != 0 ||
        TEMP_FAILURE_RETRY(read(LIFELINE_FD, &byte, 1)) != 0)
        return;
    if (clock_steady_ms() - born_ms < YOUNG_MS)
        count_crash(&start);
    else
        start.crashes = 0;

    /* Only the first refusal is logged: the next would say the same. */
    start.revives = true;
    for (bool is_first = true; pause_before(&start); is_first = false) {
        AUTO_CLOSE int log = is_first ? home_lock_open_log(&(HomeLock){.home = start.home}) : -1;
        Error logged;
        if (!service_start(&start, log, &logged) || !is_relieved())
            count_crash(&start);
        else
            return;
    }
}
