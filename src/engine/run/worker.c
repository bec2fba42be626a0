#include "engine/run/worker.h"

#include "sys/clock.h"
#include "sys/copy.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKER_FD = 3, LONGEST_CHORE_S = 600 };

static _Noreturn void serve(int fd, pid_t parent, WorkerTask *task, void *context)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent || dup2(fd, WORKER_FD) < 0)
        _exit(1);
    closefrom(WORKER_FD + 1);
    fcntl(WORKER_FD, F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_NAME, "job-files");
    signal(SIGPIPE, SIG_IGN);

    Channel channel = {.fd = WORKER_FD};
    Buf answer = {0};
    for (Str request; channel_receive(&channel, &request); buf_clear(&answer)) {
        task(context, request, &answer);
        channel_queue(&channel, buf_str(&answer));
        channel_flush(&channel);
    }
    _exit(0);
}

bool worker_start(Worker *worker, WorkerTask *task, void *context, Error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "cannot start a process for the job's files");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    char *draft = mmap(NULL, PATH_MAX, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (draft == MAP_FAILED)
        out_of_memory();

    pid_t parent = getpid(), pid = fcntl(ours, F_SETFL, O_NONBLOCK) == 0 ? fork() : -1;
    if (pid == 0) {
        copy_note_drafts_in(draft);
        serve(theirs, parent, task, context);
    }
    if (pid < 0) {
        error_set_errno(err, "cannot start a process for the job's files");
        munmap(draft, PATH_MAX);
        return false;
    }
    *worker = (Worker){.pid = pid, .channel.fd = fd_take(&ours), .draft = draft};
    return true;
}

void worker_ask(Worker *worker, Str request)
{
    worker->unanswered++;
    channel_queue(&worker->channel, request);
    channel_flush(&worker->channel);
}

void worker_hear(Worker *worker)
{
    channel_flush(&worker->channel);
    channel_fill(&worker->channel);
}

bool worker_next_answer(Worker *worker, Str *answer)
{
    if (!worker->pid || !channel_next(&worker->channel, answer))
        return false;
    worker->unanswered--;
    return true;
}

int64_t worker_cpu_ns(const Worker *worker)
{
    clockid_t clock;
    return clock_getcpuclockid(worker->pid, &clock) == 0 ? clock_read_ns(clock) : 0;
}

void worker_leave_to_finish(Worker *worker)
{
    if (!worker->pid)
        return;
    channel_close(&worker->channel);
    munmap(worker->draft, PATH_MAX);
    *worker = (Worker){0};
}

void worker_kill(Worker *worker)
{
    if (!worker->pid)
        return;
    /* If somebody killed it and it has been reaped, its pid may be another's by now. */
    if (waitpid(worker->pid, NULL, WNOHANG) == 0 && kill(worker->pid, SIGKILL) == 0 &&
        !worker->unanswered)
        spawn_wait(worker->pid);
    if (worker->draft[0])
        remove_in_background(worker->draft);
    worker_leave_to_finish(worker);
}

void run_in_background(void (*chore)(const char *const *paths), const char *const *paths)
{
    pid_t child = fork();
    if (child > 0)
        spawn_wait(child);
    if (child != 0)
        return;
    closefrom(STDIN_FILENO);
    if (fork() == 0) {
        sigset_t none;
        sigemptyset(&none);
        signal(SIGALRM, SIG_DFL);
        sigprocmask(SIG_SETMASK, &none, NULL);
        alarm(LONGEST_CHORE_S);
        chore(paths);
    }
    _exit(0);
}

static void remove_path(const char *const *path)
{
    Error ignored; /* there is nobody to tell */
    folder_remove(*path, &ignored);
}

void remove_in_background(const char *path)
{
    run_in_background(remove_path, &path);
}
