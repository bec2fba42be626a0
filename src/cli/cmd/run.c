#include "cli/args.h"
#include "cli/batch.h"
#include "cli/htcondor_run.h"
#include "cli/htcondor_submit.h"
#include "cli/output.h"
#include "cli/pool_client.h"
#include "cli/submitting_dag.h"
#include "job/memory.h"

enum { STATUS_FAILED = 1, STATUS_REFUSED = 2 };

enum { FLAG_PACK = 1 };

static const Flag flags[] = {{FLAG_PACK, "--pack", NULL, PACK_HELP}, {0}};

static SubmitSource read_arguments(Args *args, Arena *arena, bool *packs)
{
    SubmitSource source = {0};
    while (args_next(args)) {
        *packs |= args->id == FLAG_PACK;
        if (args->id == FLAG_PACK || submitting_take_variable(arena, &source, args->value))
            continue;
        if (source.path)
            args_refuse(args, "one file at a time, please: '%s' is a second", args->value);
        source.path = args->value;
    }
    if (!source.path)
        args_refuse(args, "which file should be run?");
    return source;
}

static int run_jobs(Arena *arena, SubmitSource source, bool packs)
{
    Error err;
    if (packs)
        submitting_ask_to_pack(arena, &source);
    SubmitFile *file = submitting_read(arena, source, &err);
    AUTO_CLIENT Client *client = file ? pool_connect_to_submit(&err) : NULL;
    if (!client)
        return complain_of(&err, STATUS_REFUSED);

    batch_catch_interrupts();
    Submission submission = {
        .expand.rigour = RIGOUR_REAL, .client = client, .must_be_runnable = true};
    if (!submitting_queue(&submission, file, &err))
        return complain_of(&err, STATUS_REFUSED);
    VEC_EACH(each, &submission.clusters)
        say("%d job(s) submitted to cluster %d.", each->job_count, each->cluster);
    fflush(stdout);

    bool succeeded;
    if (!batch_follow(client, &submission.clusters, &succeeded, &err))
        return complain_of(&err, STATUS_FAILED);
    return succeeded ? 0 : STATUS_FAILED;
}

static int run_dag(Arena *arena, const char *path, bool packs)
{
    Error err;
    AUTO_CLIENT Client *client = pool_connect_to_submit(&err);
    if (!client)
        return complain_of(&err, STATUS_REFUSED);

    batch_catch_interrupts();
    DagOptions options = {.update = true, .import_env = true};
    VEC_PUSH_IN(arena, &options.files.paths, str_from(path));
    if (packs)
        VEC_PUSH_IN(arena, &options.submit_lines, STR("MY." JOB_PACK " = true"));
    SubmittedDag dag;
    if (!submitting_dag(arena, client, &options, &dag, &err))
        return complain_of(&err, STATUS_REFUSED);
    say("%s submitted; its manager is job %d.", path, dag.manager);
    if (dag.rescue)
        say("It starts from %s.rescue%03d; delete its rescue files to start afresh.", path,
            dag.rescue);
    fflush(stdout);

    bool succeeded;
    if (!batch_follow_dag(client, dag.manager, path, &succeeded, &err))
        return complain_of(&err, STATUS_FAILED);
    return succeeded ? 0 : STATUS_FAILED;
}

static int run(Args *args)
{
    if (htcondor_is_asked_for(args))
        return htcondor_run_command(args);
    AUTO_ARENA Arena arena = {0};
    bool packs = false;
    SubmitSource source = read_arguments(args, &arena, &packs);
    if (!str_ends_with_nocase(str_from(source.path), STR(".dag")))
        return run_jobs(&arena, source, packs);
    if (source.before.count)
        args_refuse(args, "NAME=VALUE is for a submit file; a DAG has VARS");
    return run_dag(&arena, source.path, packs);
}

const Command run_command = {
    .name = "run",
    .summary = "Submit a file's jobs, wait for them, and say how they went",
    .usage = "[--pack | --htcondor] FILE.sub [NAME=VALUE...]\n[--pack | --htcondor] FILE.dag",
    .description =
        "Submits the jobs, shows their progress, and waits until each has finished or can go no "
        "further. It then prints each job's peak memory against its request, the command that "
        "mends each held job, and a better request if this one was far off. Ctrl-C removes the "
        "jobs. A DAG starts from its newest rescue file, if it has one.\n\n"
        "It exits with 0 if every job exited with 0, or the DAG succeeded; with 1 if any failed, "
        "was removed or stays held; and with 2, having queued nothing, if the file has a mistake "
        "or asks for what the pool can never give.",
    .examples =
        "plimsoll run jobs.sub\nplimsoll run jobs.sub sample=A12\nplimsoll run pipeline.dag\n"
        "plimsoll run --pack jobs.sub\nplimsoll run --htcondor jobs.sub",
    .flags = {flags, htcondor_flags},
    .run = run,
};
