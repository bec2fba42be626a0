/* skip_if_dataflow: a job need not run if its outputs are newer than all that it reads. */
#pragma once

#include "engine/run/run.h"

/* It looks at the user's files, and so may block. In doubt, the job is to run. */
bool dataflow_is_up_to_date(const Run *run);
