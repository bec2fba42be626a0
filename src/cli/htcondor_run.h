/* `run --htcondor`: following jobs or a DAG on a real schedd, and tending them meanwhile. */
#pragma once

#include "cli/args.h"

/* The whole command. Gives its exit status. */
int htcondor_run_command(Args *args);
