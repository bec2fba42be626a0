#include "dag/check.h"
#include "base/words.h"
#include "check/files.h"
#include "check/fix.h"
#include "cli/args.h"
#include "cli/output.h"

enum {
    FLAG_JSON = 1,
    FLAG_SARIF,
    FLAG_STRICT,
    FLAG_FIX,
    FLAG_QUIET,
    FLAG_ALLOW_COMMANDS,
    FLAG_WHOLE,
    FLAG_EACH_ALONE,
    FLAG_HOST,
    FLAG_VERSION,
    FLAG_DECLARE,
    FLAG_IGNORE,
    FLAG_COUNT
};

static const Flag flags[] = {
    {FLAG_JSON, "--json", NULL, "print the findings as a JSON list"},
    {FLAG_SARIF, "--sarif", NULL, "print them as SARIF, for code scanning"},
    {FLAG_STRICT, "--strict", NULL, "exit 1 on a warning too"},
    {FLAG_FIX, "--fix", NULL, "make the changes that are certain, and show them"},
    {FLAG_QUIET, "--q|uiet", NULL, "leave out notes and the summary"},
    {FLAG_ALLOW_COMMANDS, "--allow-commands", NULL, "run the commands that the files include"},
    {FLAG_WHOLE, "--whole", NULL, "the config files are all that HTCondor will read"},
    {FLAG_EACH_ALONE, "--each", NULL, "check each file or folder by itself"},
    {FLAG_HOST, "--host", "PATH,...", "the config of one host of a pool; give it for each"},
    {FLAG_VERSION, "--htcondor-version", "X.Y", "check for this release of HTCondor"},
    {FLAG_DECLARE, "--declare", "NAME,...",
     "take these macros, attributes or commands to be set elsewhere"},
    {FLAG_IGNORE, "--ignore", "KIND,...", "leave out these kinds of finding"},
    {0},
};

/* Gives whether standard input is among the files. */
static bool read_request(Args *args, Arena *arena, CheckRequest *request, bool *given)
{
    bool reads_stdin = false;
    while (args_next(args)) {
        Str value = str_from(args->value);
        given[args->id] = true;
        if (args->id == ARG_OPERAND) {
            VEC_PUSH_IN(arena, &request->paths, value);
            reads_stdin |= str_is(value, "-") || str_starts_with(value, STR("/dev/"));
        } else if (args->id == FLAG_HOST) {
            VEC_PUSH_IN(arena, &request->hosts, (StrVec){0});
            words_split_plain(arena, value, ",", &VEC_LAST(&request->hosts));
            if (VEC_LAST(&request->hosts).count == 0)
                args_refuse(args, "--host needs a file or a folder");
        } else if (args->id == FLAG_DECLARE || args->id == FLAG_IGNORE) {
            Preferences *preferences = &request->preferences;
            words_split_plain(arena, value, CONFIG_LIST_SEPARATORS,
                              args->id == FLAG_IGNORE ? &preferences->ignored
                                                      : &preferences->declared);
        } else if (args->id == FLAG_VERSION) {
            request->preferences.version = args->value;
        }
    }
    request->allow_commands = given[FLAG_ALLOW_COMMANDS];
    request->is_whole = given[FLAG_WHOLE];
    request->each_alone = given[FLAG_EACH_ALONE];
    if (reads_stdin && given[FLAG_FIX])
        args_refuse(args, "--fix cannot change standard input");
    if (given[FLAG_JSON] && given[FLAG_SARIF])
        args_refuse(args, "give one of --json and --sarif");
    if (given[FLAG_EACH_ALONE] && given[FLAG_HOST])
        args_refuse(args, "give one of --each and --host");
    return reads_stdin;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_summary(const CheckResult *result)
{
    size_t errors = findings_count(&result->findings, SEVERITY_ERROR);
    size_t warnings = findings_count(&result->findings, SEVERITY_WARNING) - errors;
    size_t notes = findings_count(&result->findings, SEVERITY_NOTE) - warnings - errors;
    if (result->file_count == 0 && result->findings.count == 0)
        say("There is nothing to check: name a config or submit file.");
    else
        say("%zu error%s, %zu warning%s, %zu note%s.", errors, plural(errors), warnings,
            plural(warnings), notes, plural(notes));
}

static void mention_fixes(Arena *arena, const CheckRequest *request, const CheckResult *result)
{
    FixPlan plan = fix_plan(arena, request, result);
    size_t before = findings_count(&result->findings, SEVERITY_ERROR);
    size_t after = findings_count(&plan.result.findings, SEVERITY_ERROR);
    if (after < before)
        say("`plimsoll check --fix` can mend %zu.", before - after);
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    bool given[FLAG_COUNT] = {0};
    CheckRequest request = {.check_dag = dag_check_file};
    bool reads_stdin = read_request(args, &arena, &request, given);
    bool is_for_programs = given[FLAG_JSON] || given[FLAG_SARIF];

    CheckResult result;
    Error err;
    if (!check_files(&arena, &request, &result, &err))
        return complain_of(&err, 2);
    if (given[FLAG_FIX]) {
        FixPlan plan = fix_plan(&arena, &request, &result);
        if (!fix_write(&plan, &err))
            return complain_of(&err, 2);
        fputs(plan.diff.ptr, is_for_programs ? stderr : stdout);
        result = plan.result;
    }

    AUTO_BUF Buf out = {0};
    if (given[FLAG_JSON])
        findings_render_json(&out, &result.findings);
    else if (given[FLAG_SARIF])
        findings_render_sarif(&out, &result.findings);
    else
        findings_render(&out, &result.findings,
                        given[FLAG_QUIET] ? SEVERITY_WARNING : SEVERITY_NOTE, wants_colour(stdout));
    out_write(&out);
    if (!is_for_programs && !given[FLAG_QUIET]) {
        print_summary(&result);
        if (!given[FLAG_FIX] && !reads_stdin && !request.allow_commands)
            mention_fixes(&arena, &request, &result);
    }
    return findings_count(&result.findings,
                          given[FLAG_STRICT] ? SEVERITY_WARNING : SEVERITY_ERROR) > 0;
}

const Command check_command = {
    .name = "check",
    .summary = "Find mistakes in config files, submit files and DAGs",
    .usage = "[OPTION...] [FILE...]",
    .description =
        "Reads config files together and in order, and each submit file under that config. A "
        "folder is read as a config.d is. With no FILE, it reads this machine's config: "
        "plimsoll's, or else HTCondor's. It needs no pool, and runs nothing.\n\n"
        "An error is a rule that certainly cannot do its job, a warning is very likely a mistake, "
        "and a note is sound but worth knowing. It exits 1 on an error, and 2 if a file cannot be "
        "read.\n\n"
        "A comment `# plimsoll: ignore KIND` just above a statement silences that kind of finding "
        "there. Unless the config is read from its main file, or --whole is given, a name that "
        "the files do not set is taken to be set elsewhere. A file .plimsoll-check at the top of "
        "a repository may hold `declare =`, `ignore =` and `htcondor_version =` lines.",
    .examples = "plimsoll check job.sub\n"
                "plimsoll check /etc/condor/config.d\n"
                "plimsoll check --fix policy.conf\n"
                "plimsoll check --host submit/config.d --host execute/config.d\n"
                "plimsoll check --json --strict policy.conf job.sub",
    .flags = {flags},
    .run = run,
};
