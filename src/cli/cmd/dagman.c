#include "cli/output.h"
#include "cli/submitting_dag.h"
#include "dag/launch.h"
#include "dag/manager/manager.h"

#include <signal.h>

enum { FLAG_ID = 1, FLAG_SETTING, FLAG_FORCE, FLAG_DAG, FLAG_MOOT };

static const Flag flags[] = {
    {FLAG_ID, MANAGER_ID_FLAG, "CLUSTER", "the job that this process is"},
    {FLAG_SETTING, MANAGER_SETTING_FLAG, "KNOB=N", "what a flag of submit-dag set"},
    {FLAG_FORCE, "-fo|rce", NULL, "start each sub-DAG afresh"},

    /* The rest are for a submit file that another program has written for condor_dagman. */
    {FLAG_DAG, "-dag", "FILE"},
    {FLAG_MOOT, "-p", "PORT"},
    {FLAG_MOOT, "-l", "FOLDER"},
    {FLAG_MOOT, "-f"}, /* in the foreground */
    {FLAG_MOOT, "-lock|file", "FILE"},
    {FLAG_MOOT, "-csd|version", "VERSION"},
    {FLAG_MOOT, "-dagm|an", "PROGRAM"},
    {FLAG_MOOT, "-de|bug", "LEVEL"},
    {FLAG_MOOT, "-not|ification", "WHEN"},
    {FLAG_MOOT, "-v|erbose"},
    {FLAG_MOOT, "-allowver|sionmismatch"},
    {FLAG_MOOT, "-up|date_submit"},
    {FLAG_MOOT, "-imp|ort_env"},
    {FLAG_MOOT, "-inc|lude_env", "NAMES"},
    {FLAG_MOOT, "-insert_e|nv", "NAME=VALUE;..."},
    {FLAG_MOOT, "-dorec|overy"},
    {0},
};

static void take_setting(DagOptions *options, const Args *args)
{
    Str knob, text;
    int64_t value;
    DagSetting setting = 0;
    str_cut(str_from(args->value), '=', &knob, &text);
    while (setting < DAG_SETTING_COUNT && !str_is(knob, dag_setting_knob(setting)))
        setting++;
    if (setting == DAG_SETTING_COUNT || !str_to_int(text, &value))
        args_refuse(args, "'%s' is not a setting", args->value);
    dag_options_flag(options, setting, value);
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    DagOptions options = {0};
    JobId job = {0};
    job_id_parse(str_from(getenv("CONDOR_ID")), &job);
    int64_t id = job.cluster;
    while (args_next(args)) {
        args->id = args->id == FLAG_DAG ? ARG_OPERAND : args->id;
        if (args->id == FLAG_ID)
            id = args_int(args);
        else if (args->id == FLAG_SETTING)
            take_setting(&options, args);
        else if (args->id == FLAG_FORCE)
            options.force = true;
        else if (args->id != FLAG_MOOT)
            dag_flags_take(&arena, &options, args);
    }
    if (!id || id > INT32_MAX || !options.files.paths.count)
        args_refuse(args, "this is the job that `plimsoll submit-dag` submits");

    AUTO_BUF Buf failures = {0};
    DagOutcome outcome;
    Error err;
    bool sound = dag_manage(&options, (int32_t)id, &outcome, &failures, &err);
    (void)fputs(buf_cstr(&failures), stderr);

    /* Every exit code may be a DAG's own, so only a signal can ask to be run again. */
    if (outcome.interrupted)
        (void)raise(SIGKILL);
    return sound ? outcome.exit_code : complain_of(&err, 1);
}

const Command dagman_command = {
    .name = MANAGER_COMMAND,
    .condor_name = "condor_dagman",
    .usage = "-id CLUSTER [OPTION...] FILE.dag...",
    .flags = {flags, dag_flags},
    .run = run,
};
