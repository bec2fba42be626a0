#include "cli/job_action.h"
#include "cli/pool_flags.h"

enum { FLAG_REASON = 1, FLAG_SUBCODE };

static const Flag flags[] = {
    {FLAG_REASON, "-r|eason", "TEXT", "the HoldReason"},
    {FLAG_SUBCODE, "-s|ubcode", "N", "the HoldReasonSubCode"},
    {0},
};

static int read_subcode(const Args *args)
{
    int64_t subcode;
    if (!str_to_int(str_from(args->value), &subcode) || subcode != (int32_t)subcode)
        args_refuse(args, "-subcode needs a whole number, not '%s'", args->value);
    return (int)subcode;
}

static int run(Args *args)
{
    JobAction action = {.change.kind = CHANGE_HOLD, .words = {"hold", "held", "already held"}};
    while (args_next(args)) {
        if (args->id == FLAG_REASON)
            action.change.reason = str_from(args->value);
        else if (args->id == FLAG_SUBCODE)
            action.change.subcode = read_subcode(args);
        else
            job_action_take(&action, args);
    }
    return job_action_run(&action, args);
}

const Command hold_command = {
    .name = "hold",
    .condor_name = "condor_hold",
    .summary = "Stop jobs and keep them in the queue",
    .usage = "[OPTION...] CLUSTER[.PROC]|USER...\n[OPTION...] -constraint EXPR|-all",
    .description =
        "A held job waits for 'plimsoll release'; no periodic rule releases it. One that "
        "was running starts again from the beginning. Exits with 1 if no job was held.",
    .examples = "plimsoll hold 12.3\n"
                "plimsoll hold -constraint 'JobStatus == 1' -reason 'bad input'",
    .flags = {flags, job_action_flags, pool_flags},
    .run = run,
};
