/* The program as HTCondor's USER_JOB_WRAPPER, which is given the job's command line and no more. */
#pragma once

/* `job_argv` ends in NULL. Returns the exit status, or dies as the job did. */
int wrapping_run(char **job_argv);
