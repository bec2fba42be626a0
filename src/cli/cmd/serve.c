#include "cli/args.h"
#include "cli/output.h"
#include "client/home.h"
#include "pool/service/service.h"
#include "sys/fd.h"
#include "sys/path.h"
#include "sys/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FLAG_STAY = 1, FLAG_DETACH, FLAG_HOME, FLAG_REVIVE };

static const Flag flags[] = {
    {FLAG_STAY, "--stay", NULL, "do not exit when idle"},
    {FLAG_DETACH, "--detach", NULL, "go to the background, and return once a service is listening"},
    {FLAG_HOME, "--home", "FOLDER", "the pool's folder, in place of PLIMSOLL_HOME"},
    {FLAG_REVIVE, SERVE_REVIVE_FLAG, "CRASHES", NULL},
    {0},
};

/* The service outlives its client, so it must not keep that one's pipes. Its jobs look for the
 * config from other folders. */
static bool leave_caller(Arena *arena, Error *err)
{
    const char *config = getenv("CONDOR_CONFIG");
    if (config && access(config, F_OK) == 0) {
        config = path_absolute(arena, config, err);
        if (!config)
            return false;
        setenv("CONDOR_CONFIG", config, true);
    }
    closefrom(STDERR_FILENO + 1);
    signal(SIGCHLD, SIG_DFL);
    return true;
}

/*
 * Forks. The child returns a pipe to close when it is ready. The parent exits at that moment, or
 * as the child did if that ends first.
 */
static int detach(Error *err)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        error_set_errno(err, "cannot start the service");
        return -1;
    }
    close(ends[child ? 1 : 0]);
    if (child == 0) {
        setsid();
        return ends[1];
    }
    char ready;
    if (TEMP_FAILURE_RETRY(read(ends[0], &ready, 1)) == 1)
        _exit(0);
    int status = spawn_wait(child);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 0);
}

static int serve(const ServiceStart *start, int ready_fd)
{
    Error err;
    AUTO_BUF Buf findings = {0};
    Service *service = service_open(start, &findings, &err);
    fputs(buf_cstr(&findings), stderr);
    if (!service)
        return ready_fd >= 0 && err.code == EEXIST ? 0 : complain_of(&err, 1);

    if (ready_fd >= 0) {
        service_redirect_errors(service);
        dup2(STDERR_FILENO, STDOUT_FILENO);
        fd_write_all(ready_fd, STR("!"));
        close(ready_fd);
    }
    service_run(service);
    service_close(service);
    return 0;
}

static int run(Args *args)
{
    ServiceStart start = {0};
    bool detaches = false;
    while (args_next(args)) {
        if (args->id == ARG_OPERAND)
            args_refuse(args, "unexpected argument '%s'", args->value);
        if (args->id == FLAG_HOME)
            setenv("PLIMSOLL_HOME", args->value, true);
        if (args->id == FLAG_REVIVE)
            start.crashes = (int)MIN(args_int(args), INT16_MAX);
        start.revives |= args->id == FLAG_REVIVE;
        start.stays |= args->id == FLAG_STAY;
        detaches |= args->id == FLAG_DETACH;
    }

    Error err;
    AUTO_ARENA Arena arena = {0};
    spawn_name_self();
    start.home = home_find(&arena, &err);
    if (!start.home || !service_may_live_here(start.home, &err) || !leave_caller(&arena, &err))
        return complain_of(&err, 1);
    int ready_fd = detaches ? detach(&err) : -1;
    return detaches && ready_fd < 0 ? complain_of(&err, 1) : serve(&start, ready_fd);
}

const Command serve_command = {
    .name = "serve",
    .summary = "Run the pool's service in the foreground",
    .usage = "[--stay] [--detach]",
    .description =
        "Runs the service that holds the queue and starts jobs. You seldom need this: any command "
        "that needs the service starts it, and it exits when it has been idle for "
        "PLIMSOLL_IDLE_EXIT seconds. If it crashes, another takes its place in the background.\n\n"
        "SIGHUP makes it read its config again. SIGTERM and SIGINT end it at once; running jobs go "
        "on under their guards, and the next command picks them up. To stop the jobs too, use "
        "'plimsoll off'. It logs to pool.log in the pool's folder.",
    .examples = "plimsoll serve --stay",
    .flags = {flags},
    .run = run,
};
