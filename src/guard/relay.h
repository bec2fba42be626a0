/* For a process that stands in for an attached job: signals go in, and the status comes out. */
#pragma once

#include "guard/supervisor.h"

/* Takes over this process's signals. Call it after supervisor_new. Gives a descriptor, or -1. */
int relay_open(Error *err);

/*
 * Once the job has started, leaves the caller's session to it, if there is no terminal to lose.
 * Linux shares out the CPU among sessions first. Within one, a wake-up can wait a whole tick for
 * several busy processes of the job; from outside it does not.
 */
void relay_stand_aside(void);

/* As supervisor_next, but it passes on signals meanwhile. GUARD_WOKEN says that the deadline has
 * come. */
GuardEvent relay_next_until(Supervisor *supervisor, int relay_fd, int64_t deadline_ms);

static inline GuardEvent relay_next(Supervisor *supervisor, int relay_fd)
{
    return relay_next_until(supervisor, relay_fd, INT64_MAX);
}

/* Dies of the signal that the job died of, without a core; or gives the status to exit with. */
int relay_status(int wait_status);
