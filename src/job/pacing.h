/* What, other than a lack of room, keeps the jobs of a cluster from running together. */
#pragma once

#include "classad/ad.h"

/* By its max_materialize, which is also `run -j`; 1 if a calendar starts it. 0 for no limit. */
int64_t job_most_at_once(const Ad *job);
