#include "cli/help.h"
#include "cli/args.h"
#include "cli/dispatch.h"

static int run(Args *args)
{
    if (!args_next(args)) {
        help_print_overview();
        return 0;
    }
    const Command *command = command_find(args->value);
    if (!command)
        return 2;
    help_print(command);
    return 0;
}

const Command help_command = {
    .name = "help",
    .summary = "List the commands, or describe one",
    .usage = "[COMMAND]",
    .examples = "plimsoll help\nplimsoll help run",
    .run = run,
};
