/*
 * Asking the pool's service for changes. (Reading needs no service: see store/reader.h.)
 *
 * A call that returns true has been committed to disk. If the service dies meanwhile, the client
 * starts another and asks again, and the request still takes effect only once. One that
 * fails because the pool is in trouble, as on a full disk, has `err->code` EAGAIN.
 */
#pragma once

#include "client/protocol.h"

typedef struct Client Client;

typedef enum {
    START_ALWAYS,
    START_AFTER_CRASH, /* only if the last service did not end in good order */
    START_NEVER,
} StartWhen;

/*
 * Connects to the service of the pool in `home`. A service that this starts reports faults in its
 * config on this process's standard error. Under a guard it starts none, but after a crash waits
 * for the pool's keeper to. With no service, and none to be started, it fails with `err->code`
 * ESRCH.
 */
Client *client_connect(const char *home, StartWhen start, Error *err);
void client_close(Client *client);

/* For readers: restarts the service if it crashed, so that the store catches up with the guards. */
bool client_revive(const char *home, Error *err);

/* The identity of the config that the service uses; known after any call that waits for it. */
const char *client_pool_config(const Client *client);

/* The reply to the last call. It lives until the next. */
const Reply *client_reply(const Client *client);

/*
 * A submission is one or more clusters, each followed by its jobs, then a commit: all of it is
 * queued or none. Ads are "Name = expression" lines. The service sets ClusterId, Owner, User and
 * QDate, numbers the jobs from 0, and lets them into the queue as JobMaterializeLimit and
 * JobMaterializeMaxIdle allow. Only client_reserve and client_commit wait for the service.
 */
bool client_reserve(Client *client, int32_t count, int32_t *first_cluster, Error *err);
void client_add_cluster(Client *client, int32_t cluster, Str ad);
void client_add_job(Client *client, Str delta);

/* Lets the service know of the clusters so far, so that it notices if they are never committed. */
void client_flush(Client *client);

/*
 * A job that fails a SUBMIT_REQUIREMENT refuses the submission. One that no slot can ever run does
 * so if `must_be_runnable`; otherwise it is a line in the reply's text, like other warnings.
 */
bool client_commit(Client *client, bool must_be_runnable, Error *err);

/* Gives up a submission that has not been committed, so that another can begin. */
void client_abandon(Client *client);

/* The reply counts the jobs that matched, and those of them that were changed. */
bool client_change(Client *client, const Change *change, Error *err);

/* The reply's text has the findings on the new config, also when that is refused. */
bool client_reconfig(Client *client, Error *err);

/* Running jobs go back to idle. Returns once the service has gone. */
bool client_off(Client *client, bool fast, Error *err);

/*
 * The reply's text has the slots' ads, parted by blank lines; the partitionable slot is first. It
 * has PlimsollMeter and PlimsollMeterReason.
 */
bool client_slots(Client *client, Error *err);

/* Waits until no job of these clusters can move without a command, or until the time is up. */
bool client_await(Client *client, int32_t first_cluster, int32_t last_cluster, int timeout_ms,
                  bool *at_rest, Error *err);
