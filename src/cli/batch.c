#include "cli/batch.h"

#include "cli/explaining.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "cli/workflow.h"
#include "client/job_source.h"
#include "sys/clock.h"

#include <errno.h>
#include <signal.h>

enum { REFRESH_MS = 100, HINT_EVERY_MS = 10000 };

static volatile sig_atomic_t interrupts, last_interruption;

static void count_interrupt(int signal_number)
{
    last_interruption = signal_number;
    interrupts++;
}

void batch_catch_interrupts(void)
{
    struct sigaction action = {.sa_handler = count_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

int batch_interrupts(void)
{
    return interrupts;
}

int batch_interruption(void)
{
    return last_interruption;
}

typedef struct {
    Client *client;
    const QueuedClusters *clusters;
    Workflow *workflow; /* if set, the one cluster is its manager */
    BatchWatcher watcher;
    JobSource *store;
    ProgressView view;
    int interrupts_obeyed;
    int64_t next_hint_ms;
} AwaitedJobs;

static bool read_progress(const AwaitedJobs *batch, Progress *progress, Error *err)
{
    if (batch->workflow)
        return workflow_progress(batch->workflow, progress, err);

    /* The total is our own count, since the pool may forget a cluster that has ended. */
    Tally sum = {0};
    int64_t total = 0;
    VEC_EACH(each, batch->clusters) {
        total += each->job_count;
        Tally tally;
        if (!job_source_tally(batch->store, each->cluster, each->cluster, &tally, err))
            return false;
        tally_add(&sum, &tally, 1);
    }
    *progress = (Progress){.total = total,
                           .done = sum.succeeded + sum.failed + sum.removed,
                           .failed = sum.failed + sum.removed,
                           .removed = sum.removed,
                           .running = sum.queued[JOB_RUNNING] + sum.queued[JOB_SUSPENDED],
                           .idle = sum.queued[JOB_IDLE] + sum.pending,
                           .held = sum.queued[JOB_HELD],
                           .retried = sum.retried};
    return true;
}

static bool has_had_enough(const AwaitedJobs *batch)
{
    return batch->watcher.has_had_enough && *batch->watcher.has_had_enough;
}

/* The first interrupt lets the jobs end gently, and the next does not. */
static bool obey_interrupts(AwaitedJobs *batch, Error *err)
{
    int count = interrupts + has_had_enough(batch);
    if (count == batch->interrupts_obeyed)
        return true;
    batch->interrupts_obeyed = count;
    Change removal = {.kind = CHANGE_REMOVE,
                      .reason = interrupts ? STR("plimsoll run was interrupted")
                                           : STR("the reader of its output has gone"),
                      .fast = count > 1};
    progress_clear(&batch->view);
    if (interrupts)
        say_aside(removal.fast ? "Killing the jobs."
                               : "Removing the jobs; interrupt again to kill them at once.");
    VEC_EACH(each, batch->clusters) {
        removal.only = (JobId){each->cluster, ANY_PROC};
        if (!client_change(batch->client, &removal, err))
            return false;
    }
    return true;
}

/* A long batch should hear of packing while that can still help it. */
static void hint_at_packing(AwaitedJobs *batch, int32_t cluster)
{
    if (clock_steady_ms() < batch->next_hint_ms)
        return;
    AUTO_ARENA Arena arena = {0};
    Error ignored;
    JobId next = {0};
    const Ad *pool = explaining_pool_slot(false, &arena, &ignored);
    double gain = pool ? ad_get_real(pool, "PlimsollPackingGain", 0) : 0;
    batch->next_hint_ms = clock_steady_ms() + HINT_EVERY_MS;
    if (gain <= 0 || !job_id_parse(str_from(ad_get_string(pool, "PlimsollNextJob", "")), &next) ||
        next.cluster != cluster)
        return;
    batch->next_hint_ms = INT64_MAX;
    progress_clear(&batch->view);
    say_aside(
        "By their use so far, packed jobs would finish about %.1f times sooner: plimsoll qedit %d "
        "PlimsollPack true",
        gain, cluster);
}

static bool let_watcher_look(const AwaitedJobs *batch, bool is_last, Error *err)
{
    const BatchWatcher *watcher = &batch->watcher;
    return !watcher->look || watcher->look(watcher->context, &batch->view, is_last, err);
}

static bool await_rest(AwaitedJobs *batch, Progress *progress, Error *err)
{
    VEC_EACH(each, batch->clusters) {
        for (bool at_rest = false; !at_rest;) {
            if (!obey_interrupts(batch, err) ||
                !client_await(batch->client, each->cluster, each->cluster, REFRESH_MS, &at_rest,
                              err))
                return err->code == ESRCH &&
                       fail(err, "the pool was turned off; the unfinished jobs stay in its queue");
            if (!at_rest && batch->workflow && !workflow_is_stalled(batch->workflow, &at_rest, err))
                return false;
            if (at_rest)
                break;
            if (!read_progress(batch, progress, err) || !let_watcher_look(batch, false, err))
                return false;
            hint_at_packing(batch, each->cluster);
            if (progress->total && !batch->watcher.is_quiet)
                progress_show(&batch->view, progress);
        }
    }
    return read_progress(batch, progress, err);
}

static bool add_cluster(Summary *summary, QueuedCluster queued, Error *err)
{
    AUTO_JOB_SOURCE JobSource *source = job_source_open(
        (JobQuery){.part = FROM_QUEUE_AND_HISTORY, .only = {queued.cluster, ANY_PROC}}, err);
    Tally tally;
    if (!source || !job_source_tally(source, queued.cluster, queued.cluster, &tally, err))
        return false;
    JobId first_pending = {queued.cluster, tally_next_proc(&tally)};
    for (Ad *job; job_source_next(source, &job, err);) {
        if (!job) {
            summary_add_unqueued(summary, first_pending, tally.pending, MAX(tally.removed, 0));
            return true;
        }
        tally.removed -= ad_get_int(job, "JobStatus", 0) == JOB_REMOVED;
        summary_add(summary, job);
    }
    return false;
}

static bool summarise(const AwaitedJobs *batch, Error *err)
{
    double elapsed_s = (double)(clock_steady_ms() - batch->view.began_ms) / 1000;
    AUTO_ARENA Arena arena = {0};
    Error ignored;
    const Ad *pool = explaining_pool_slot(false, &arena, &ignored);
    Summary *summary = summary_new();
    if (batch->watcher.can_be_run_again)
        summary_offer_rerun(summary);
    if (pool)
        summary_compare_with_pool(summary, pool);
    bool whole = !batch->workflow || workflow_summarise(batch->workflow, summary, err);
    for (size_t i = 0; whole && !batch->workflow && i < batch->clusters->count; i++)
        whole = add_cluster(summary, batch->clusters->items[i], err);
    if (whole)
        summary_print(summary, elapsed_s);
    summary_free(summary);
    return whole;
}

static bool follow(AwaitedJobs batch, Progress *progress, Error *err)
{
    AUTO_JOB_SOURCE JobSource *store = batch.store = job_source_open((JobQuery){0}, err);
    batch.view = progress_begin();
    batch.next_hint_ms = batch.view.began_ms + HINT_EVERY_MS;
    bool at_rest = store && await_rest(&batch, progress, err);
    progress_clear(&batch.view);
    if (!at_rest || !let_watcher_look(&batch, true, err))
        return false;
    bool has_ended = progress->done == progress->total;
    if (has_had_enough(&batch) ||
        (batch.watcher.is_quiet && has_ended && (!progress->removed || interrupts)))
        return true;
    return summarise(&batch, err);
}

bool batch_follow(Client *client, const QueuedClusters *clusters, const BatchWatcher *watcher,
                  bool *succeeded, Error *err)
{
    Progress progress = {0};
    bool followed = follow(
        (AwaitedJobs){.client = client, .clusters = clusters, .watcher = *watcher}, &progress, err);
    *succeeded = progress.done - progress.failed == progress.total;
    return followed;
}

bool batch_follow_dag(Client *client, int32_t manager, const char *path, bool *succeeded,
                      Error *err)
{
    Workflow workflow = {.manager = manager, .path = path};
    const QueuedClusters clusters = {&(QueuedCluster){manager, 1}, 1, 1};
    Progress progress;
    return follow((AwaitedJobs){.client = client, .clusters = &clusters, .workflow = &workflow},
                  &progress, err) &&
           workflow_report(&workflow, succeeded, err);
}
