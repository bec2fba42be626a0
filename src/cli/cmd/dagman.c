#include "cli/output.h"
#include "cli/submitting_dag.h"
#include "dag/launch.h"
#include "dag/manager/manager.h"

#include <signal.h>

enum { FLAG_ID = 1, FLAG_SETTING };

static const Flag flags[] = {
    {FLAG_ID, MANAGER_ID_FLAG, "CLUSTER", "the job that this process is"},
    {FLAG_SETTING, MANAGER_SETTING_FLAG, "KNOB=N", "what a flag of submit-dag set"},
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
    int64_t id = 0;
    while (args_next(args)) {
        if (args->id == FLAG_ID)
            id = args_int(args);
        else if (args->id == FLAG_SETTING)
            take_setting(&options, args);
        else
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
    .usage = "-id CLUSTER [OPTION...] FILE.dag...",
    .flags = {flags, dag_flags},
    .run = run,
};
