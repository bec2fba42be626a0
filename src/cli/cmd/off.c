#include "cli/output.h"
#include "cli/pool_client.h"
#include "cli/pool_flags.h"

#include <errno.h>

enum { FLAG_FAST = 1, FLAG_GRACEFUL };

static const Flag flags[] = {
    {FLAG_FAST, "-f|ast", NULL, "kill running jobs at once"},
    {FLAG_GRACEFUL, "-g|raceful", NULL, "give them their vacate time, as by default"},
    {0},
};

static int run(Args *args)
{
    bool fast = false;
    while (args_next(args)) {
        if (args->id == FLAG_FAST || args->id == FLAG_GRACEFUL)
            fast = args->id == FLAG_FAST;
        else
            daemon_flags_take(args);
    }

    Error err;
    AUTO_CLIENT Client *client = pool_connect(START_AFTER_CRASH, &err);
    if (!client && err.code == ESRCH) {
        say("The pool is not running");
        return 0;
    }
    if (!client || !client_off(client, fast, &err))
        return complain_of(&err, 1);
    say("Sent \"Kill-All-Daemons%s\" command to local master", fast ? "-Fast" : "");
    return 0;
}

const Command off_command = {
    .name = "off",
    .condor_name = "condor_off",
    .summary = "Stop the pool",
    .usage = "[OPTION...]",
    .description = "Running jobs go back to idle, and this returns once the service has gone. The "
                   "queue is kept: the next command that changes it, or 'plimsoll status', starts "
                   "the pool again.",
    .examples = "plimsoll off\n"
                "plimsoll off -fast",
    .flags = {flags, daemon_flags, pool_flags},
    .run = run,
};
