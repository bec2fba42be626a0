#include "cli/htcondor_submit.h"
#include "cli/output.h"
#include "cli/pool_client.h"
#include "cli/pool_flags.h"
#include "cli/submitting.h"
#include "cli/submitting_dag.h"
#include "dag/launch.h"
#include "dag/progress/rescue.h"
#include "sys/file.h"

enum {
    FLAG_FORCE = 1,
    FLAG_UPDATE,
    FLAG_NO_SUBMIT,
    FLAG_APPEND,
    FLAG_INSERT_FILE,
    FLAG_IMPORT_ENV,
    FLAG_INCLUDE_ENV,
    FLAG_INSERT_ENV,
    FLAG_RESCUE_FILE,
    FLAG_PACK,
    FLAG_VERSION,
    FLAG_MOOT,
    FLAG_REFUSED,
};

static const Flag flags[] = {
    {FLAG_FORCE, "-f|orce", NULL, "run all of it again, and set its rescue files aside"},
    {FLAG_UPDATE, "-up|date_submit", NULL, "submit it even though FILE.condor.sub exists"},
    {FLAG_NO_SUBMIT, "-no_s|ubmit", NULL, "only write FILE.condor.sub"},
    {FLAG_APPEND, "-a|ppend", "LINE", "add a line to FILE.condor.sub"},
    {FLAG_INSERT_FILE, "-insert_s|ub_file", "FILE", "add a file's lines to FILE.condor.sub"},
    {FLAG_IMPORT_ENV, "-imp|ort_env", NULL, "give the DAG all of your environment"},
    {FLAG_INCLUDE_ENV, "-inc|lude_env", "NAMES", "give it these variables too"},
    {FLAG_INSERT_ENV, "-insert_e|nv", "NAME=VALUE;...", "set these variables for it"},
    {FLAG_RESCUE_FILE, "-res|cuefile", "FILE", "start from this rescue file"},
    {FLAG_PACK, "--pack", NULL, PACK_HELP},
    {FLAG_VERSION, "-vers|ion"},
    {FLAG_MOOT, "-v|erbose"},
    {FLAG_MOOT, "-d|ebug", "LEVEL"},
    {FLAG_MOOT, "-not|ification", "WHEN"},
    {FLAG_MOOT, "-allowver|sionmismatch"},
    {FLAG_MOOT, "-do_r|ecurse"},
    {FLAG_MOOT, "-no_r|ecurse"},
    {FLAG_UPDATE, "-dorec|overy"},
    {FLAG_REFUSED, "-r|emote", "SCHEDD"},
    {FLAG_REFUSED, "-dag|man", "PROGRAM"},
    {FLAG_REFUSED, "-dump|rescue"},
    {FLAG_REFUSED, "-schedd-a|ddress-file", "FILE"},
    {FLAG_REFUSED, "-schedd-d|aemon-ad-file", "FILE"},
    {0},
};

static Str read_inserted(Arena *arena, const Args *args)
{
    Str text;
    Error err;
    if (!file_read(arena, args->value, INSERTED_MAX_BYTES, &text, &err))
        args_refuse(args, "%s", err.message);
    return str_skip_bom(text);
}

/* Returns whether the DAG is to be submitted. */
static bool read_arguments(Arena *arena, DagOptions *options, Args *args)
{
    bool submits = true;
    const char *rescue_path = NULL;
    while (args_next(args)) {
        Str value = str_from(args->value);
        switch (args->id) {
        case FLAG_FORCE:
            options->force = true;
            break;
        case FLAG_UPDATE:
            options->update = true;
            break;
        case FLAG_NO_SUBMIT:
            submits = false;
            break;
        case FLAG_APPEND:
            VEC_PUSH_IN(arena, &options->submit_lines, value);
            break;
        case FLAG_INSERT_FILE:
            VEC_PUSH_IN(arena, &options->submit_lines, read_inserted(arena, args));
            break;
        case FLAG_IMPORT_ENV:
            options->import_env = true;
            break;
        case FLAG_INCLUDE_ENV:
            VEC_PUSH_IN(arena, &options->env_get, value);
            break;
        case FLAG_INSERT_ENV:
            VEC_PUSH_IN(arena, &options->env_set, value);
            break;
        case FLAG_RESCUE_FILE:
            rescue_path = args->value;
            break;
        case FLAG_PACK:
            dag_ask_to_pack(arena, options);
            break;
        case FLAG_MOOT:
            break;
        case FLAG_VERSION:
            print_condor_version();
            exit(out_finish(0));
        case FLAG_REFUSED:
            args_refuse(args, "plimsoll does not have %s", args->word);
        default:
            dag_flags_take(arena, options, args);
        }
    }
    if (!options->files.paths.count)
        args_refuse(args, "which DAG?");
    if (rescue_path && (options->force || options->rescue_from || options->save_file))
        args_refuse(args, "-rescuefile cannot go with -force, -dorescuefrom or -load_save");
    if (rescue_path)
        rescue_choose(arena, options, rescue_path);
    return submits;
}

static void report(Arena *arena, const DagOptions *options, const SubmittedDag *submitted)
{
    static const char rule[] =
        "-----------------------------------------------------------------------";
    const char *submit_file = dag_file(arena, options, ".condor.sub");
    if (submitted->manager)
        printf("Submitting job(s).\n1 job(s) submitted to cluster %d.\n", submitted->manager);
    putchar('\n');
    if (submitted->rescue)
        say("Running rescue DAG %d", submitted->rescue);
    say("%s", rule);
    say("File for submitting this DAG to HTCondor           : %s", submit_file);
    say("Log of DAGMan debugging messages                   : %s",
        dag_run_log_file(arena, options));
    say("Log of HTCondor library output                     : %s",
        dag_file(arena, options, ".lib.out"));
    say("Log of HTCondor library error messages             : %s",
        dag_file(arena, options, ".lib.err"));
    say("Log of the life of condor_dagman itself            : %s",
        dag_file(arena, options, ".dagman.log"));
    putchar('\n');
    if (!submitted->manager)
        say("The DAG has not been submitted. To do that: plimsoll submit %s", submit_file);
    printf("%s\n\n", rule);
}

static int run(Args *args)
{
    if (htcondor_is_asked_for(args))
        return htcondor_submit_command(args, true);
    AUTO_ARENA Arena arena = {0};
    DagOptions options = {0};
    bool submits = read_arguments(&arena, &options, args);

    Error err;
    SubmittedDag submitted;
    AUTO_CLIENT Client *client = submits ? pool_connect_to_submit(&err) : NULL;
    if ((submits && !client) || !submitting_dag(&arena, client, &options, &submitted, &err))
        return complain_of(&err, 1);
    report(&arena, &options, &submitted);
    return 0;
}

const Command submit_dag_command = {
    .name = "submit-dag",
    .condor_name = "condor_submit_dag",
    .summary = "Queue a workflow of jobs that depend on each other",
    .usage = "[OPTION...] FILE.dag...",
    .description =
        "Reads an HTCondor DAG and queues one job, its manager, which submits each node once the "
        "node's parents have succeeded. A DAG with a mistake or a cycle is refused. The manager's "
        "id is printed, and is at the top of FILE.dagman.log; its account of the run is "
        "FILE.dagman.out.\n\n"
        "Removing the manager removes its nodes. A DAG that fails or is removed leaves a rescue "
        "file, and submitting it again runs only what is left. `plimsoll run FILE.dag` also waits "
        "for it.",
    .examples = "plimsoll submit-dag pipeline.dag\n"
                "plimsoll submit-dag -maxjobs 4 pipeline.dag\n"
                "plimsoll submit-dag -force pipeline.dag",
    .flags = {flags, htcondor_flags, dag_flags},
    .run = run,
};
