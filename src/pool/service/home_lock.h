/* One service at a time holds a pool's folder: its lock, its socket, its pid file and its log. */
#pragma once

#include "client/host_claim.h"

typedef struct {
    Arena arena;
    const char *home;
    bool on_network;
    HostClaim host;
    int lock_fd;
    int listen_fd;
} HomeLock;

/*
 * Makes the folder if need be, and takes it. If another service has it, this waits until that one
 * either goes or listens, and in the second case fails with `err->code` EEXIST. Even after a
 * failure, it must be released.
 */
bool home_lock_take(HomeLock *lock, const char *home, Error *err);

/* Writes the pid file, and opens the socket. */
bool home_lock_listen(HomeLock *lock, Error *err);

/* Whether the folder is still the one that was taken, and has not been deleted. */
bool home_lock_is_held(const HomeLock *lock);

/* Call it before each commit. If another host has taken the pool, this ends the process. */
void home_lock_renew(HomeLock *lock);

/* Appends a dated line to the pool's log, which is kept to two files of a bounded size. */
void home_lock_log(const HomeLock *lock, const char *line);

/* Opens that log for appending. */
int home_lock_open_log(const HomeLock *lock);

/* If `unfinished`, the pid file stays, so that the next command starts another service. */
void home_lock_release(HomeLock *lock, bool unfinished);
