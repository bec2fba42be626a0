/* The queries that the service and readers share. */
#pragma once

#include "job/tally.h"
#include "store/db.h"
#include "store/keys.h"
#include "store/pending.h"

/* A value that is no JobStatus fails the connection, as damage. */
JobStatus db_status(const DbRows *rows, int column);

/* The ad lives in `arena`. */
bool db_cluster(Db *db, int32_t cluster, Arena *arena, Str *ad, Tally *tally);

/* From cluster 0, it is the queue as HTCondor totals it: no cluster that has left, and no DAG
 * manager. */
Tally db_sum_tallies(Db *db, int32_t first, int32_t last);

/*
 * The first batch, of a cluster that is queued, that has a job within `keys`. It may begin with
 * jobs that have been let in: those before tally_next_proc.
 */
bool db_next_pending(Db *db, KeyRange keys, Arena *arena, PendingBatch *batch);
