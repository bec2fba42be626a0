#include "advise/text.h"
#include "base/counts.h"
#include "cli/output.h"
#include "cli/survey_input.h"
#include "sys/file.h"

enum { FLAG_BY = 1, FLAG_SUMMARY, FLAG_JOBS, FLAG_JSON, FLAG_REPLAY, FLAG_LAG, FLAG_NO_INPUT };

static const Flag flags[] = {
    {FLAG_BY, "--by", "EXPR", "group jobs by this, such as Owner or JobBatchName"},
    {FLAG_SUMMARY, "--summary", NULL, "print only the ranking of the groups"},
    {FLAG_JOBS, "--jobs", NULL, "also list each job's peak, request and run time"},
    {FLAG_JSON, "--json", NULL, "print one JSON object"},
    {FLAG_REPLAY, "--replay", NULL, "print each row's ladder, in MB, from the rows before it"},
    {FLAG_LAG, "--lag", "N", "in a replay, a group's last N rows are still running"},
    {FLAG_NO_INPUT, "--no-input", NULL, "in a replay, ignore input sizes"},
    {0},
};

typedef struct {
    SurveyInput input;
    const Expr *by;
    const char *by_text;
    bool summary, with_jobs, json, replay;
    ReplayOptions replay_options;
} Options;

static void read_arguments(Options *options, Args *args)
{
    while (args_next(args)) {
        switch (args->id) {
        case FLAG_BY:
            options->by = survey_input_expression(&options->input, args);
            options->by_text = args->value;
            break;
        case FLAG_SUMMARY:
            options->summary = true;
            break;
        case FLAG_JOBS:
            options->with_jobs = true;
            break;
        case FLAG_JSON:
            options->json = true;
            break;
        case FLAG_REPLAY:
            options->replay = true;
            break;
        case FLAG_LAG:
            options->replay_options.lag = (size_t)args_int(args);
            break;
        case FLAG_NO_INPUT:
            options->replay_options.without_input = true;
            break;
        default:
            survey_input_take(&options->input, args);
        }
    }
    if (!options->replay && (options->replay_options.lag || options->replay_options.without_input))
        args_refuse(args, "--lag and --no-input go with --replay");
    if (options->replay && options->input.files.count != 1)
        args_refuse(args, "--replay takes one trace");
    if (options->replay && (options->by || options->input.constraint || options->summary ||
                            options->with_jobs || options->json))
        args_refuse(args, "--replay goes only with --quantum, --lag and --no-input");
}

/* The plan has a line for each row, so no row may be skipped. */
static int replay(Options *options)
{
    Error err;
    Str text;
    Trace trace;
    Arena *arena = &options->input.arena;
    const char *path = options->input.files.items[0];
    if (!file_read(arena, path, TRACE_MAX_BYTES, &text, &err) ||
        !trace_parse(&trace, text, path, arena, &err))
        return complain_of(&err, 2);
    AUTO_BUF Buf plan = {0};
    options->replay_options.quantum_mib = options->input.quantum_mib;
    if (!trace.bad_rows)
        trace_replay(&plan, &trace, options->replay_options);
    out_write(&plan);
    VEC_FREE(&trace.rows);
    return trace.bad_rows ? complain_of(&trace.first_fault, 2) : 0;
}

static void print_text(const Survey *survey, const Options *options)
{
    AUTO_BUF Buf out = {0};
    size_t unshown = 0, too_brief = 0;
    bool apart = survey->groups.count && (survey->advised > 1 || options->summary || options->by);
    if (apart)
        advice_write_ranking(&out, survey, options->by ? options->by_text : "GROUP");
    VEC_EACH(group, &survey->groups) {
        if (!group->costs.jobs && !options->with_jobs) {
            unshown += group->count_of[USE_UNMEASURED];
            too_brief += group->sampled_at_start;
        } else if (!options->summary) {
            buf_add_cstr(&out, apart ? "\n" : "");
            advice_write_group(&out, group, options->with_jobs);
            apart = true;
        }
        out_write(&out);
    }
    if (!survey->jobs.count)
        buf_printf(&out, "There are no jobs to learn from.%s\n",
                   options->input.files.count || options->input.constraint
                       ? ""
                       : " Run a few, or name a log or a history.");
    else if (unshown)
        buf_printf(&out, "%sNo advice for %s whose memory was never measured.\n", apart ? "\n" : "",
                   counted(unshown, "job").text);
    if (too_brief)
        buf_printf(&out,
                   "HTCondor sampled %s only at the start, which shows no peak. `plimsoll "
                   "submit --htcondor` measures jobs however short.\n",
                   counted(too_brief, "job").text);
    out_write(&out);
}

static void take_job(void *survey, const Ad *job)
{
    survey_add(survey, job);
}

static int advise(const Options *options)
{
    Error err;
    SurveyOptions grouping = survey_input_options(&options->input);
    grouping.by = options->by;
    Survey *survey = survey_new(grouping);
    bool ok = survey_input_read(&options->input, (JobSink){take_job, survey}, &err);
    if (ok) {
        survey_finish(survey);
        survey_input_tell_repeats(survey);
        if (options->by && survey->groups.count == 1 &&
            str_is(survey->groups.items[0].name, "undefined"))
            complain("%s is undefined for every job, so they all fall in one group",
                     options->by_text);
        if (options->json)
            advice_write_json(survey, options->with_jobs, out_write);
        else
            print_text(survey, options);
    }
    survey_free(survey);
    return ok ? 0 : complain_of(&err, 2);
}

static int run(Args *args)
{
    Options options = {0};
    read_arguments(&options, args);
    int status = options.replay ? replay(&options) : advise(&options);
    arena_free(&options.input.arena);
    return status;
}

const Command advise_command = {
    .name = "advise",
    .summary = "Say how much memory to request, from jobs that have run",
    .usage = "[OPTION...] [FILE...]\n"
             "--replay [--quantum SIZE] [--lag N] [--no-input] TRACE.csv",
    .description =
        "Reads job event logs, history files, the output of condor_q -long or -json, or CSV "
        "traces; with no FILE, the pool. A FILE of - is standard input. Jobs are grouped by owner "
        "and program, or by log. For each group it draws the peaks against the request, and gives "
        "the request_memory and retry_request_memory lines with the least expected waste.\n\n"
        "Waste is memory that was reserved and not used, times the run time, plus the whole of "
        "each run that was stopped for memory.\n\n"
        "--replay sizes each row of a trace as request_memory = auto would, and prints a line of "
        "requests for it. There the default quantum is 1MB.",
    .examples = "plimsoll advise test.log\n"
                "condor_history -long | plimsoll advise --by Owner --summary -\n"
                "plimsoll advise --json --constraint 'ClusterId == 12'",
    .flags = {flags, survey_input_flags},
    .run = run,
};
