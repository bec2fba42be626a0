/* The keys and queries that the service and readers share. */
#pragma once

#include "job/tally.h"
#include "store/db.h"

/* Jobs are keyed by one integer, so that a cluster is a range. */
static inline int64_t job_key(JobId id)
{
    return (int64_t)id.cluster << 32 | (uint32_t)id.proc;
}

static inline JobId job_of_key(int64_t key)
{
    return (JobId){(int32_t)(key >> 32), (int32_t)(key & INT32_MAX)};
}

typedef struct {
    int64_t first, last;
} KeyRange;

/* Of a job, a cluster (ANY_PROC), or all (cluster 0). */
KeyRange key_range(JobId only);

#define TALLY_COLUMNS                                                                              \
    "submitted, pending, idle, running, leaving, completed, held, suspended, stalled, managers, "  \
    "succeeded, "                                                                                  \
    "failed, removed, retried"

/* A value that is no JobStatus fails the connection, as damage. */
JobStatus db_status(const DbRows *rows, int column);

/* The ad lives in `arena`. */
bool db_cluster(Db *db, int32_t cluster, Arena *arena, Str *ad, Tally *tally);

/* From cluster 0, it is the queue as HTCondor totals it: no cluster that has left, and no DAG
 * manager. */
Tally db_sum_tallies(Db *db, int32_t first, int32_t last);
