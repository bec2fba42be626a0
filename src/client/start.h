/* Reaching the service, and starting it on demand. */
#pragma once

#include "client/client.h"

/* The flag of `serve` that stands for `revives` and `crashes`. */
#define SERVE_REVIVE_FLAG "--revive"

typedef struct {
    const char *home;
    bool stays;   /* it does not exit when idle */
    bool revives; /* it is wanted only if the last service left its work unfinished */
    int crashes;  /* how many services in a row have died young */
} ServiceStart;

/* Starts a service in the background, unless there is one. It explains a refusal on `error_fd`. */
bool service_start(const ServiceStart *start, int error_fd, Error *err);

/*
 * Fails with ESRCH under a guard: a service there would end with the guarded job, and take the
 * pool's jobs with it. A pool in that job's scratch folder ends with it anyway, and is allowed.
 */
bool service_may_live_here(const char *home, Error *err);

/* Gives a blocking socket, or -1. It fails as client_connect does. */
int service_reach(const char *home, StartWhen start, Error *err);

/*
 * Whether the service at the other end of `fd` was started on demand, under hard limits or a nice
 * value that keep it from giving jobs those of this process.
 */
bool service_is_too_confined(int fd);

/* Ends that service, which leaves its jobs running for the next, and waits until it has gone. */
void service_retire(int fd);

/* Sleeps the longer, up to half a second, the more services in a row have died on this client. */
void service_pause_before_try(int failures);
