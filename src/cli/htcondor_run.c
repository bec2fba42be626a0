#include "cli/htcondor_run.h"

#include "base/counts.h"
#include "base/escape.h"
#include "classad/eval.h"
#include "cli/batch.h"
#include "cli/htcondor_submit.h"
#include "cli/job_output.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "cli/tending.h"
#include "job/ladder.h"
#include "policy/guard_report.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <inttypes.h>
#include <poll.h>

enum { STATUS_FAILED = 1, STATUS_REFUSED = 2 };

enum {

    HOLD_SPOOLING = 16,
    REFRESH_MS = 250,
    RELEASE_HORIZON_S = 24 * 3600,

    /* DAGMan looks at its log every 5 s, and reports to the schedd less often than that. */
    DAG_STALL_MS = 20 * 1000,
};

static const char shown_attributes[] =
    "ExitCode ExitSignal ExitBySignal Err RemoveReason JobStartDate DAGNodeName LastJobStatus "
    "DAG_NodesTotal DAG_NodesDone DAG_NodesFailed DAG_NodesFutile DAG_NodesPrerun DAG_NodesPostrun "
    "DAG_NodesReady JobSuccessExitCode";

typedef struct {
    Arena *arena;
    const char *named, *path; /* the file that the user gave, and that which DAGMan runs */
    int32_t manager;          /* of a DAG; or 0 */
    Tending tending;
    Summary *summary;
    ProgressView view;
    Progress ended;       /* the counts of the jobs that are in the summary; and the total of all */
    Map counted;          /* those jobs */
    const Ad *manager_ad; /* of this pass, until it has ended */
    bool manager_has_ended;
    int64_t nodes_succeeded;
    int64_t stalled_since_ms;
    int interrupts_obeyed;
} Following;

static JobStatus status_of(const Ad *job)
{
    return (JobStatus)ad_get_int(job, "JobStatus", 0);
}

static bool has_ended(const Ad *job)
{
    return status_of(job) == JOB_COMPLETED || status_of(job) == JOB_REMOVED;
}

/* After a hold, a ladder follows the rounded usage, which at the very end may pass the last
 * request. */
static int64_t last_request_mib(const Ad *job)
{
    int64_t request_mib = job_request_mib(job, 0);
    return status_of(job) == JOB_COMPLETED && ad_has(job, ATTR_LADDER)
               ? MIN(request_mib, ad_get_int(job, "MemoryProvisioned", request_mib))
               : request_mib;
}

static bool was_retried(const Ad *job)
{
    return (ad_has(job, ATTR_GUARD_STOP) || ad_has(job, "LastHoldReasonCode")) &&
           last_request_mib(job) > plan_first_request_mib(job);
}

static bool is_manager(const Following *following, const Ad *job)
{
    return following->manager && ad_get_int(job, "JobUniverse", 0) == UNIVERSE_SCHEDULER;
}

/* The summary knows a retry by the attributes that plimsoll's own pool sets. */
static void summarise(Following *following, const Ad *job)
{
    Ad *shown = ad_flatten(job->arena, guard_report_apply(job->arena, job));
    ad_set_int(shown, "RequestMemory", last_request_mib(job));
    ad_remove(shown, ATTR_FIRST_REQUEST);
    if (was_retried(job)) {
        ad_set_int(shown, ATTR_FIRST_REQUEST, plan_first_request_mib(job));
        ad_set_int(shown, "PlimsollRetries", MAX(ad_get_int(job, "NumJobStarts", 0), 2) - 1);
    }
    summary_add(following->summary, shown);
}

/* False if the job has been counted before. */
static bool is_new(const Following *following, const Ad *job)
{
    JobId id = job_ad_id(job);
    return !map_get(&following->counted, MAP_KEY(id));
}

static void take_if_ended(Following *following, const Ad *job)
{
    JobId id = job_ad_id(job);
    if (!is_new(following, job))
        return;
    if (id.cluster == following->manager) {
        following->manager_has_ended = has_ended(job);
        following->manager_ad = has_ended(job) ? ad_flatten(following->arena, job) : job;
    }
    if (!has_ended(job))
        return;
    map_put(&following->counted, arena_str(following->arena, MAP_KEY(id)), following);
    following->nodes_succeeded += job_succeeded(job) && id.proc == 0 &&
                                  ad_get_int(job, "DAGManJobId", -1) == following->manager;
    if (is_manager(following, job))
        return;
    following->ended.done++;
    following->ended.failed += !job_succeeded(job);
    following->ended.retried += was_retried(job);
    summarise(following, job);
}

/* Whether a held job's own rule releases it, now or once enough time has passed. */
static bool will_be_released(const Ad *job)
{
    int64_t code = ad_get_int(job, "HoldReasonCode", 0);
    Eval now = {.arena = job->arena, .my = job}, later = now;
    later.now = clock_epoch_s() + RELEASE_HORIZON_S;
    return code == HOLD_SPOOLING || (code != REASON_USER_REQUEST &&
                                     (value_is_true(eval_attr(&now, NAME("PeriodicRelease"))) ||
                                      value_is_true(eval_attr(&later, NAME("PeriodicRelease")))));
}

/* DAGMan brings its ad up to date only every few minutes. */
static void count_nodes(const Following *following, Progress *progress)
{
    const Ad *manager = following->manager_ad;
    progress->total = ad_get_int(manager, "DAG_NodesTotal", 0);
    progress->failed =
        ad_get_int(manager, "DAG_NodesFailed", 0) + ad_get_int(manager, "DAG_NodesFutile", 0);
    int64_t succeeded = MAX(ad_get_int(manager, "DAG_NodesDone", 0), following->nodes_succeeded);
    progress->done = MIN(succeeded + progress->failed, progress->total);
}

/* A job that is about to be released counts as idle. */
static Progress count_jobs(Following *following, const TendingPass *pass)
{
    if (!following->manager_has_ended)
        following->manager_ad = NULL;
    VEC_EACH(job, &pass->ended)
        take_if_ended(following, *job);
    VEC_EACH(job, &pass->queued)
        take_if_ended(following, *job);

    Progress progress = following->ended;
    VEC_EACH(each, &pass->queued) {
        const Ad *job = *each;
        if (!is_new(following, job) || is_manager(following, job))
            continue;
        progress.retried += was_retried(job);
        if (status_of(job) == JOB_HELD && !will_be_released(job))
            progress.held++;
        else if (status_of(job) == JOB_HELD || status_of(job) == JOB_IDLE)
            progress.idle++;
        else
            progress.running++;
    }
    if (following->manager_ad)
        count_nodes(following, &progress);
    return progress;
}

static bool dag_is_at_rest(Following *following, const Progress *progress)
{
    const Ad *manager = following->manager_ad;
    if (!manager || has_ended(manager))
        return progress->running + progress->idle == 0;
    if (status_of(manager) == JOB_HELD)
        return true;
    bool is_stalled = progress->held && !progress->running && !progress->idle &&
                      !ad_get_int(manager, "DAG_NodesPrerun", 0) &&
                      !ad_get_int(manager, "DAG_NodesPostrun", 0);
    if (!is_stalled || following->tending.changed_ms > following->stalled_since_ms)
        following->stalled_since_ms = clock_steady_ms();
    return clock_steady_ms() - following->stalled_since_ms > DAG_STALL_MS;
}

static bool is_at_rest(Following *following, const TendingPass *pass, const Progress *progress)
{
    if (pass->changed)
        return false;
    if (following->manager)
        return dag_is_at_rest(following, progress);
    if (progress->running || progress->idle)
        return false;

    /* Under max_idle or max_materialize, there may be more to come once these have left. */
    bool has_factory = true;
    Error ignored;
    return progress->held || progress->done >= progress->total ||
           (query_has_factory(&following->tending.schedd, following->tending.constraint,
                              &has_factory, &ignored) &&
            !has_factory);
}

/* The first interrupt removes the jobs. The next ends the wait for that. */
static bool obey_interrupts(Following *following, const char *whom)
{
    int count = batch_interrupts();
    if (count == following->interrupts_obeyed)
        return true;
    following->interrupts_obeyed = count;
    progress_clear(&following->view);
    if (count == 1)
        say_aside("Removing the jobs; interrupt again to leave without waiting.");
    ToolCommand removal = tool_command(following->arena, &following->tending.schedd, "condor_rm");
    TOOL_ADD(following->arena, &removal, "-reason", "plimsoll run was interrupted", "-constraint",
             whom);
    AUTO_BUF Buf said = {0};
    Error err;
    if (!tool_capture(&removal, (ToolOptions){.patience_s = SCHEDD_PATIENCE_S}, &said, &err) &&
        count == 1)
        complain("the jobs may still be in the queue: %s", err.message);
    return count == 1;
}

static void rest(Following *following, const Progress *progress)
{
    int64_t until_ms = clock_steady_ms() + tending_rest_ms(&following->tending);
    while (clock_steady_ms() < until_ms && batch_interrupts() == following->interrupts_obeyed) {
        if (progress->total)
            progress_show(&following->view, progress);
        poll(NULL, 0, REFRESH_MS);
    }
}

/* DAGMan gives its reason for refusing a DAG only in its own account of the run. */
static void print_first_error(const Following *following)
{
    enum { LONGEST_ACCOUNT_BYTES = 16 << 20 };
    AUTO_ARENA Arena arena = {0};
    Str text, line, first = STR("");
    Error ignored;
    if (!file_read(&arena, arena_printf(&arena, "%s.dagman.out", following->path),
                   LONGEST_ACCOUNT_BYTES, &text, &ignored))
        return;
    while (str_next_line(&text, &line)) {
        ptrdiff_t at = str_find(line, STR("ERROR:"));
        if (str_find(line, STR("STARTING UP")) >= 0)
            first = STR("");
        else if (at >= 0 && !first.len)
            first = str_skip(line, (size_t)at);
    }
    if (first.len)
        say(STR_FMT, STR_ARG(first));
}

static bool report_dag(const Following *following)
{
    const Ad *manager = following->manager_ad;
    putchar('\n');
    if (!manager) {
        say("%s has left the queue, and the schedd has no record of it: see %s.dagman.out",
            following->path, following->path);
        return false;
    }
    if (has_ended(manager) && !job_succeeded(manager) && !following->ended.failed)
        print_first_error(following);
    AUTO_BUF Buf quoted = {0};
    escape_shell(&quoted, str_from(following->named));
    say("%s: %" PRId64 " of %" PRId64 " nodes are done.", following->path,
        ad_get_int(manager, "DAG_NodesDone", 0), ad_get_int(manager, "DAG_NodesTotal", 0));
    if (status_of(manager) == JOB_HELD)
        say("Its manager, job %d, is held: %s", following->manager,
            ad_get_string(manager, "HoldReason", ""));
    else if (!has_ended(manager))
        say("It stays in the queue, and goes on once those jobs can. 'condor_rm %d' ends it.",
            following->manager);
    else if (!job_succeeded(manager))
        say("See %s.dagman.out. To run what is left: plimsoll run --htcondor %s", following->path,
            buf_cstr(&quoted));
    return job_succeeded(manager);
}

static bool report(Following *following, const TendingPass *pass, const Progress *progress)
{
    VEC_EACH(job, &pass->queued) {
        if (is_new(following, *job) && !is_manager(following, *job))
            summarise(following, *job);
    }
    progress_clear(&following->view);
    summary_print(following->summary,
                  (double)(clock_steady_ms() - following->view.began_ms) / 1000);
    if (following->manager)
        return report_dag(following);
    int64_t unseen = progress->total - progress->done - progress->held;
    if (unseen > 0 && !progress->held)
        say("The schedd has no record of %s.", counted((size_t)unseen, "more job").text);
    return progress->done - progress->failed == progress->total;
}

static bool follow(Following *following, const char *whom)
{
    Progress progress = {0};
    following->view = progress_begin();
    for (; obey_interrupts(following, whom); rest(following, &progress)) {
        AUTO_ARENA Arena arena = {0};
        TendingPass pass;
        Error err;
        if (!tending_pass(&following->tending, &arena, &pass, &err)) {
            progress_clear(&following->view);
            tending_tell_of_failure(&following->tending, &err);
            continue;
        }
        progress = count_jobs(following, &pass);
        if (is_at_rest(following, &pass, &progress))
            return report(following, &pass, &progress);
    }
    return false;
}

static bool submit_and_follow(Following *following, HtcondorRequest *request, int *status,
                              Error *err)
{
    Tending *tending = &following->tending;
    QueuedClusters clusters = {0};
    Error ignored;
    (void)query_history_end(&tending->schedd, &tending->history, &ignored);
    batch_catch_interrupts();
    if (!htcondor_queue(following->arena, request, &clusters, err))
        return false;
    if (!clusters.count)
        return fail(err, "HTCondor queued no jobs");

    following->path = request->source.path;
    AUTO_BUF Buf whom = {0};
    VEC_EACH(each, &clusters) {
        buf_printf(&whom, "%sClusterId == %d", whom.len ? " || " : "", each->cluster);
        following->ended.total += request->is_dag ? 0 : each->job_count;
        if (request->is_dag)
            say("%s submitted; its manager is job %d.", following->path, each->cluster);
        else
            say("%d job(s) submitted to cluster %d.", each->job_count, each->cluster);
    }
    fflush(stdout);
    int32_t manager = following->manager = request->is_dag ? clusters.items[0].cluster : 0;
    tending->constraint =
        manager
            ? arena_printf(following->arena, "%s || DAGManJobId =?= %d || JobBatchId =?= \"%d.0\"",
                           buf_cstr(&whom), manager, manager)
            : buf_cstr(&whom);
    *status = follow(following, buf_cstr(&whom)) ? 0 : STATUS_FAILED;
    return true;
}

int htcondor_run_command(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    HtcondorRequest request = htcondor_read_arguments(args, &arena, false);
    if (!request.source.path)
        args_refuse(args, "which file should be run?");
    if (request.is_dry_run)
        return htcondor_submit(&arena, &request) ? STATUS_REFUSED : 0;
    VEC_EACH(word, &request.passed) {
        if (strcmp(*word, "-terse") == 0 || strcmp(*word, "-verbose") == 0)
            args_refuse(args, "%s is for submit", *word);
    }
    Error err;
    if (!tool_find(&arena, "condor_submit", &err))
        return complain_of(&err, STATUS_REFUSED);

    Following following = {
        .arena = &arena,
        .named = request.source.path,
        .tending = {.schedd = request.schedd, .options.within_ladders = true, .follows_all = true},
        .summary = summary_new(),
        .counted.arena = &arena,
    };
    summary_speak_of_htcondor(following.summary);
    tending_begin(&following.tending);
    projection_add(&following.tending.projection, shown_attributes);
    int status;
    if (!submit_and_follow(&following, &request, &status, &err))
        status = complain_of(&err, STATUS_REFUSED);
    tending_end(&following.tending);
    summary_free(following.summary);
    return status;
}
