/* `run` for all but a DAG: submitting the plan's jobs, and following them. */
#pragma once

#include "cli/run/plan.h"

enum { STATUS_FAILED = 1, STATUS_REFUSED = 2 };

/* Gives the exit status. */
int run_jobs(RunPlan *plan);
