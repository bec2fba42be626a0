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
    bool accepted = client_reconfig(client, &err);
    pool_print_notes(client);
    pool_compare_config(client);
    if (!accepted)
        return complain_of(&err, 1);
    say("Sent \"Reconfig\" command to local master");
    return 0;
}

const Command reconfig_command = {
    .name = "reconfig",
    .condor_name = "condor_reconfig",
    .summary = "Make the pool read its config again",
    .usage = "[OPTION...]",
    .description =
        "When this returns, the new config is in force, for running jobs too. One with an "
        "error in its policy is refused: the findings are printed, the exit status is 1, "
        "and the old config stays in force.",
    .examples = "plimsoll reconfig",
    .flags = {daemon_flags, pool_flags},
    .run = run,
};
