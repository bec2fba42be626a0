#include "cli/args.h"
#include "cli/output.h"
#include "sys/path.h"
#include "wrapper/config_lines.h"

#include <sys/stat.h>
#include <unistd.h>

/* Under root, jobs run as other users, and one that cannot run its wrapper does not start. */
static void warn_if_private(Arena *arena, const char *program)
{
    for (const char *path = program; strcmp(path, "/") != 0; path = path_folder(arena, path)) {
        struct stat status;
        if (stat(path, &status) == 0 && !(status.st_mode & S_IXOTH))
            complain("warning: %s is closed to other users, so their jobs could not start", path);
    }
}

static int run(Args *args)
{
    if (args_next(args))
        args_refuse(args, "it takes no arguments");
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf lines = {0};
    Error err;
    const char *program = path_of_self(&arena, &err);
    if (!program || !config_lines_write(&lines, program, &err))
        return complain_of(&err, 1);
    if (geteuid() == 0)
        warn_if_private(&arena, program);
    out_write(&lines);
    return 0;
}

const Command wrapper_config_command = {
    .name = "wrapper-config",
    .summary = "Print the config that guards every job of a real HTCondor startd",
    .usage = "",
    .description =
        "Prints HTCondor config that makes this very file the USER_JOB_WRAPPER of a startd. Put "
        "the lines after the machine's own policy, and run condor_reconfig. They need no root, no "
        "cgroups and no change on the submit side. For a glide-in, use a copy of plimsoll-static, "
        "under any name.\n\n"
        "Each job is then stopped as soon as it passes the slot's Memory, or the amount above "
        "which the site's PREEMPT evicts. HTCondor holds it with code 21 and subcode 102, to which "
        "retry_request_memory reacts, and with the usage and the limit in the reason.\n\n"
        "The site's policy and its own USER_JOB_WRAPPER stay in force. Signals, the exit status "
        "and the standard streams pass through. A broken policy fails no job: the wrapper says so "
        "on the job's standard error, and applies the slot's Memory.",
    .examples = "plimsoll wrapper-config > /etc/condor/config.d/99-plimsoll.conf\n"
                "./plimsoll-static wrapper-config >> \"$CONDOR_CONFIG\"",
    .run = run,
};
