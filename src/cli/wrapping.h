/* The program as HTCondor's USER_JOB_WRAPPER, which is given the job's command line and no more. */
#pragma once

#include "policy/verdict.h"

/* `job_argv` ends in NULL. Returns the exit status, or dies as the job did. */
int wrapping_run(char **job_argv);

/* What it prints on a job's standard error. */
void wrapping_tell_of_stop(const char *what, const Verdict *verdict);
void wrapping_print_remark(const char *text);
