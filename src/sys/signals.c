#include "sys/signals.h"

#include <sys/signalfd.h>

int signals_open_set(const sigset_t *set, Error *err)
{
    sigprocmask(SIG_BLOCK, set, NULL);
    int fd = signalfd(-1, set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        error_set_errno(err, "cannot receive signals");
    return fd;
}

int signals_open(const int *numbers, Error *err)
{
    sigset_t set;
    sigemptyset(&set);
    for (; *numbers; numbers++)
        sigaddset(&set, *numbers);
    return signals_open_set(&set, err);
}
