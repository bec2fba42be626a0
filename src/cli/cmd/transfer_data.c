#include "base/wire.h"
#include "classad/lines.h"
#include "cli/job_action.h"
#include "cli/output.h"
#include "cli/pool_client.h"
#include "cli/pool_flags.h"
#include "client/job_source.h"
#include "engine/run/spooled_outputs.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <unistd.h>

typedef struct {
    const Selection *who;
    int64_t found;
    bool has_failed;
    Buf fetched_ids; /* of completed jobs in the queue, as for a Change */
} Fetching;

static bool fetch(Fetching *fetching, const Ad *job, const char *folder)
{
    Error err;
    if (spooled_outputs_fetch(folder, &err))
        return true;
    complain("job %s: %s; its outputs are kept", job_id_text(job_id_of(job)).text, err.message);
    fetching->has_failed = true;
    return false;
}

static void take_queued(Fetching *fetching, const Ad *job, const char *folder)
{
    JobId id = job_id_of(job);
    int64_t status = ad_get_int(job, "JobStatus", 0);
    fetching->found++;
    if (status != JOB_COMPLETED)
        say_aside("Job %s has not completed, so its outputs may be missing", job_id_text(id).text);
    if (!folder || (status != JOB_COMPLETED && status != JOB_HELD) ||
        !fetch(fetching, job, folder) || status != JOB_COMPLETED)
        return;
    wire_put_int(&fetching->fetched_ids, id.cluster);
    wire_put_int(&fetching->fetched_ids, id.proc);
}

/* Its outputs have waited for this alone. */
static void take_departed(Fetching *fetching, const Ad *job, const char *folder)
{
    if (!spooled_outputs_wait(job, folder))
        return;
    fetching->found++;
    Error ignored; /* it takes only room */
    if (fetch(fetching, job, folder))
        folder_remove(folder, &ignored);
}

static bool take_all(Fetching *fetching, JobQuery query,
                     void (*take)(Fetching *, const Ad *job, const char *folder), Error *err)
{
    query.only = selection_scope(fetching->who);
    query.selection = fetching->who;
    AUTO_JOB_SOURCE JobSource *source = job_source_open(query, err);
    for (Ad *job; source && job_source_next(source, &job, err);) {
        if (!job)
            return true;
        take(fetching, job, spooled_outputs_folder(job));
    }
    return false;
}

/* By this the pool knows that it may remove a job's outputs when the job leaves. */
static bool mark_fetched(const Fetching *fetching, Error *err)
{
    if (!fetching->fetched_ids.len)
        return true;
    AUTO_BUF Buf edits = {0};
    line_store_value(&edits, ATTR_FETCHED, value_int(clock_epoch_s()));
    Change change = {
        .kind = CHANGE_EDIT, .edits = buf_str(&edits), .ids = buf_str(&fetching->fetched_ids)};
    AUTO_CLIENT Client *client = pool_connect(START_ALWAYS, err);
    return client && client_change(client, &change, err);
}

static int run(Args *args)
{
    JobAction action = {.who.arena = &action.arena};
    while (args_next(args))
        job_action_take(&action, args);
    if (!action.who.ids.count && !action.who.owners.count && !action.constraint && !action.all)
        args_refuse(args, "You did not specify any jobs");

    Error err;
    Fetching fetching = {.who = &action.who};
    say("Fetching data files...");
    /* To fetch a removed job's outputs with -all would put them over those of its replacement. */
    bool is_done = take_all(&fetching, (JobQuery){.part = FROM_QUEUE}, take_queued, &err) &&
                   (!action.who.ids.count ||
                    take_all(&fetching, (JobQuery){.part = FROM_HISTORY}, take_departed, &err)) &&
                   mark_fetched(&fetching, &err) &&
                   (fetching.found || fail(&err, "no such job is in the queue"));
    buf_free(&fetching.fetched_ids);
    arena_free(&action.arena);
    return is_done ? fetching.has_failed : complain_of(&err, 1);
}

const Command transfer_data_command = {
    .name = "transfer-data",
    .condor_name = "condor_transfer_data",
    .summary = "Fetch the outputs of spooled jobs",
    .usage = "[OPTION...] CLUSTER[.PROC]|USER...\n[OPTION...] -constraint EXPR|-all",
    .description =
        "Delivers the outputs, standard output and standard error of jobs that were queued with "
        "'submit -spool', once they have completed or are held. A completed job stays in the "
        "queue for ten days, or until 'plimsoll rm', and can be fetched again meanwhile. The "
        "outputs of one that left unfetched are kept: name it by its number.\n\n"
        "Exits with 1 if no job matches, or an output cannot be delivered.",
    .examples = "plimsoll transfer-data 12",
    .flags = {job_action_flags, pool_flags},
    .run = run,
};
