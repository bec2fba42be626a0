/* Starts children as debuggers do, and counts those that it could not trace. */
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 100 };

/* A light hold leaves this sleep alone, so the parent wakes while its child may be held. */
static int fails_to_seize(int poll_set)
{
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    epoll_wait(poll_set, &(struct epoll_event){0}, 1, 1);
    long result = ptrace(PTRACE_SEIZE, child, 0, 0);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return result != 0;
}

static int fails_to_ask(void)
{
    pid_t child = fork();
    if (child == 0) {
        usleep(300);
        _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) != 0);
    }
    int status;
    waitpid(child, &status, 0);
    return status != 0;
}

int main(void)
{
    int poll_set = epoll_create1(0), failures = 0;
    for (int round = 0; round < ROUNDS; round++)
        failures += fails_to_seize(poll_set) + fails_to_ask();
    printf("%d failed\n", failures);
    return 0;
}
