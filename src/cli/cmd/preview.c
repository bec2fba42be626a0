#include "explain/preview.h"
#include "check/check.h"
#include "cli/explaining.h"
#include "cli/output.h"
#include "client/job_source.h"
#include "listing/selection.h"

enum { FLAG_AGAINST = FLAG_OWN, FLAG_SWEEP, FLAG_ALL, FLAG_JSON };
enum { MOST_SWEEP_VALUES = 100 };

static const Flag flags[] = {
    {FLAG_AGAINST, "--against", "OLD",
     "show only the jobs that fare differently under this policy"},
    {FLAG_SWEEP, "--sweep", "MACRO=A,B,C", "count the jobs caught with each value of a macro"},
    {FLAG_ALL, "--all", NULL, "list every job, not a few of each owner"},
    {FLAG_JSON, "--json", NULL, "print every action as JSON"},
    {0},
};

typedef struct {
    Explaining shared;
    const char *policy, *against;
    Sweep sweep;
    bool all, json;
} Options;

static Sweep read_sweep(const Args *args, Arena *arena)
{
    Str macro, list;
    Sweep sweep = {0};
    str_cut(str_from(args->value), '=', &macro, &list);
    sweep.macro = arena_cstr(arena, str_trim(macro));
    for (Str value; str_next_token(&list, ",", &value);)
        if (str_trim(value).len)
            VEC_PUSH_IN(arena, &sweep.values, arena_str(arena, str_trim(value)));
    if (!*sweep.macro || !sweep.values.count || sweep.values.count > MOST_SWEEP_VALUES)
        args_refuse(args, "--sweep takes a macro and 1 to %d values, as in MARGIN=1.1,1.5,2",
                    MOST_SWEEP_VALUES);
    return sweep;
}

static bool is_standard_input(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static Options read_options(Args *args, Arena *arena)
{
    Options options = {0};
    while (args_next(args)) {
        if (explaining_take(&options.shared, args))
            continue;
        if (args->id == FLAG_AGAINST)
            options.against = args->value;
        else if (args->id == FLAG_SWEEP && options.sweep.macro)
            args_refuse(args, "only one macro can be swept at a time");
        else if (args->id == FLAG_SWEEP)
            options.sweep = read_sweep(args, arena);
        else if (args->id == FLAG_ALL)
            options.all = true;
        else if (args->id == FLAG_JSON)
            options.json = true;
        else if (options.policy)
            args_refuse(args,
                        "give one policy, a file or a folder; a file of jobs goes after --jobs");
        else
            options.policy = args->value;
    }
    if (!options.policy)
        args_refuse(args, "name the config file that has the policy");
    if (is_standard_input(options.policy) + is_standard_input(options.against) +
            is_standard_input(options.shared.jobs) >
        1)
        args_refuse(args, "only one file can be standard input");
    return options;
}

static bool load_policy(SitePolicy *policy, const Options *options, const char *path,
                        const Ad *machine, Arena *arena, Error *err)
{
    const Config *config = explaining_config(&options->shared, path, arena, err);
    return config && site_policy_load(policy, arena, config, machine, err);
}

/* Macros are expanded as the rules are loaded, so each value is one more assignment at the end. */
static bool prepare_sweep(Sweep *sweep, const SitePolicy *base, const SitePolicy *old, Arena *arena,
                          Error *err)
{
    MacroSet *macros = config_macros(base->config);
    sweep->previews = ARENA_ARRAY(arena, Preview, sweep->values.count);
    for (size_t i = 0; i < sweep->values.count; i++) {
        Str value = sweep->values.items[i];
        SitePolicy policy;
        macro_assign(macros, str_from(sweep->macro), value, "--sweep");
        if (!site_policy_load(&policy, arena, base->config, base->machine->parent, err))
            return fail_context(err, NO_ORIGIN, "with %s = %s", sweep->macro, value.ptr);
        if (!VEC_LAST(&macros->assignments)->used)
            return fail(err, "no rule of the policy uses $(%s), so there is nothing to sweep",
                        sweep->macro);
        sweep->previews[i] = preview_new(arena, &policy, old);
    }
    return true;
}

static bool judge_jobs(const Options *options, Preview *preview, Error *err)
{
    AUTO_JOB_SOURCE JobSource *source =
        job_source_open((JobQuery){.file = options->shared.jobs, .part = FROM_QUEUE}, err);
    Ad *job;
    while (source && job_source_next(source, &job, err)) {
        if (!job)
            return true;
        JobId id = job_id_of(job);
        if (id.cluster < 0)
            return fail(err,
                        "ad %zu has no ClusterId: --jobs needs job ads, as from condor_q -long",
                        preview->jobs + 1);
        id.proc = MAX(id.proc, 0);
        preview_add(preview, id, job, options->shared.now);
        for (size_t i = 0; i < options->sweep.values.count; i++)
            preview_add(&options->sweep.previews[i], id, job, options->shared.now);
    }
    return false;
}

static bool make_preview(Options *options, Preview *preview, Arena *arena, Error *err)
{
    const Ad *machine = options->shared.jobs ? NULL : explaining_pool_slot(false, arena, err);
    SitePolicy policy, old;
    if (!load_policy(&policy, options, options->policy, machine, arena, err) ||
        (options->against && !load_policy(&old, options, options->against, machine, arena, err)))
        return false;
    *preview = preview_new(arena, &policy, options->against ? &old : NULL);
    return prepare_sweep(&options->sweep, &policy, options->against ? &old : NULL, arena, err) &&
           judge_jobs(options, preview, err);
}

/* A rule that acts on no job may be sound, or may be one that never can. */
static void mention_findings(Page *page, const Preview *preview, const char *path, Arena *arena)
{
    Findings findings = check_config(arena, preview->policy.config);
    size_t count = findings_count(&findings, SEVERITY_WARNING);
    if (count)
        page_line(page, TONE_WARNING, "`plimsoll check %s` finds %s in this policy.", path,
                  counted(count, "likely mistake").text);
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    Options options = read_options(args, &arena);
    Preview preview;
    Error err;
    if (!make_preview(&options, &preview, &arena, &err))
        return complain_of(&err, 2);

    Page page = explaining_page();
    if (options.json)
        preview_json(&page.text, &preview, &options.sweep);
    else if (options.sweep.macro)
        sweep_print(&page, &preview, &options.sweep);
    else
        preview_print(&page, &preview, options.all);
    if (!options.json && !options.sweep.macro)
        mention_findings(&page, &preview, options.policy, &arena);
    explaining_show(&page);
    return 0;
}

const Command preview_command = {
    .name = "preview",
    .summary = "Show what a policy would do to some jobs, without doing it",
    .usage = "POLICY [OPTION...]",
    .description =
        "POLICY is a config file, or a folder of them. For each of its rules, preview shows the "
        "jobs that it would hold, remove, release, evict or suspend, by owner and with the values "
        "that decided it; and the jobs on which the rule could not be evaluated, and why. A job "
        "falls to the first rule that acts on it, as in the pool.\n\n"
        "The jobs are those in the pool's queue, or in a file from condor_q or condor_history "
        "with -long, -json or -xml. A running job is judged by its unrounded (_RAW) figures, on a "
        "slot of the size that it was given. A finished job is judged as at the last moment of "
        "its run, so last month's history can test tomorrow's rule.\n\n"
        "The jobs' own rules are left out, and so is the memory limit unless POLICY sets "
        "CGROUP_MEMORY_LIMIT_POLICY. The exit status is 0 whatever the policy would do, and 2 if "
        "something could not be read.",
    .examples = "plimsoll preview new.conf\n"
                "condor_q -all -long | plimsoll preview new.conf --jobs -\n"
                "plimsoll history -long | plimsoll preview new.conf --against old.conf --jobs -\n"
                "plimsoll preview new.conf --jobs history --sweep MARGIN=1.1,1.25,1.5,2",
    .flags = {explaining_flags, flags},
    .run = run,
};
