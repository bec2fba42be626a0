#include "cli/pool_flags.h"

static int run(Args *args)
{
    if (args_next(args))
        args_refuse(args, "unexpected argument '%s'", args->word);
    print_condor_version();
    return 0;
}

const Command version_command = {
    .name = "version",
    .condor_name = "condor_version",
    .summary = "Print the version as HTCondor's tools do",
    .usage = "",
    .description =
        "For workflow managers that ask which HTCondor they are talking to. It names the "
        "release whose languages and output plimsoll follows, then plimsoll's own.",
    .examples = "plimsoll version",
    .run = run,
};
