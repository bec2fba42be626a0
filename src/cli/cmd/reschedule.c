#include "cli/output.h"
#include "cli/pool_client.h"
#include "cli/pool_flags.h"

static int run(Args *args)
{
    while (args_next(args))
        daemon_flags_take(args);

    Error err;
    AUTO_CLIENT Client *client = pool_connect(START_ALWAYS, &err);
    if (!client)
        return complain_of(&err, 1);
    say("Sent \"Reschedule\" command to local schedd");
    return 0;
}

const Command reschedule_command = {
    .name = "reschedule",
    .condor_name = "condor_reschedule",
    .summary = "Start the pool, so that waiting jobs run",
    .usage = "[OPTION...]",
    .description = "A pool that is running starts each job as soon as it can, and needs no "
                   "reminder. This is for the scripts that give HTCondor one.",
    .examples = "plimsoll reschedule",
    .flags = {daemon_flags, pool_flags},
    .run = run,
};
