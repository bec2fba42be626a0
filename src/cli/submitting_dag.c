#include "cli/submitting_dag.h"

#include "cli/submitting.h"
#include "client/home.h"
#include "dag/check.h"
#include "dag/launch.h"
#include "job/memory.h"

enum {
    FLAG_CONFIG = 100,
    FLAG_BATCH_NAME,
    FLAG_BATCH_ID,
    FLAG_PRIORITY,
    FLAG_RESCUE_FROM,
    FLAG_USE_DAG_DIR,
    FLAG_OUTFILE_DIR,
    FLAG_ALWAYS_POST,
    FLAG_NOT_ALWAYS_POST,
    FLAG_SUPPRESS,
    FLAG_DONT_SUPPRESS,
    FLAG_LOAD_SAVE,
    FLAG_SETTING, /* and on, by DagSetting */
};

const Flag dag_flags[] = {
    {FLAG_SETTING + DAG_MAX_JOBS, "-maxj|obs", "N", "keep at most N nodes in the queue"},
    {FLAG_SETTING + DAG_MAX_IDLE, "-maxi|dle", "N",
     "submit nothing while N jobs are idle or held (1000)"},
    {FLAG_SETTING + DAG_MAX_PRE, "-maxpr|e", "N", "run at most N PRE scripts at a time (20)"},
    {FLAG_SETTING + DAG_MAX_POST, "-maxpo|st", "N", "run at most N POST scripts at a time (20)"},
    {FLAG_SETTING + DAG_MAX_HOLD, "-maxh|old", "N", "run at most N HOLD scripts at a time (20)"},
    {FLAG_SETTING + DAG_DIRECT_SUBMIT, "-submitm|ethod", "0|1", NULL},
    {FLAG_SUPPRESS, "-sup|press_notification"},
    {FLAG_DONT_SUPPRESS, "-dont_s|uppress_notification"},
    {FLAG_LOAD_SAVE, "-load_s|ave", "FILE", "start from the file of a SAVE_POINT_FILE"},
    {FLAG_SETTING + DAG_AUTO_RESCUE, "-auto|rescue", "0|1",
     "whether to start from the newest rescue file (1)"},
    {FLAG_RESCUE_FROM, "-dores|cuefrom", "N", "start from rescue file N, and set later ones aside"},
    {FLAG_ALWAYS_POST, "-alwaysrun|post", NULL, "run a POST script even if the PRE script failed"},
    {FLAG_NOT_ALWAYS_POST, "-dontalwaysrun|post", NULL, NULL},
    {FLAG_CONFIG, "-con|fig", "FILE", "a file of DAGMAN_* knobs, in place of the DAG's CONFIG"},
    {FLAG_BATCH_NAME, "-bat|ch-name", "NAME", "what q calls the DAG"},
    {FLAG_BATCH_ID, "-batch-id", "ID", NULL},
    {FLAG_PRIORITY, "-prio|rity", "N", "add N to the priority of each node"},
    {FLAG_USE_DAG_DIR, "-used|agdir", NULL,
     "see the paths in each DAG file from that file's folder"},
    {FLAG_OUTFILE_DIR, "-out|file_dir", "FOLDER", "where FILE.dagman.out goes"},
    {0},
};

static int take_number(const Args *args, int64_t least)
{
    int64_t number;
    if (!str_to_int(str_from(args->value), &number) || number < least || number > INT32_MAX)
        args_refuse(args, "%s needs a whole number, not '%s'", args->word, args->value);
    return (int)number;
}

void dag_flags_take(Arena *arena, DagOptions *options, Args *args)
{
    if (args->value && strchr(args->value, '\n'))
        args_refuse(args, "an argument cannot hold a line break");
    switch (args->id) {
    case ARG_OPERAND:
        VEC_PUSH_IN(arena, &options->files.paths, str_from(args->value));
        break;
    case FLAG_CONFIG:
        options->config_path = args->value;
        break;
    case FLAG_BATCH_NAME:
        options->batch_name = args->value;
        break;
    case FLAG_BATCH_ID:
        options->batch_id = args->value;
        break;
    case FLAG_PRIORITY:
        options->priority = take_number(args, INT32_MIN);
        break;
    case FLAG_RESCUE_FROM:
        options->rescue_from = take_number(args, 0);
        break;
    case FLAG_USE_DAG_DIR:
        options->files.use_dag_dir = true;
        break;
    case FLAG_OUTFILE_DIR:
        options->run_log_folder = args->value;
        break;
    case FLAG_LOAD_SAVE:
        options->save_file = args->value;
        break;
    case FLAG_SUPPRESS:
    case FLAG_DONT_SUPPRESS:
        dag_options_flag(options, DAG_NO_NOTIFICATION, args->id == FLAG_SUPPRESS);
        break;
    case FLAG_ALWAYS_POST:
    case FLAG_NOT_ALWAYS_POST:
        dag_options_flag(options, DAG_ALWAYS_RUN_POST, args->id == FLAG_ALWAYS_POST);
        break;
    default:
        dag_options_flag(options, (DagSetting)(args->id - FLAG_SETTING), take_number(args, 0));
    }
}

void dag_ask_to_pack(Arena *arena, DagOptions *options)
{
    VEC_PUSH_IN(arena, &options->submit_lines, STR("MY." JOB_PACK " = true"));
}

static bool prepare(Arena *arena, Launch *launch, const DagOptions *options, const Config *config,
                    Error *err)
{
    const char *home = home_find(arena, err);
    StoreReader *store = home ? store_reader_open(home, err) : NULL;
    if (!store)
        return false;
    bool prepared = dag_prepare(launch, arena, options, config, store, err);
    store_reader_close(store);
    return prepared;
}

bool submitting_dag(Arena *arena, Client *client, const DagOptions *options,
                    SubmittedDag *submitted, Error *err)
{
    Launch launch;
    const Config *config = submission_config(arena, err);
    if (!config || !prepare(arena, &launch, options, config, err))
        return false;
    dag_check_sample(&launch.dag, &launch.settings, config);
    submitting_print_findings(&launch.dag.findings);
    *submitted = (SubmittedDag){.rescue = launch.rescue};
    if (!client)
        return true;

    Submission submission = {.expand.rigour = RIGOUR_REAL, .client = client, .unchecked = true};
    SubmitFile *file =
        submit_read(arena, &(SubmitSource){.path = launch.submit_file, .config = config}, err);
    if (!file || !submitting_queue(&submission, file, err))
        return false;
    submitted->manager = submission.clusters.count ? submission.clusters.items[0].cluster : 0;
    return true;
}
