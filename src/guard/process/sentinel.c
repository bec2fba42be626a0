#include "guard/process/sentinel.h"

#include "guard/meter.h"
#include "sys/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* It keeps none of our descriptors, and is deaf to whatever is sent to our process group. */
static _Noreturn void keep_watch(int lifeline_fd, GuardMark mark)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "job-sentinel");
    dup2(lifeline_fd, STDIN_FILENO);
    closefrom(STDOUT_FILENO);

    char byte;
    if (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1)) == 0) {
        sweep_marked(mark);
        meter_release();
    }
    _exit(0);
}

bool sentinel_start(Sentinel *sentinel, GuardMark mark, Error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(err, "cannot start the guard's sentinel");
    AUTO_CLOSE int reader = ends[0];
    AUTO_CLOSE int writer = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return fail_errno(err, "cannot start the guard's sentinel");
    if (pid == 0)
        keep_watch(reader, mark);
    *sentinel = (Sentinel){.pid = pid, .lifeline_fd = fd_take(&writer)};
    return true;
}

void sentinel_dismiss(Sentinel *sentinel)
{
    if (!sentinel->pid)
        return;
    /* If somebody killed it and it has been reaped, its pid may be another's by now. */
    if (waitpid(sentinel->pid, NULL, WNOHANG) == 0) {
        kill(sentinel->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(sentinel->pid, NULL, 0));
    }
    fd_close(&sentinel->lifeline_fd);
    sentinel->pid = 0;
}
