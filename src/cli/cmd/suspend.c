#include "cli/job_action.h"
#include "cli/pool_flags.h"

static int run(Args *args)
{
    JobAction action = {.change.kind = CHANGE_SUSPEND,
                        .words = {"suspend", "suspended", "not running to be suspended"}};
    while (args_next(args))
        job_action_take(&action, args);
    return job_action_run(&action, args);
}

const Command suspend_command = {
    .name = "suspend",
    .condor_name = "condor_suspend",
    .summary = "Pause running jobs where they are",
    .usage = "[OPTION...] CLUSTER[.PROC]|USER...\n[OPTION...] -constraint EXPR|-all",
    .description =
        "Each of the job's processes is sent SIGSTOP. It keeps its slot and its memory, and its "
        "time limits run on, until 'plimsoll continue'. Exits with 1 if no job was suspended.",
    .examples = "plimsoll suspend 12.3\nplimsoll suspend -all",
    .flags = {job_action_flags, pool_flags},
    .run = run,
};
