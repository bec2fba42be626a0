/* One run of a job under a starter, for the site's wrapper and for a guard that came with the job.
 */
#pragma once

#include "guard/supervisor.h"

typedef struct {
    const char *program; /* if NULL, argv[0] is looked up on the PATH */
    const char *const *argv;
    const GuardTerms *terms;
    bool is_login; /* of condor_ssh_to_job, whose figures are not the job's */
    void (*remark)(const char *text);
} RunPlan;

typedef struct {
    Supervisor *supervisor;
    int signal_fd;          /* brings the signals that were meant for the job */
    const Verdict *verdict; /* if it was stopped */
    int wait_status;
} GuardedRun;

/* Fails if there can be no guard here. */
bool guarded_run_open(GuardedRun *run, Error *err);

/* Follows the job to its end, and puts its peak into its ad. Fails if it cannot be started. */
bool guarded_run_follow(GuardedRun *run, const RunPlan *plan, Error *err);

/* Gives the job's exit status, or dies as the job did. */
int guarded_run_close(GuardedRun *run);

/* Becomes the job. It returns only if that fails. */
void run_without_guard(const RunPlan *plan, Error *err);

/* 126 or 127, as from a shell. */
int launch_failure_status(const Error *err);

/* Has the starter give this run up when we exit, so that the job goes back to the queue. */
bool starter_abandon_run(const char *reason);
