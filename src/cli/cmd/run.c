#include "cli/args.h"
#include "cli/batch.h"
#include "cli/htcondor_run.h"
#include "cli/htcondor_submit.h"
#include "cli/output.h"
#include "cli/pool_client.h"
#include "cli/run/jobs.h"
#include "cli/submitting_dag.h"

static int run_dag(const RunPlan *plan)
{
    Arena *arena = plan->arena;
    const char *path = plan->subject;
    Error err;
    AUTO_CLIENT Client *client = pool_connect_to_submit(&err);
    if (!client)
        return complain_of(&err, STATUS_REFUSED);

    batch_catch_interrupts();
    DagOptions options = {.update = true, .import_env = true};
    VEC_PUSH_IN(arena, &options.files.paths, str_from(path));
    if (plan->packs)
        dag_ask_to_pack(arena, &options);
    SubmittedDag dag;
    if (!submitting_dag(arena, client, &options, &dag, &err))
        return complain_of(&err, STATUS_REFUSED);
    if (plan->detaches) {
        say("%d", dag.manager);
        return 0;
    }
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
    RunPlan plan = plan_from_arguments(args, &arena);
    return plan_is_dag(&plan) ? run_dag(&plan) : run_jobs(&plan);
}

const Command run_command = {
    .name = "run",
    .summary = "Run commands or a file's jobs, and say how they went",
    .usage = "[OPTION...] -- COMMAND...\n"
             "[OPTION...] --commands FILE\n"
             "[OPTION...] --each COMMAND [ITEM...]\n"
             "[OPTION...] --each COMMAND... ::: ITEM... [::: ITEM...]...\n"
             "[OPTION...] FILE.sub [NAME=VALUE...]\n"
             "[OPTION...] --failed\n"
             "[--pack] [--detach] FILE.dag\n"
             "--htcondor [CONDOR_SUBMIT OPTION...] FILE.sub|FILE.dag",
    .description =
        "Submits the jobs, shows their progress, and waits until each has finished or can go no "
        "further. It then prints each job's peak memory against its request, why each failed, and "
        "the command that mends each held job. Ctrl-C removes the jobs. A DAG starts from its "
        "newest rescue file, if it has one.\n\n"
        "Commands run in this folder and environment. One command's output is shown as it comes, "
        "and its exit status is passed on. A list's is shown in the order of the list, each job's "
        "whole, and all else goes to standard error.\n\n"
        "In --each, {} is the item, {.} the item without its extension, {/} without its folder, "
        "{/.} without either, and {//} its folder. With none of those, the item is the last word. "
        "Several lists, each after :::, give every combination, as {1}, {2} and so on.\n\n"
        "With --failed, a list or a submit file may have been mended meanwhile: jobs are known by "
        "their line or item. With no file, it takes the last that was run in this folder.\n\n"
        "It exits with 0 if every job exited with 0, or the DAG succeeded; with 1 if any failed, "
        "was removed or stays held; and with 2, having queued nothing, if the file has a mistake "
        "or asks for what the pool can never give.",
    .examples = "plimsoll run --memory 4GB -- python3 train.py\n"
                "plimsoll run --commands list.txt\n"
                "plimsoll run --each 'sort {} > {.}.out' *.csv\n"
                "plimsoll run -j 2 --each ./fit ::: a.csv b.csv ::: 0.1 0.5\n"
                "plimsoll run --failed --memory 8GB\n"
                "plimsoll run --detach --after 12 -- ./plot\n"
                "plimsoll run --pack jobs.sub sample=A12\n"
                "plimsoll run pipeline.dag\n"
                "plimsoll run --htcondor jobs.sub",
    .flags = {run_flags, htcondor_flags},
    .run = run,
};
