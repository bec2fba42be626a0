/* Counts of a cluster's jobs, kept up to date as they change, so that totals need no scan. */
#pragma once

#include "base/job_id.h"

typedef struct {
    int64_t submitted;                /* all that it has, had or will have */
    int64_t pending;                  /* not yet in the queue, as under max_idle */
    int64_t queued[JOB_STATUS_COUNT]; /* in the queue, by JobStatus */
    int64_t stalled;                  /* of those, the ones that only a command can move */
    int64_t managers;                 /* and the ones in the scheduler universe */
    int64_t succeeded;                /* completed with exit code 0 */
    int64_t failed;                   /* completed in any other way */
    int64_t removed;
    int64_t retried; /* jobs that were restarted, or are about to be for memory */
    int64_t skipped; /* were removed while pending, ahead of the next to be let in */
} Tally;

/* Adds `part` to `sum`, or takes it away if `sign` is -1. */
void tally_add(Tally *sum, const Tally *part, int sign);

int64_t tally_in_queue(const Tally *tally);

/* No job of the cluster before this one is pending. */
static inline int32_t tally_next_proc(const Tally *tally)
{
    return (int32_t)(tally->submitted - tally->pending - tally->skipped);
}
