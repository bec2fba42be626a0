/* The events that a job leaves in its log. Figures come from the job's ad. */
#pragma once

#include "job/job.h"

/* Adds an event that has only its kind, job, time and text; it stays put until the next one. */
Event *job_log(const Site *site, Job *job, EventKind kind, Str text);

void job_log_submit(const Site *site, Job *job);
void job_log_execute(const Site *site, Job *job);
void job_log_usage(const Site *site, Job *job);

/* EVICTED or TERMINATED, with the resource table. */
Event *job_log_run_end(const Site *site, Job *job, EventKind kind, Str text);

/* The log that a job's events go to, or NULL; and the one that its DAG follows. */
const char *job_log_path(const Ad *job, EventLogFormat *format);
const char *job_dag_log_path(const Ad *job);
