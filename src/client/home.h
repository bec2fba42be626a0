/* The pool's folder, and the files in it by which a client finds the service. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define HOME_PID_FILE "pool.pid" /* there while the service runs, and left behind by a crash */
#define HOME_SOCKET "pool.socket"
#define HOME_LOCK_FILE "pool.lock"
#define HOME_HOST_FILE "pool.host" /* on a shared filesystem: see host_claim.h */
#define HOME_LOG_FILE "pool.log"
#define HOME_ORIGIN_FILE "pool.origin" /* the folder's own path, as the last service saw it */

/* The claims (sys/claim.h) that are made on the folder. */
enum { HOME_KEEPER_CLAIM, HOME_FIRST_LOG_CLAIM };

/*
 * $PLIMSOLL_HOME, else $XDG_STATE_HOME/plimsoll, as an absolute path. It need not exist, but one
 * that belongs to another user is refused.
 */
const char *home_find(Arena *arena, Error *err);

/* Whether the pool has a service, or its last one went with work still to do. */
bool home_is_unfinished(const char *home);
