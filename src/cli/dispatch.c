#include "cli/dispatch.h"

#include "base/suggest.h"
#include "cli/args.h"
#include "cli/groups.h"
#include "cli/help.h"
#include "cli/htcondor_submit.h"
#include "cli/output.h"
#include "cli/shipped_guard.h"
#include "cli/wrapping.h"
#include "client/warning.h"
#include "policy/guard_report.h"
#include "schedd/staging.h"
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

/* What people type who know another batch system, or who guess. */
static const struct {
    const char *typed;
    const char *meant;
} synonyms[] = {
    {"queue", "q"},        {"list", "q"},
    {"ls", "q"},           {"jobs", "q"},
    {"squeue", "q"},       {"qstat", "q"},
    {"sbatch", "submit"},  {"qsub", "submit"},
    {"remove", "rm"},      {"cancel", "rm"},
    {"kill", "rm"},        {"scancel", "rm"},
    {"qdel", "rm"},        {"edit", "qedit"},
    {"pause", "suspend"},  {"resume", "continue"},
    {"log", "tail"},       {"logs", "tail"},
    {"follow", "tail"},    {"vacate", "vacate-job"},
    {"dag", "submit-dag"}, {"config", "config-val"},
    {"lint", "check"},     {"explain", "why"},
    {"analyze", "why"},    {"start", "serve"},
    {"stop", "off"},       {"v", "--version"},
};

static const char *command_meant(Str typed)
{
    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        if (str_is(typed, synonyms[i].typed))
            return synonyms[i].meant;
    }
    Suggestion nearest = {.typed = typed};
    LISTED_EACH(listed)
        suggestion_offer(&nearest, listed.command->name);
    /* One letter is a slip away from any other. */
    return typed.len > 1 || nearest.distance == 0 ? nearest.best : NULL;
}

static void complain_of_unknown(const char *name)
{
    if (complain_of_lookalike(name))
        return;
    const char *meant = command_meant(str_from(name + strspn(name, "-")));
    if (meant)
        complain("there is no command '%s'; did you mean '%s'?", name, meant);
    else if (str_ends_with(str_from(name), STR(".sub")) ||
             str_ends_with(str_from(name), STR(".dag")))
        complain("there is no command '%s'; did you mean 'run %s'?", name, name);
    else
        complain("there is no command '%s'; 'plimsoll help' lists them", name);
}

const Command *command_find(const char *name)
{
    for (const Command *const *command = all_commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
    }
    const Command *command = find_by_condor_name(name);
    if (!command)
        complain_of_unknown(name);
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

static void show_warning(const Error *warning)
{
    complain_of(warning, 0);
}

int dispatch(int argc, char **argv)
{
    warnings_go_to(show_warning);
    if (argc > 0 && strcmp(basename(argv[0]), SHIPPED_GUARD_NAME) == 0)
        return shipped_guard_run(argv);
    if (argc > 0 && strcmp(basename(argv[0]), NODE_SUBMITTER_NAME) == 0)
        return htcondor_submit_node(argv + 1);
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
        help_print_version();
        return out_finish(0);
    }
    command = command_find(argv[1]);
    return command ? run(command, argv + 2) : USAGE_STATUS;
}
