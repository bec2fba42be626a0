#include "cli/dispatch.h"

#include "base/suggest.h"
#include "cli/args.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/wrapping.h"
#include "wrapper/site.h"

enum { USAGE_STATUS = 2 };

static const Command *find_by_condor_name(const char *name)
{
    for (const Command *const *command = all_commands; *command; command++) {
        if ((*command)->condor_name && strcmp((*command)->condor_name, name) == 0)
            return *command;
    }
    return NULL;
}

const Command *command_find(const char *name)
{
    Suggestion nearest = {.typed = str_from(name)};
    for (const Command *const *command = all_commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        if ((*command)->summary)
            suggestion_offer(&nearest, (*command)->name);
    }
    const Command *command = find_by_condor_name(name);
    if (!command && nearest.best)
        complain("there is no command '%s'; did you mean '%s'?", name, nearest.best);
    else if (!command)
        complain("there is no command '%s'; 'plimsoll help' lists them", name);
    return command;
}

static int run(const Command *command, char **words)
{
    Args args = {.command = command, .rest = words};
    return out_finish(command->run(&args));
}

static bool is_option(const char *word, const char *name)
{
    return word[0] == '-' && strcmp(word + strspn(word, "-"), name) == 0;
}

int dispatch(int argc, char **argv)
{
    const Command *command = argc > 0 ? find_by_condor_name(basename(argv[0])) : NULL;
    if (command)
        return run(command, argv + 1);
    if (argc > 1 && site_runs_as_wrapper(argv[1]))
        return wrapping_run(argv + 1);

    if (argc < 2 || is_option(argv[1], "help") || is_option(argv[1], "h")) {
        help_print_overview();
        return out_finish(argc < 2 ? USAGE_STATUS : 0);
    }
    if (is_option(argv[1], "version")) {
        say("plimsoll %s", PLIMSOLL_VERSION);
        return out_finish(0);
    }
    command = command_find(argv[1]);
    return command ? run(command, argv + 2) : USAGE_STATUS;
}
