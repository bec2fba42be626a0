/* Jobs that are given as commands. A submit file has what they share, and never sees their text. */
#pragma once

#include "cli/run/plan.h"

typedef struct {
    Str identity; /* the line, or the item */
    Str line;     /* for the shell; empty for the one command */
} ShellJob;

typedef struct {
    VEC(ShellJob) jobs;
    Str submit_text;
    Str cluster_lines; /* for the cluster's ad */
    bool environment_has_macro;
} ShellJobs;

/* If a command cannot be run, `err->code` is ENOEXEC, or ESRCH if there is none of that name. */
bool shell_jobs_read(ShellJobs *jobs, const RunPlan *plan, Error *err);

/* Appends the stored lines of the job's own. */
void shell_job_store(Buf *out, const ShellJobs *jobs, const ShellJob *job, const Ad *cluster);

/* Appends a stored line for a text that is to reach the job as it is, even if it has a $$(...). */
void line_store_literal(Buf *out, const char *name, Str text);
