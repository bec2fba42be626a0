/* Ranges of job_key. */
#pragma once

#include "base/job_id.h"

typedef struct {
    int64_t first, last;
} KeyRange;

/* Of a job, a cluster (ANY_PROC), or all (cluster 0). */
KeyRange key_range(JobId only);
