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
} Tenancy;

/*
 * Makes the folder if need be, and takes it. If another service has it, this waits until that one
 * either goes or listens, and in the second case fails with `err->code` EEXIST. Even after a
 * failure, the tenancy must be ended.
 */
bool tenancy_begin(Tenancy *tenancy, const char *home, Error *err);

/* Writes the pid file, and opens the socket. */
bool tenancy_listen(Tenancy *tenancy, Error *err);

/* Whether the folder is still the one that was taken, and has not been deleted. */
bool tenancy_stands(const Tenancy *tenancy);

/* Call it before each commit. If another host has taken the pool, this ends the process. */
void tenancy_renew(Tenancy *tenancy);

/* Appends a dated line to the pool's log, which is kept to two files of a bounded size. */
void tenancy_log(const Tenancy *tenancy, const char *line);

/* Opens that log for appending. */
int tenancy_open_log(const Tenancy *tenancy);

/* If `unfinished`, the pid file stays, so that the next command starts another service. */
void tenancy_end(Tenancy *tenancy, bool unfinished);
