/* The cells of the table in life.c, and what they have in common, for this folder. */
#pragma once

#include "job/job.h"

typedef void Transition(const Site *site, Job *job, const JobEvent *event);

/* transitions.c */
Transition on_hold, on_release, on_remove, on_remove_completed, on_vacate;

/* reports.c */
Transition on_order, on_start, on_usage, on_suspension, on_notice, on_end, on_end_held,
    on_end_removed, on_end_stopped, on_suspend, on_continue;

/* memory.c */
Transition on_grow, on_borrow;

void job_enter(const Site *site, Job *job, JobStatus status);
void job_complete(const Site *site, Job *job);

/* Takes the verdict's notices, and does its HOLD, RELEASE or REMOVE. False if it has none. */
bool job_obey(const Site *site, Job *job, const Verdict *verdict);

/* Notes that `rule` ended a run or held the job, and returns how often it now has. */
int64_t job_count_stop(Job *job, Str rule);

void job_log_removal(const Site *site, Job *job);
