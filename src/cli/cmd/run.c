#include "cli/args.h"
#include "cli/batch.h"
#include "cli/output.h"
#include "cli/pool_client.h"

enum { STATUS_FAILED = 1, STATUS_REFUSED = 2 };

static SubmitSource read_arguments(Args *args, Arena *arena)
{
    SubmitSource source = {0};
    while (args_next(args)) {
        if (submitting_take_variable(arena, &source, args->value))
            continue;
        if (source.path)
            args_refuse(args, "one file at a time, please: '%s' is a second", args->value);
        source.path = args->value;
    }
    if (!source.path)
        args_refuse(args, "which file should be run?");
    return source;
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    Error err;
    SubmitFile *file = submitting_read(&arena, read_arguments(args, &arena), &err);
    AUTO_CLIENT Client *client = file ? pool_connect(START_ALWAYS, &err) : NULL;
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

const Command run_command = {
    .name = "run",
    .summary = "Submit a file's jobs, wait for them, and say how they went",
    .usage = "FILE.sub [NAME=VALUE...]\nFILE.dag",
    .description =
        "Submits the jobs, shows their progress, and waits until each has finished or can go no "
        "further. It then prints each job's peak memory against its request, the command that "
        "mends "
        "each held job, and a better request if this one was far off. Ctrl-C removes the jobs.\n\n"
        "It exits with 0 if every job exited with 0; with 1 if any failed, was removed or stays "
        "held; "
        "and with 2, having queued nothing, if the file has a mistake or asks for what the pool "
        "can "
        "never give.",
    .examples =
        "plimsoll run jobs.sub\nplimsoll run jobs.sub sample=A12\nplimsoll run pipeline.dag",
    .run = run,
};
