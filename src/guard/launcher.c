#include "guard/launcher.h"

#include "sys/exec_array.h"
#include "sys/spawn.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct LaunchFailure {
    LaunchResult result;
    int code;
} LaunchFailure;

Launcher launcher_open(GuardMark mark)
{
    Launcher launcher = {
        .mark = mark,
        .ignored_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN,
        .failure = mmap(NULL, sizeof(LaunchFailure), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0),
    };
    if (launcher.failure == MAP_FAILED)
        out_of_memory();
    sigprocmask(SIG_BLOCK, NULL, &launcher.first_mask);
    return launcher;
}

void launcher_close(Launcher *launcher)
{
    munmap(launcher->failure, sizeof *launcher->failure);
}

/* What follows, down to fork_and_become, runs in the child on our memory: system calls only. */

static void arrange_signals(const Launcher *launcher, bool attached)
{
    sigset_t mask = launcher->first_mask;
    if (!attached) {
        setsid();
        sigemptyset(&mask);
        for (int number = 1; number < NSIG; number++)
            sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    } else if (launcher->ignored_children) {
        sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
}

/* Returns only if it fails. */
static LaunchResult become_job(const Launcher *launcher, const Launch *launch, const Cgroup *join)
{
    if (join && !cgroup_join(join))
        return LAUNCH_NO_PROCESS;
    mark_self(launcher->mark);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int fd = 0; launch->streams && fd <= STDERR_FILENO; fd++) {
        if (dup2(launch->streams[fd], fd) < 0)
            return LAUNCH_NO_PROCESS;
    }
    if (launch->nice)
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + launch->nice);
    if (launch->folder && chdir(launch->folder) != 0)
        return LAUNCH_NO_FOLDER;
    arrange_signals(launcher, launch->attached);

    char *const *argv = as_exec_array(launch->argv);
    char *const *env = launch->env ? as_exec_array(launch->env) : environ;
    if (launch->program)
        execve(launch->program, argv, env);
    else
        execvpe(argv[0], argv, env);
    return LAUNCH_NO_PROGRAM;
}

__attribute__((noinline)) static _Noreturn void run_child(const Launcher *launcher,
                                                          const Launch *launch, const Cgroup *join)
{
    launcher->failure->result = become_job(launcher, launch, join);
    launcher->failure->code = errno;
    _exit(127);
}

/* Returns when the child has run its program, or failed to. */
static pid_t fork_and_become(const Launcher *launcher, const Launch *launch, const Cgroup *cgroup)
{
    pid_t pid = cgroup ? cgroup_fork_into(cgroup) : -1;
    if (pid == 0)
        run_child(launcher, launch, NULL);
    if (pid < 0 && (pid = vfork()) == 0)     /* NOLINT: posix_spawn can neither mark nor join */
        run_child(launcher, launch, cgroup); /* NOLINT(clang-analyzer-unix.Vfork) */
    return pid;
}

LaunchResult launcher_start(const Launcher *launcher, const Launch *launch, const Cgroup *cgroup,
                            pid_t *pid, Error *err)
{
    LaunchFailure *failure = launcher->failure;
    *failure = (LaunchFailure){LAUNCH_DONE};
    sigset_t all, ours;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &ours); /* no handler of ours may run in the child */
    *pid = fork_and_become(launcher, launch, cgroup);
    if (*pid < 0)
        *failure = (LaunchFailure){LAUNCH_NO_PROCESS, errno};
    sigprocmask(SIG_SETMASK, &ours, NULL);
    if (failure->result == LAUNCH_DONE)
        return LAUNCH_DONE;

    if (*pid > 0)
        spawn_wait(*pid);
    errno = failure->code;
    if (failure->result == LAUNCH_NO_FOLDER)
        error_set_errno(err, "cannot enter %s", launch->folder);
    else
        error_set_errno(err, "cannot %s %s",
                        failure->result == LAUNCH_NO_PROGRAM ? "run" : "make a process for",
                        launch->program ? launch->program : launch->argv[0]);
    return failure->result;
}
