#include "cli/run/plan.h"

#include "pool/queue/admission.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    FLAG_COMMANDS = 1,
    FLAG_EACH_ITEM,
    FLAG_FAILED,
    FLAG_MEMORY,
    FLAG_CPUS,
    FLAG_GPUS,
    FLAG_TIME,
    FLAG_RETRIES,
    FLAG_AT_ONCE,
    FLAG_APPEND,
    FLAG_INPUT,
    FLAG_DETACH,
    FLAG_AFTER,
    FLAG_NUL,
    FLAG_DRY_RUN,
    FLAG_PACK
};

const Flag run_flags[] = {
    {FLAG_COMMANDS, "--commands", "FILE", "run each line with /bin/sh; - is standard input"},
    {FLAG_EACH_ITEM, "--each", "COMMAND", "run it for each ITEM, or each line of standard input"},
    {FLAG_NUL, "-0", NULL, "items and commands end in NUL, as from find -print0"},
    {FLAG_DRY_RUN, "--dry-run", NULL,
     "print the commands of --each or --commands, and run nothing"},
    {FLAG_FAILED, "--failed", NULL, "only what did not succeed last time"},
    {FLAG_MEMORY, "--memory", "SIZE",
     "each job's limit: 512MB, 4GB (default for commands: it grows as needed)"},
    {FLAG_CPUS, "--cpus", "N", "CPUs for each job"},
    {FLAG_GPUS, "--gpus", "N", "GPUs for each job"},
    {FLAG_TIME, "--time", "TIME", "hold a job that runs longer: 90s, 10m, 1h30m"},
    {FLAG_RETRIES, "--retries", "N", "run a job that fails up to N more times"},
    {FLAG_AT_ONCE, "-j", "N", "at most N jobs at once"},
    {FLAG_APPEND, "-a|ppend", "LINE",
     "a line of a submit file, which overrides it; may be repeated"},
    {FLAG_INPUT, "--input", "FILE",
     "the one COMMAND's standard input; - is ours, read to its end first"},
    {FLAG_DETACH, "--detach", NULL, "print the cluster's number, and do not wait"},
    {FLAG_AFTER, "--after", "CLUSTER", "start once all of its jobs have succeeded"},
    {FLAG_PACK, "--pack", NULL, PACK_HELP},
    {0},
};

static void set_number(RunPlan *plan, const char *command, int64_t number)
{
    VEC_PUSH_IN(plan->arena, &plan->settings,
                str_from(arena_printf(plan->arena, "%s = %" PRId64, command, number)));
}

static int64_t read_count(const Args *args, int64_t least)
{
    int64_t count = args_int(args);
    if (count < least || count > INT32_MAX)
        args_refuse(args, "%s needs a number from %" PRId64 " to %d", args->word, least, INT32_MAX);
    return count;
}

static void choose_kind(RunPlan *plan, const Args *args, PlanKind kind)
{
    if (plan->kind)
        args_refuse(args, "one file, list or command at a time, please: '%s' is a second",
                    args->value);
    plan->kind = kind;
    plan->subject = args->value;
}

/* As with GNU parallel, all that comes before ::: is the command, and all after it are items. */
static void take_rest_of_command(RunPlan *plan, Args *args)
{
    char **end = args->rest;
    while (*end && strcmp(*end, LIST_MARK) != 0)
        end++;
    if (!*end)
        return;
    AUTO_BUF Buf command = {0};
    buf_add_cstr(&command, plan->subject);
    while (args->rest < end)
        buf_printf(&command, " %s", args_take(args));
    plan->subject = arena_cstr(plan->arena, buf_str(&command));
    args->flags_ended = true;
}

static bool names_job_file(const char *word)
{
    return (str_ends_with_nocase(str_from(word), STR(".sub")) ||
            str_ends_with_nocase(str_from(word), STR(".dag"))) &&
           access(word, X_OK) != 0;
}

static void take_operand(RunPlan *plan, const Args *args)
{
    if (!plan->kind && args->flags_ended && !names_job_file(args->value))
        choose_kind(plan, args, PLAN_COMMAND);
    if (plan->kind == PLAN_COMMAND || plan->kind == PLAN_EACH ||
        submission_take_variable(plan->arena, &(SubmitSource){0}, args->value))
        VEC_PUSH_IN(plan->arena, &plan->words, str_from(args->value));
    else if (plan->kind == PLAN_FILE)
        args_refuse(
            args,
            "one file at a time, please: '%s' is a second. To run a command, put -- before it",
            args->value);
    else
        choose_kind(plan, args, PLAN_FILE);
}

static void take_argument(RunPlan *plan, Args *args)
{
    switch (args->id) {
    case FLAG_COMMANDS:
        choose_kind(plan, args, PLAN_LIST);
        break;
    case FLAG_EACH_ITEM:
        choose_kind(plan, args, PLAN_EACH);
        take_rest_of_command(plan, args);
        break;
    case FLAG_NUL:
        plan->ends_in_nul = true;
        break;
    case FLAG_DRY_RUN:
        plan->is_dry_run = true;
        break;
    case FLAG_FAILED:
        plan->only_failed = true;
        break;
    case FLAG_MEMORY:
        if (str_is(str_from(args->value), "auto"))
            VEC_PUSH_IN(plan->arena, &plan->settings, STR("request_memory = auto"));
        else
            set_number(plan, "request_memory", args_size_mib(args));
        break;
    case FLAG_CPUS:
        set_number(plan, "request_cpus", read_count(args, 1));
        break;
    case FLAG_GPUS:
        set_number(plan, "request_gpus", read_count(args, 0));
        break;
    case FLAG_TIME:
        set_number(plan, "allowed_execute_duration", divide_up(args_duration_ms(args), 1000));
        break;
    case FLAG_RETRIES:
        set_number(plan, "max_retries", read_count(args, 0));
        break;
    case FLAG_AT_ONCE:
        set_number(plan, "max_materialize", read_count(args, 1));
        VEC_PUSH_IN(plan->arena, &plan->settings, STR("MY." ATTR_PASS_HELD " = true"));
        break;
    case FLAG_APPEND:
        VEC_PUSH_IN(plan->arena, &plan->settings, str_from(args->value));
        break;
    case FLAG_INPUT:
        plan->input = args->value;
        break;
    case FLAG_DETACH:
        plan->detaches = true;
        break;
    case FLAG_AFTER:
        if (plan->after)
            args_refuse(args, "--after takes one cluster; to wait for several, write a DAG");
        plan->after = (int32_t)read_count(args, 1);
        break;
    case FLAG_PACK:
        plan->packs = true;
        break;
    default:
        take_operand(plan, args);
    }
}

static bool has_place_among_items(const RunPlan *plan)
{
    VEC_EACH(word, &plan->words) {
        if (str_equal(*word, STR(LIST_MARK)))
            return false;
        if (str_equal(*word, STR("{}")))
            return true;
    }
    return false;
}

/* Taken as text, these would run the wrong jobs, or have them all write to one file. */
static void refuse_parallel_forms(const RunPlan *plan, const Args *args)
{
    VEC_EACH(word, &plan->words) {
        if (str_is_among(*word, ":::+ :::: ::::+"))
            args_refuse(args,
                        "GNU parallel's %s is not supported; give the items after " LIST_MARK
                        ", or on standard input",
                        word->ptr);
    }
    for (const char *at = plan->subject; (at = strchr(at, '{')); at++) {
        if (str_is_among(str_slice(str_from(at), 0, 3), "{#} {%}") &&
            (at == plan->subject || at[-1] != '$'))
            args_refuse(
                args,
                "GNU parallel's %.3s is not supported; name each job's files after its item, as with {/.}",
                at);
    }
}

static void refuse_misfits(const RunPlan *plan, const Args *args)
{
    if (!plan->kind && (!plan->only_failed || plan->words.count))
        args_refuse(
            args,
            "which file should be run? A command comes after --, and a list of them after --commands");
    if (plan->kind == PLAN_COMMAND && plan->only_failed)
        args_refuse(args, "--failed is for a list or a submit file, not for one command");
    if (plan->kind != PLAN_COMMAND && plan->input)
        args_refuse(args, "--input is for one command, after --");
    if (plan->kind == PLAN_LIST && plan->words.count)
        args_refuse(args, "NAME=VALUE is for a submit file; a list's lines are run as written");
    if (plan_is_dag(plan) && plan->words.count)
        args_refuse(args, "NAME=VALUE is for a submit file; a DAG has VARS");
    if (plan_is_dag(plan) && plan->settings.count)
        args_refuse(args, "a DAG's jobs take their settings from their own submit files");
    if (plan_is_dag(plan) && plan->after)
        args_refuse(args, "--after is not for a DAG, which can name another as a SUBDAG");
    if (plan->kind == PLAN_EACH && !str_trim(str_from(plan->subject)).len)
        args_refuse(args, "--each needs a command");
    if (plan->kind == PLAN_EACH)
        refuse_parallel_forms(plan, args);
    if (plan->kind == PLAN_EACH && has_place_among_items(plan))
        args_refuse(args, "{} is among the items; put the whole command in quotes, or " LIST_MARK
                          " after it");
    if ((plan->ends_in_nul || plan->is_dry_run) &&
        (plan->kind == PLAN_FILE || plan->kind == PLAN_COMMAND))
        args_refuse(args, "%s is for --each and --commands", plan->is_dry_run ? "--dry-run" : "-0");
    if (plan_reads_standard_input(plan) && plan->kind == PLAN_EACH && isatty(STDIN_FILENO))
        args_refuse(args, "--each needs items: after its COMMAND, or on standard input");
}

RunPlan plan_from_arguments(Args *args, Arena *arena)
{
    RunPlan plan = {.arena = arena};
    while (args_next(args))
        take_argument(&plan, args);
    refuse_misfits(&plan, args);
    return plan;
}

bool plan_is_dag(const RunPlan *plan)
{
    return plan->kind == PLAN_FILE && str_ends_with_nocase(str_from(plan->subject), STR(".dag"));
}

bool plan_reads_standard_input(const RunPlan *plan)
{
    if (plan->kind == PLAN_EACH)
        return !plan->words.count;
    return (plan->kind == PLAN_FILE || plan->kind == PLAN_LIST) && strcmp(plan->subject, "-") == 0;
}
