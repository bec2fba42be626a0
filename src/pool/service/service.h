/*
 * The service: the process that holds a pool, and talks to its clients. If the store fails, as on a
 * full disk, it closes the pool and opens it again, exactly as another process would after a crash.
 */
#pragma once

#include "client/start.h"

typedef struct Service Service;

/*
 * Takes the pool and listens. `findings` gains what is wrong with the config. It fails
 * with `err->code` EEXIST if the pool already has a service, or was to be revived and needs none.
 */
Service *service_open(const ServiceStart *start, Buf *findings, Error *err);

/* Sends the process's standard error to the pool's log. */
void service_redirect_errors(const Service *service);

/* Serves until it is turned off or signalled; or, unless it stays, until it has been idle a while.
 */
void service_run(Service *service);
void service_close(Service *service);
