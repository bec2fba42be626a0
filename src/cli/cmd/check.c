#include "dag/check.h"
#include "check/files.h"
#include "check/fix.h"
#include "cli/args.h"
#include "cli/output.h"

enum { FLAG_JSON = 1, FLAG_STRICT, FLAG_FIX, FLAG_QUIET, FLAG_ALLOW_COMMANDS, FLAG_COUNT };

/* A fix may uncover the next: a line that now parses can be analysed. */
enum { MAX_FIX_ROUNDS = 8 };

static const Flag flags[] = {
    {FLAG_JSON, "--json", NULL, "print the findings as a JSON list"},
    {FLAG_STRICT, "--strict", NULL, "exit 1 on a warning too"},
    {FLAG_FIX, "--fix", NULL, "make the changes that are certain, and show them"},
    {FLAG_QUIET, "--q|uiet", NULL, "leave out notes and the summary"},
    {FLAG_ALLOW_COMMANDS, "--allow-commands", NULL, "run the commands that the files include"},
    {0},
};

static bool survey_files(Arena *arena, const StrVec *paths, const bool *given, Survey *survey,
                         Error *err)
{
    for (int round = 0;; round++) {
        AUTO_BUF Buf diff = {0};
        size_t changed = 0;
        if (!check_files(arena, paths, (SurveyOptions){given[FLAG_ALLOW_COMMANDS], dag_check_file},
                         survey, err))
            return false;
        if (!given[FLAG_FIX] || round == MAX_FIX_ROUNDS)
            return true;
        bool fixed = findings_fix(&survey->findings, &diff, &changed, err);
        fputs(buf_cstr(&diff), given[FLAG_JSON] ? stderr : stdout);
        if (!fixed || changed == 0)
            return fixed;
    }
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_summary(const Survey *survey)
{
    size_t errors = findings_count(&survey->findings, SEVERITY_ERROR), certain = 0;
    size_t warnings = findings_count(&survey->findings, SEVERITY_WARNING) - errors;
    size_t notes = findings_count(&survey->findings, SEVERITY_NOTE) - warnings - errors;
    VEC_EACH(finding, &survey->findings)
        certain += finding->edit.certain && !finding->repeats;
    if (survey->file_count == 0 && survey->findings.count == 0) {
        say("There is nothing to check: name a config or submit file.");
        return;
    }
    say("%zu error%s, %zu warning%s, %zu note%s.", errors, plural(errors), warnings,
        plural(warnings), notes, plural(notes));
    if (certain)
        say("`plimsoll check --fix` can mend %zu.", certain);
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    bool given[FLAG_COUNT] = {0}, reads_stdin = false;
    StrVec paths = {0};
    while (args_next(args)) {
        given[args->id] = true;
        if (args->id == ARG_OPERAND) {
            VEC_PUSH_IN(&arena, &paths, str_from(args->value));
            reads_stdin |= strcmp(args->value, "-") == 0;
        }
    }
    if (reads_stdin && given[FLAG_FIX])
        args_refuse(args, "--fix cannot change standard input");

    Survey survey;
    Error err;
    if (!survey_files(&arena, &paths, given, &survey, &err))
        return complain_of(&err, 2);

    AUTO_BUF Buf out = {0};
    if (given[FLAG_JSON])
        findings_render_json(&out, &survey.findings);
    else
        findings_render(&out, &survey.findings,
                        given[FLAG_QUIET] ? SEVERITY_WARNING : SEVERITY_NOTE, wants_colour(stdout));
    out_write(&out);
    if (!given[FLAG_JSON] && !given[FLAG_QUIET])
        print_summary(&survey);
    return findings_count(&survey.findings,
                          given[FLAG_STRICT] ? SEVERITY_WARNING : SEVERITY_ERROR) > 0;
}

const Command check_command = {
    .name = "check",
    .summary = "Find mistakes in config files, submit files and DAGs",
    .usage = "[--json] [--strict] [--fix] [FILE...]",
    .description = "Reads config files together and in order, and each submit file under that "
                   "config. A folder "
                   "is read as a config.d is. With no FILE, it reads this machine's config: "
                   "plimsoll's, or else "
                   "HTCondor's. It needs no pool, and runs nothing.\n\n"
                   "An error is a rule that certainly cannot do its job, a warning is very likely "
                   "a mistake, and a "
                   "note is sound but worth knowing. It exits 1 on an error, and 2 if a file "
                   "cannot be read.\n\n"
                   "A comment `# plimsoll: ignore KIND` just above a statement silences that kind "
                   "of finding there.",
    .examples = "plimsoll check job.sub\n"
                "plimsoll check /etc/condor/config.d\n"
                "plimsoll check --fix policy.conf\n"
                "plimsoll check --json --strict policy.conf job.sub",
    .flags = {flags},
    .run = run,
};
