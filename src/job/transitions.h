/* The changes of state that commands, rules and reports have in common, for this folder. */
#pragma once

#include "job/job.h"

void job_enter(const Site *site, Job *job, JobStatus status);
void job_complete(const Site *site, Job *job);

/* Takes the verdict's notices, and does its HOLD, RELEASE or REMOVE. False if it has none. */
bool job_obey(const Site *site, Job *job, const Verdict *verdict);

/* Notes that `rule` ended a run or held the job, and returns how often it now has. */
int64_t job_count_stop(Job *job, Str rule);

void job_log_removal(const Site *site, Job *job);
