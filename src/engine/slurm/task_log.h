/* What Slurm wrote in the tasks' log as it ended one. It says more than squeue, and lasts longer.
 */
#pragma once

#include "base/str.h"

/* The state that squeue has, or should have, for that job; or the empty string. */
Str task_log_state(Str log, int64_t job_id);

/* The same from the end of the pool's own log. */
Str task_log_read_state(const char *home, int64_t job_id);
