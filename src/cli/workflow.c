#include "cli/workflow.h"

#include "base/escape.h"
#include "cli/output.h"
#include "client/job_source.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <inttypes.h>

enum { LOOK_EVERY_MS = 300, FAILURES_MAX_BYTES = 1 << 20 };

/* An empty ad if the pool has forgotten it. */
static const Ad *read_manager(Arena *arena, const Workflow *workflow, Error *err)
{
    AUTO_JOB_SOURCE JobSource *source = job_source_open(
        (JobQuery){.part = FROM_QUEUE_AND_HISTORY, .only = {workflow->manager, 0}}, err);
    Ad *job;
    if (!source || !job_source_next(source, &job, err))
        return NULL;
    return job ? ad_flatten(arena, job) : ad_new(arena, NULL);
}

bool workflow_progress(const Workflow *workflow, Progress *progress, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const Ad *manager = read_manager(&arena, workflow, err);
    if (!manager)
        return false;
    int64_t failed_count =
        ad_get_int(manager, "DAG_NodesFailed", 0) + ad_get_int(manager, "DAG_NodesFutile", 0);
    *progress = (Progress){
        .total = ad_get_int(manager, "DAG_NodesTotal", 0),
        .done = ad_get_int(manager, "DAG_NodesDone", 0) + failed_count,
        .failed = failed_count,
        .running = ad_get_int(manager, "DAG_JobsRunning", 0),
        .idle = ad_get_int(manager, "DAG_JobsIdle", 0),
        .held = ad_get_int(manager, "DAG_JobsHeld", 0),
        .retried = ad_get_int(manager, "PlimsollDagRetries", 0),
    };
    return true;
}

static bool belongs(const Workflow *workflow, const Ad *job)
{
    JobId batch;
    return job_id_parse(str_from(ad_get_string(job, "JobBatchId", "")), &batch) &&
           batch.cluster == workflow->manager;
}

static bool is_manager(const Ad *job)
{
    return ad_has(job, "PlimsollDagBusy");
}

/* The managers have caught up if they count just the clusters that are in the queue. */
static bool look_for_stall(const Workflow *workflow, JobSource *queue, bool *stalled, Error *err)
{
    int64_t counted = 0, found = 0, last_cluster = 0;
    *stalled = false;
    for (Ad *job; job_source_next(queue, &job, err);) {
        if (!job) {
            *stalled = found && found == counted;
            return true;
        }
        int32_t cluster = (int32_t)ad_get_int(job, "ClusterId", 0);
        if (cluster == last_cluster || !belongs(workflow, job) ||
            ad_has(job, "PlimsollServiceNode"))
            continue;
        last_cluster = cluster;
        found += cluster != workflow->manager;
        Tally tally;
        if (!job_source_tally(queue, cluster, cluster, &tally, err))
            return false;
        counted += ad_get_int(job, "DAG_NodesQueued", 0);
        if (tally.stalled < tally_in_queue(&tally) && ad_get_bool(job, "PlimsollDagBusy", true))
            return true;
    }
    return false;
}

/* A look at the queue is not of one instant, so it takes two in a row. */
bool workflow_is_stalled(Workflow *workflow, bool *stalled, Error *err)
{
    *stalled = false;
    if (clock_steady_ms() < workflow->look_at_ms)
        return true;
    AUTO_JOB_SOURCE JobSource *queue = job_source_open((JobQuery){0}, err);
    Tally later;
    if (!queue || !job_source_tally(queue, workflow->manager, INT32_MAX, &later, err) ||
        (later.stalled && !look_for_stall(workflow, queue, stalled, err)))
        return false;
    workflow->stalled_looks = *stalled ? workflow->stalled_looks + 1 : 0;
    workflow->look_at_ms = clock_steady_ms() + LOOK_EVERY_MS;
    *stalled = workflow->stalled_looks > 1;
    return true;
}

bool workflow_summarise(const Workflow *workflow, Summary *summary, Error *err)
{
    AUTO_JOB_SOURCE JobSource *source =
        job_source_open((JobQuery){.part = FROM_QUEUE_AND_HISTORY}, err);
    for (Ad *job; source && job_source_next(source, &job, err);) {
        if (!job)
            return true;
        if (belongs(workflow, job) && ad_has(job, "DAGNodeName") && !is_manager(job))
            summary_add(summary, job);
    }
    return false;
}

static void print_failures(Arena *arena, const Workflow *workflow)
{
    Str text;
    Error ignored;
    if (!file_read(arena, arena_printf(arena, "%s.lib.err", workflow->path), FAILURES_MAX_BYTES,
                   &text, &ignored))
        return;
    for (Str line; str_next_line(&text, &line);)
        say(STR_FMT, STR_ARG(line));
}

bool workflow_report(const Workflow *workflow, bool *succeeded, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf quoted = {0};
    const Ad *manager = read_manager(&arena, workflow, err);
    if (!manager)
        return false;
    int64_t status = ad_get_int(manager, "JobStatus", JOB_REMOVED);
    *succeeded = status == JOB_COMPLETED && ad_get_int(manager, "ExitCode", 1) == 0;
    putchar('\n');
    print_failures(&arena, workflow);
    say("%s: %" PRId64 " of %" PRId64 " nodes are done.", workflow->path,
        ad_get_int(manager, "DAG_NodesDone", 0), ad_get_int(manager, "DAG_NodesTotal", 0));
    escape_shell(&quoted, str_from(workflow->path));
    if (status == JOB_HELD)
        say("Its manager, job %d, is held: %s", workflow->manager,
            ad_get_string(manager, "HoldReason", ""));
    else if (status != JOB_COMPLETED && status != JOB_REMOVED)
        say("It stays in the queue, and goes on once those jobs can. 'plimsoll rm %d' ends it.",
            workflow->manager);
    else if (!*succeeded)
        say("To run what is left: plimsoll run %s", buf_cstr(&quoted));
    return true;
}
