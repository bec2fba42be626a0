/* Counts of jobs by state, as below a listing of condor_q. A zeroed JobTotals is empty. */
#pragma once

#include "base/job_id.h"
#include "classad/ad.h"

typedef struct {
    int64_t jobs[JOB_STATUS_COUNT];
    int64_t managers[JOB_STATUS_COUNT]; /* the scheduler universe, which totals leave out */
} JobTotals;

/* Whether it is of the scheduler universe, as the manager of a DAG is. */
bool job_is_manager(const Ad *job);

/* Its JobStatus, or 0. One that is transferring output counts as running. */
JobStatus job_state_of(const Ad *job);

void job_totals_add(JobTotals *totals, const Ad *job);

/* Appends the line "Total for WHOM: 4 jobs; 0 completed, ...". */
void job_totals_write(Buf *out, const JobTotals *totals, const char *whom);

/* What `condor_q -totals -long` shows. */
Ad *job_totals_ad(Arena *arena, const JobTotals *totals);
