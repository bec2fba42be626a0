#include "sys/spawn.h"

#include "sys/exec_array.h"
#include "sys/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void arrange_descriptors(posix_spawn_file_actions_t *actions, const Spawn *spawn)
{
    int spare = spawn->fd_count;
    for (int target = 0; target < spawn->fd_count; target++)
        spare = MAX(spare, spawn->fds[target] + 1);

    /* A source below its own target would be overwritten before its turn, so it is moved aside. */
    for (int target = 0; target < spawn->fd_count; target++) {
        if (spawn->fds[target] >= 0 && spawn->fds[target] < target)
            posix_spawn_file_actions_adddup2(actions, spawn->fds[target], spare + target);
    }
    for (int target = 0; target < spawn->fd_count; target++) {
        int source = spawn->fds[target];
        if (source < 0) {
            posix_spawn_file_actions_addopen(actions, target, "/dev/null", O_RDWR, 0);
        } else if (source < target) {
            posix_spawn_file_actions_adddup2(actions, spare + target, target);
            posix_spawn_file_actions_addclose(actions, spare + target);
        } else {
            posix_spawn_file_actions_adddup2(actions, source, target);
        }
    }
}

pid_t spawn_start(const Spawn *spawn, Error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    arrange_descriptors(&actions, spawn);
    if (spawn->folder)
        posix_spawn_file_actions_addchdir_np(&actions, spawn->folder);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, (short)(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                  (spawn->new_session ? POSIX_SPAWN_SETSID : 0)));

    pid_t pid;
    const char *program = spawn->program ? spawn->program : spawn->argv[0];
    int code = (spawn->program ? posix_spawn : posix_spawnp)(
        &pid, program, &actions, &attributes, as_exec_array(spawn->argv),
        spawn->env ? as_exec_array(spawn->env) : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (code == 0)
        return pid;
    errno = code;
    error_set_errno(err, "cannot run %s", program);
    return -1;
}

void spawn_name_self(void)
{
    prctl(PR_SET_NAME, "plimsoll");
}

int spawn_wait(pid_t pid)
{
    int status;
    return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid ? status : -1;
}

bool spawn_capture(const char *const *argv, size_t limit_bytes, Buf *output, Error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(err, "cannot run %s", argv[0]);
    AUTO_CLOSE int reader = ends[0];
    pid_t pid =
        spawn_start(&(Spawn){.argv = argv, .fds = (int[]){-1, ends[1]}, .fd_count = 2}, err);
    close(ends[1]);
    if (pid < 0)
        return false;

    if (!fd_read_all(reader, limit_bytes, output)) {
        error_set_errno(err, "cannot read the output of %s", argv[0]);
        kill(pid, SIGKILL);
        spawn_wait(pid);
        return false;
    }
    int status = spawn_wait(pid);
    if (WIFSIGNALED(status))
        return fail(err, "%s was killed by signal %d", argv[0], WTERMSIG(status));
    return status == 0 || fail(err, "%s exited with status %d", argv[0], WEXITSTATUS(status));
}
