/* How `run --failed` knows the jobs of a submit file again, after the file has been changed. */
#pragma once

#include "client/submission.h"

typedef struct {
    const SubmitFile *file;
    StrVec telling_names;            /* whose values tell one queue statement from another */
    const MacroAssignment *numbered; /* the first that names a file by its job's number, or NULL */
} FileJobs;

FileJobs file_jobs_read(const SubmitFile *file);

/* Appends the job's identity, for record.h. */
void file_job_identify(Buf *out, const FileJobs *jobs, const JobOffer *offer);
