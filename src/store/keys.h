/* Jobs are keyed by one integer, so that a cluster is a range. */
#pragma once

#include "base/job_id.h"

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
