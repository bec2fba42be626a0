#include "cli/job_action.h"
#include "cli/pool_flags.h"

enum { FLAG_FAST = 1 };

static const Flag flags[] = {
    {FLAG_FAST, "-f|ast", NULL, "kill at once, with no time to clean up"},
    {0},
};

static int run(Args *args)
{
    JobAction action = {.change.kind = CHANGE_VACATE,
                        .words = {"vacate", "vacated", "not running to be vacated"}};
    while (args_next(args)) {
        if (args->id == FLAG_FAST)
            action.change.fast = true;
        else
            job_action_take(&action, args);
    }
    if (action.change.fast)
        action.words =
            (ActionWords){"fast-vacate", "fast-vacated", "not running to be fast-vacated"};
    return job_action_run(&action, args);
}

const Command vacate_job_command = {
    .name = "vacate-job",
    .condor_name = "condor_vacate_job",
    .summary = "Stop running jobs and let them start again",
    .usage = "[OPTION...] CLUSTER[.PROC]|USER...\n[OPTION...] -constraint EXPR|-all",
    .description =
        "Each job is sent its kill_sig, is killed when its vacate time is over, and goes "
        "back to idle. Exits with 1 if no job was vacated.",
    .examples = "plimsoll vacate-job 12.3",
    .flags = {flags, job_action_flags, pool_flags},
    .run = run,
};
