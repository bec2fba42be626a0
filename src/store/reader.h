/*
 * Reading the pool's store from any process, whether or not the service runs. A store that does
 * not exist yet reads as empty. Scans go a page at a time, each page in a transaction of its own,
 * so a slow reader never holds up the service.
 */
#pragma once

#include "base/error.h"
#include "base/job_id.h"
#include "classad/ad.h"
#include "job/tally.h"

typedef struct StoreReader StoreReader;

StoreReader *store_reader_open(const char *home, Error *err);
/* Only for a pool whose service is dead, and cannot be replaced: readers cannot do this. */
void store_undo_torn_commit(const char *home);

void store_reader_close(StoreReader *reader);

/* Adds up the tallies of the clusters `first` to `last`; 0 to INT32_MAX is the whole queue. */
bool store_tally(StoreReader *reader, int32_t first, int32_t last, Tally *tally, Error *err);

/* Pending jobs come in order of id, whatever their state. */
typedef enum { SCAN_QUEUE, SCAN_HISTORY, SCAN_PENDING } ScanTable;

/* What a scan gives. It lives until the next step. */
typedef struct {
    JobId id;
    JobStatus status;
    int32_t attempt; /* of the latest run, or 0 */
    Ad *ad; /* the job's own attributes, chained to its cluster's; the caller may add more */
} ScannedJob;

typedef struct {
    ScanTable table;
    JobId only;          /* a job, a cluster (ANY_PROC), or all (cluster 0) */
    JobStatus status;    /* only jobs in this state, or 0 for all */
    bool newest_first;   /* the queue is in order of id, history in order of leaving */
    const Expr *id_test; /* of ClusterId and ProcId, or NULL; a job that fails it may be left out */

    /* Either may be NULL. The first may add to a cluster's ad, before any of its jobs is seen. The
     * second is asked once about each job, before any copy of the job is made. */
    void (*amend_cluster)(void *context, Ad *cluster, const Tally *tally);
    bool (*wants)(void *context, JobId id, const Ad *job);
    void *context;
} ScanSpec;

typedef struct JobScan JobScan;

JobScan *job_scan_open(StoreReader *reader, ScanSpec spec);
void job_scan_close(JobScan *scan);

/* `*job` is NULL after the last one. */
bool job_scan_next(JobScan *scan, const ScannedJob **job, Error *err);
