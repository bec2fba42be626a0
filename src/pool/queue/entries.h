/* Loading a job from the store, and saving it together with all that follows from its change. */
#pragma once

#include "job/precedent.h"
#include "pool/queue/clusters.h"

/* The last job of a series that was settled in full. Like siblings that follow it need not be. */
typedef struct {
    Precedent precedent;
    Job job; /* without its ad and effects */
} LastSettled;

/* A job in hand. It lives in the pool's scratch arena. */
typedef struct {
    Job job;
    Cluster *cluster;
    JobRow row;                /* as it was loaded; zeroed for a job that is new */
    Tally tally;               /* its part in the cluster's tally then */
    LastSettled *last_settled; /* if it is one of a series that is saved at one moment */
} Entry;

/* Both return false if there is no such job. queue_load first empties the scratch arena. */
bool queue_load(Pool *pool, JobId id, Entry *entry);
bool queue_open_row(Pool *pool, const JobRow *row, Entry *entry);

/* Settles the job, stores it, and sets its effects going. */
void queue_save(Pool *pool, const Site *site, Entry *entry);

/* A walk through the queue, a slice at a time. */
typedef struct {
    JobFilter filter;
    int64_t first_key; /* of those that are still to be visited */
    int64_t last_key;  /* or 0, for no bound */
} QueueWalk;

typedef void QueueVisitor(Pool *pool, const Site *site, Entry *entry, void *context);

/* Visits the next slice. Returns whether there may be more. */
bool queue_walk(Pool *pool, QueueWalk *walk, QueueVisitor *visit, void *context);
