/*
 * The program as the executable of a job that `submit --htcondor` sent. It is given the job's own
 * arguments, and finds the job's own program in the job's ad.
 */
#pragma once

/* `argv` ends in NULL. Returns the exit status, or dies as the job did. */
int shipped_guard_run(char **argv);
