/*
 * Job ads one at a time, from a file or from the pool. Reading the pool starts no service (unless
 * the last one crashed), and a pool that does not exist yet is empty. A job from the pool's queue
 * has ServerTime, and a running one has its usage as it is now.
 *
 *     AUTO_JOB_SOURCE JobSource *source = job_source_open((JobQuery){.file = file}, err);
 *     Ad *job;
 *     while (job_source_next(source, &job, err) && job) ...
 */
#pragma once

#include "base/job_id.h"
#include "classad/ad.h"
#include "job/tally.h"
#include "listing/selection.h"

typedef enum {
    FROM_QUEUE,
    FROM_HISTORY,
    FROM_QUEUE_AND_HISTORY, /* in that order, so a job that ends meanwhile may come twice */
    FROM_QUEUE_AND_PENDING, /* all that a change can reach, also what max_idle keeps out */
} PoolPart;

typedef struct {
    const char *file;           /* ads in any form; "-" is standard input, and NULL is the pool */
    PoolPart part;              /* of the pool */
    JobId only;                 /* a job, a cluster (ANY_PROC), or all (cluster 0) */
    JobStatus status;           /* only jobs in this state, or 0 for all */
    bool newest_first;          /* the end of the file or the history first */
    bool is_log;                /* `file` is a job event log */
    bool shown_whole;           /* so what the pool keeps as a formula to save room is worked out */
    const Selection *selection; /* only the jobs that it matches; NULL for all */
} JobQuery;

typedef struct JobSource JobSource;

JobSource *job_source_open(JobQuery query, Error *err);

/*
 * Sets `*job` to the next ad, or to NULL at the end. The ad may be changed, and its arena used for
 * scratch; both are gone at the next call (see ad_flatten). At the end of a file, lines that had to
 * be skipped are the subject of a warning (client/warning.h).
 */
bool job_source_next(JobSource *source, Ad **job, Error *err);

/* Of the pool's clusters `first` to `last`, with no scan. The source must be the pool. */
bool job_source_tally(JobSource *source, int32_t first, int32_t last, Tally *tally, Error *err);

/* Takes NULL. */
void job_source_close(JobSource *source);

static inline void job_source_close_at_exit(JobSource **source)
{
    job_source_close(*source);
}

#define AUTO_JOB_SOURCE __attribute__((cleanup(job_source_close_at_exit)))
