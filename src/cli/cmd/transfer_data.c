#include "cli/job_action.h"
#include "cli/output.h"
#include "cli/pool_flags.h"
#include "client/job_source.h"

/* Counts the selected jobs, and names those that have not completed. */
static bool survey(const Selection *who, int64_t *found, Error *err)
{
    JobQuery query = {.part = FROM_QUEUE, .only = selection_scope(who)};
    AUTO_JOB_SOURCE JobSource *source = job_source_open(query, err);
    Ad *job = NULL;
    while (source && job_source_next(source, &job, err)) {
        if (!job)
            return true;
        if (!selection_matches(who, job))
            continue;
        ++*found;
        if (ad_get_int(job, "JobStatus", 0) != JOB_COMPLETED) {
            say_aside("Job %s has not completed, so its outputs may be missing",
                      job_id_text(job_id_of(job)).text);
        }
    }
    return false;
}

static int run(Args *args)
{
    JobAction action = {.who.arena = &action.arena};
    while (args_next(args))
        job_action_take(&action, args);
    if (!action.who.ids.count && !action.who.owners.count && !action.constraint && !action.all)
        args_refuse(args, "You did not specify any jobs");

    Error err;
    int64_t found = 0;
    say("Fetching data files...");
    bool is_done =
        survey(&action.who, &found, &err) && (found || fail(&err, "no such job is in the queue"));
    arena_free(&action.arena);
    return is_done ? 0 : complain_of(&err, 1);
}

const Command transfer_data_command = {
    .name = "transfer-data",
    .condor_name = "condor_transfer_data",
    .summary = "Confirm that the outputs of spooled jobs have arrived",
    .usage = "[OPTION...] CLUSTER[.PROC]|USER...\n[OPTION...] -constraint EXPR|-all",
    .description =
        "For scripts that use 'submit -spool'. A job's outputs are delivered when it ends, so "
        "nothing is left to fetch: this names the jobs that have not completed. A spooled job "
        "stays in the queue for ten days, or until 'plimsoll rm'. Exits with 1 if no job matches.",
    .examples = "plimsoll transfer-data 12",
    .flags = {job_action_flags, pool_flags},
    .run = run,
};
