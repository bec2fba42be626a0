/*
 * Which host has a pool on a shared filesystem. Its service makes HOME_HOST_FILE, touches it every
 * second or two, and backdates it on leaving. Another host may take over once that service is known
 * to be dead: by its lock, where locks reach from host to host, and otherwise by its silence. A
 * service that was only stalled finds out before it does more.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <sys/stat.h>

typedef enum {
    HOLDER_NONE,    /* or this host */
    HOLDER_DEAD,    /* but its guards may live */
    HOLDER_UNKNOWN, /* time will tell */
    HOLDER_ALIVE,
} HolderState;

typedef struct {
    HolderState state;
    Str host;
    bool shares_locks; /* with this host */
    bool has_file;
    struct stat file;
} HostHolder;

/* Waits for nothing. The result lives in `arena`. */
HostHolder host_holder(Arena *arena, const char *home);

/* Waits until the state is known, and fails if another host's service is alive. */
bool host_holder_await(Arena *arena, const char *home, HostHolder *holder, Error *err);

typedef struct {
    const char *path; /* NULL unless it has been taken */
    Str text;
    int64_t renewed_ms;
} HostClaim;

/* Replaces the claim that `holder` describes. Fails if another host was quicker. */
bool host_claim_take(HostClaim *claim, Arena *arena, const char *home, const HostHolder *holder,
                     Error *err);

/* Cheap unless a renewal is due. False if another host has taken the pool. */
bool host_claim_renew(HostClaim *claim);

void host_claim_drop(HostClaim *claim);
