/* Jobs that are not yet in the queue are kept in batches, each of consecutive jobs. */
#pragma once

#include "base/job_id.h"
#include "base/vec.h"

typedef struct {
    JobId first;
    StrVec deltas; /* each job's own attributes, as stored lines */
} PendingBatch;

static inline JobId pending_job_id(const PendingBatch *batch, size_t index)
{
    return (JobId){batch->first.cluster, batch->first.proc + (int32_t)index};
}
