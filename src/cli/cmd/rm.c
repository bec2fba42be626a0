#include "cli/job_action.h"
#include "cli/pool_flags.h"

enum { FLAG_REASON = 1, FLAG_FORCE };

static const Flag flags[] = {
    {FLAG_REASON, "-r|eason", "TEXT", "the RemoveReason"},
    {FLAG_FORCE, "-f|orcex", NULL, "kill at once, with no time to clean up"},
    {0},
};

static int run(Args *args)
{
    JobAction action = {.change.kind = CHANGE_REMOVE,
                        .words = {"remove", "marked for removal", "already marked for removal"}};
    while (args_next(args)) {
        if (args->id == FLAG_REASON)
            action.change.reason = str_from(args->value);
        else if (args->id == FLAG_FORCE)
            action.change.fast = true;
        else
            job_action_take(&action, args);
    }
    return job_action_run(&action, args);
}

const Command rm_command = {
    .name = "rm",
    .condor_name = "condor_rm",
    .summary = "Remove jobs from the queue",
    .usage = "[OPTION...] CLUSTER[.PROC]|USER...\n[OPTION...] -constraint EXPR|-all",
    .description = "A running job is sent its kill_sig, and killed when its vacate time is over. "
                   "Removing a DAG removes its nodes. Exits with 1 if no job was removed.",
    .examples = "plimsoll rm 12\n"
                "plimsoll rm -constraint 'JobStatus == 5'",
    .flags = {flags, job_action_flags, pool_flags},
    .run = run,
};
