#include "cli/job_action.h"
#include "cli/pool_flags.h"

static int run(Args *args)
{
    JobAction action = {.change.kind = CHANGE_CONTINUE,
                        .words = {"continue", "continued", "not running to be continued"}};
    while (args_next(args))
        job_action_take(&action, args);
    return job_action_run(&action, args);
}

const Command continue_command = {
    .name = "continue",
    .condor_name = "condor_continue",
    .summary = "Let suspended jobs go on",
    .usage = "[OPTION...] CLUSTER[.PROC]|USER...\n[OPTION...] -constraint EXPR|-all",
    .description = "Undoes 'plimsoll suspend'. Exits with 1 if no job was continued.",
    .examples = "plimsoll continue 12.3\nplimsoll continue -all",
    .flags = {job_action_flags, pool_flags},
    .run = run,
};
