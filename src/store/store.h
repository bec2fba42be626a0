/*
 * The service's side of the store. The first change begins a transaction, and store_commit ends
 * it. A failure sticks: from then on nothing is read or written, and store_commit reports it.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "job/state.h"
#include "job/tally.h"
#include "place/forecast.h"
#include "sizing/sizing.h"
#include "store/keys.h"
#include "store/pending.h"

typedef struct Store Store;

/* On a network filesystem, where a write-ahead log cannot be used, every commit is synced. */
Store *store_open(const char *home, bool on_network, Error *err);

/* What is not committed is undone. Takes NULL. */
void store_close(Store *store);

bool store_has_changes(const Store *store);
bool store_has_failed(const Store *store);

/* After a commit, the changes survive a crash of the service; after a sync, a power cut too. */
bool store_commit(Store *store, Error *err);
bool store_sync(Store *store, Error *err);

/*
 * Whether the store can grow and still keep its reserve (store/reserve.h). If not, the disk is
 * full, and what room is left is for ending jobs.
 */
bool store_has_room(Store *store, Error *err);

/* The reverse, for the path of every job: it looks again only if it was short at the last look. */
bool store_is_short_of_room(Store *store);
void store_look_at_disk(Store *store);

/* Numbers kept by name. One that was never put is 0. */
int64_t store_get_counter(Store *store, const char *name);
void store_put_counter(Store *store, const char *name, int64_t value);

/* Clusters. Texts that are read live in the arena. */

/* Returns the first of `count` ids that were never given before, or 0 if there are none left. */
int32_t store_reserve_clusters(Store *store, int32_t count);
bool store_is_reserved(Store *store, int32_t cluster); /* and not yet put */
bool store_get_cluster(Store *store, int32_t cluster, Arena *arena, Str *ad, Tally *tally);
void store_put_cluster(Store *store, int32_t cluster, Str ad);
void store_put_tally(Store *store, int32_t cluster, const Tally *tally);
Tally store_sum_tallies(Store *store, int32_t first, int32_t last);

/* Whether any job in the queue, of these clusters, can move without a command. */
bool store_has_unstalled_jobs(Store *store, int32_t first, int32_t last);

/*
 * A cluster is queued by putting its tally. Until then nothing sees its ad or its pending jobs,
 * and they are dropped by this, or at the next open.
 */
void store_drop_unqueued(Store *store, int32_t cluster);

/* The next cluster after this one that has pending jobs, or 0. */
int32_t store_next_pending_cluster(Store *store, int32_t after);

/* Batches of pending jobs. Deltas are put as wire strings. */

void store_put_pending(Store *store, JobId first, Str deltas);
void store_drop_pending(Store *store, JobId first_or_cluster);

/* The first batch that has a job within `keys`. Its jobs before tally_next_proc are in the queue.
 */
bool store_next_pending(Store *store, KeyRange keys, Arena *arena, PendingBatch *batch);

/* Jobs in the queue. */

typedef struct {
    JobId id;
    JobState state;
    int64_t priority;
    Str shape; /* empty unless the job could start */
    Str ad;
} JobRow;

typedef VEC(JobRow) JobRows;
typedef enum { JOBS_ALL, JOBS_ACTIVE, JOBS_WATCHED } JobFilter;

/* The first `limit` jobs within `keys`. */
JobRows store_get_jobs(Store *store, JobFilter filter, KeyRange keys, int limit, Arena *arena);
void store_put_job(Store *store, const JobRow *row);
void store_move_to_history(Store *store, const JobRow *row);

/* The first shape that sorts after this one. */
bool store_next_shape(Store *store, Str after, Arena *arena, Str *shape);

/* Of the jobs with this shape, the oldest of the highest priority. */
bool store_first_of_shape(Store *store, Str shape, Arena *arena, JobRow *row);

/* Drops some of the history that is beyond `keep` jobs. Returns whether there is more to drop. */
bool store_trim_history(Store *store, int64_t keep);

/* Events on their way to a log. */

typedef struct {
    int64_t number;
    Str path;
    int64_t log_bytes; /* the size of the log before these */
    Str events;
} OutboxRow;

void store_put_outbox(Store *store, const OutboxRow *row);
bool store_next_outbox(Store *store, int64_t after, Arena *arena, OutboxRow *row);
void store_drop_outbox(Store *store, int64_t number);

/* Jobs that are still to be removed because another was. */

typedef struct {
    int64_t number;
    JobId cause;
    Str requirements; /* a stored expression, which they meet */
} OwedRemoval;

/* Returns its number. */
int64_t store_put_owed_removal(Store *store, const OwedRemoval *removal);
bool store_next_owed_removal(Store *store, int64_t after, Arena *arena, OwedRemoval *removal);
void store_drop_owed_removal(Store *store, int64_t number);

/* Replies to the last few thousand requests that changed something. */

void store_put_receipt(Store *store, int64_t token, Str reply);
bool store_get_receipt(Store *store, int64_t token, Arena *arena, Str *reply);

/* What automatically sized jobs used. Only the recent ones are kept. */

void store_put_peak(Store *store, int64_t program, Observation peak);
void store_replay_peaks(Store *store, int64_t program, SizingModel *model);

/* What the jobs of each program do with memory. Only the recent programs are kept. */

void store_put_forecast(Store *store, int64_t program, const Forecast *forecast);
void store_get_forecast(Store *store, int64_t program, Forecast *forecast); /* if there is one */
