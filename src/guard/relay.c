#include "guard/relay.h"

#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

int relay_open(Error *err)
{
    /* The terminal's stops for input and output take us along with the job, as a shell expects. */
    static const int our_own[] = {SIGCHLD, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t passed;
    sigfillset(&passed);
    for (size_t i = 0; i < COUNT_OF(our_own); i++)
        sigdelset(&passed, our_own[i]);
    return signals_open_set(&passed, err);
}

void relay_stand_aside(void)
{
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (terminal < 0)
        setsid(); /* the leader of a process group may not, and stays */
}

/* The terminal signals a whole process group, but it tells only a session's leader of a hang-up. */
static bool is_for_the_job(const struct signalfd_siginfo *received)
{
    if (received->ssi_code != SI_KERNEL)
        return (pid_t)received->ssi_pid != getpid();
    switch (received->ssi_signo) {
    case SIGINT:
    case SIGQUIT:
    case SIGTSTP:
    case SIGWINCH:
        return false;
    case SIGHUP:
    case SIGCONT:
        return getsid(0) == getpid();
    default:
        return true;
    }
}

/* Lets a signal have its default effect on us. */
static void suffer(int number)
{
    sigset_t only, before;
    sigemptyset(&only);
    sigaddset(&only, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static void pass_on(Supervisor *supervisor, int relay_fd)
{
    struct signalfd_siginfo received;
    while (read(relay_fd, &received, sizeof received) == sizeof received) {
        if (is_for_the_job(&received))
            supervisor_signal(supervisor, (int)received.ssi_signo);
        if (received.ssi_signo == SIGTSTP)
            suffer(SIGTSTP);
    }
}

GuardEvent relay_next_until(Supervisor *supervisor, int relay_fd, int64_t deadline_ms)
{
    for (;;) {
        struct pollfd signals = {.fd = relay_fd, .events = POLLIN};
        int64_t left_ms = MAX(deadline_ms - clock_steady_ms(), 0);
        GuardEvent event = supervisor_next(supervisor, &signals, 1, (int)MIN(left_ms, INT32_MAX));
        if (event.kind != GUARD_WOKEN || !left_ms)
            return event;
        pass_on(supervisor, relay_fd);
    }
}

int relay_status(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    suffer(number);
    return 128 + number;
}
