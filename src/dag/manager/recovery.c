/*
 * What the nodes log may have missed, the pool's store knows: which jobs a manager submitted, and
 * how each ended. Only the results of scripts are in the log alone.
 */
#include "dag/manager/run.h"

#include <errno.h>

/* The store is the pool's, so whatever is wrong with it is for the pool to mend. */
static bool blame_pool(bool done, Error *err)
{
    if (!done)
        err->code = EAGAIN;
    return done;
}

typedef void JobVisitor(DagRun *run, const ScannedJob *job, void *context);

static bool visit_jobs(DagRun *run, ScanSpec spec, JobVisitor *visit, void *context, Error *err)
{
    JobScan *scan = job_scan_open(run->store, spec);
    const ScannedJob *job;
    bool scanned;
    while ((scanned = job_scan_next(scan, &job, err)) && job)
        visit(run, job, context);
    job_scan_close(scan);
    return blame_pool(scanned, err);
}

bool recovery_connect(DagRun *run, Error *err)
{
    if (run->store)
        store_reader_close(run->store);
    client_close(run->client);
    run->next_cluster = run->reserved_end = 0;
    run->client = client_connect(run->home, START_AFTER_CRASH, err);
    run->store = run->client ? store_reader_open(run->home, err) : NULL;
    return run->client && blame_pool(run->store != NULL, err);
}

static void note_own_job(DagRun *run, const ScannedJob *job, void *has_begun)
{
    *(bool *)has_begun = ad_has(job->ad, ATTR_DAG_BUSY);
    run->own_job = ad_flatten(&run->arena, job->ad);
    run->program = arena_cstr(&run->arena, str_from(ad_get_string(job->ad, "Cmd", "")));
}

bool recovery_read_own_job(DagRun *run, bool *has_begun, Error *err)
{
    *has_begun = false;
    run->own_job = ad_new(&run->arena, NULL);
    return visit_jobs(run, (ScanSpec){SCAN_QUEUE, {run->id, 0}}, note_own_job, has_begun, err);
}

bool recovery_is_removed(DagRun *run, bool *is_removed, Error *err)
{
    Tally tally = {0};
    bool read = store_tally(run->store, run->id, run->id, &tally, err);
    *is_removed = tally.queued[JOB_REMOVED] || tally.removed;
    return blame_pool(read, err);
}

typedef struct {
    int32_t manager, last_cluster;
    VEC(Record) found;
} JobSearch;

static void note_if_of_node(DagRun *run, const ScannedJob *job, void *context)
{
    JobSearch *search = context;
    if (job->id.cluster <= search->manager || job->id.cluster == search->last_cluster)
        return;
    search->last_cluster = job->id.cluster;
    if (ad_get_int(job->ad, "DAGManJobId", 0) != search->manager ||
        strcmp(ad_get_string(job->ad, "DAGManNodesLog", ""), run->nodes_log.path) != 0)
        return;
    const Node *node =
        map_get(&run->dag.by_name, str_from(ad_get_string(job->ad, "DAGNodeName", "")));
    int64_t job_count = ad_get_int(job->ad, "TotalSubmitProcs", 1);
    int64_t retry = ad_get_int(job->ad, "DAGManNodeRetry", 0);
    if (node)
        VEC_PUSH(&search->found, (Record){RECORD_FOUND, node, job->id.cluster,
                                          (int)MAX(job_count, 1), (int)MAX(retry, 0)});
}

static int compare_clusters(const void *left, const void *right)
{
    return ((const Record *)left)->cluster - ((const Record *)right)->cluster;
}

/* The queue is read before the history, so no job slips between them. */
bool recovery_find_jobs(DagRun *run, int32_t manager, bool *has_any, Error *err)
{
    static const ScanTable tables[] = {SCAN_QUEUE, SCAN_HISTORY};
    JobSearch search = {.manager = manager};
    bool scanned = true;
    for (size_t i = 0; scanned && i < COUNT_OF(tables); i++)
        scanned = visit_jobs(run, (ScanSpec){tables[i]}, note_if_of_node, &search, err);
    VEC_SORT(&search.found, compare_clusters);
    VEC_EACH(record, &search.found) {
        if (scanned && dag_progress_lacks(&run->progress, record))
            nodes_log_record(&run->nodes_log, &run->progress, *record);
    }
    *has_any = search.found.count > 0;
    VEC_FREE(&search.found);
    return scanned;
}

static void note_if_ended(DagRun *run, const ScannedJob *job, void *node)
{
    Record record = {RECORD_JOB_ENDED, node, job->id.cluster, RETURN_REMOVED, job->id.proc};
    if (job->status == JOB_COMPLETED)
        record.value = ad_get_bool(job->ad, "ExitBySignal", false)
                           ? -(int)ad_get_int(job->ad, "ExitSignal", 1)
                           : (int)ad_get_int(job->ad, "ExitCode", 0);
    if (dag_progress_lacks(&run->progress, &record))
        nodes_log_record(&run->nodes_log, &run->progress, record);
}

static bool reconcile_node(DagRun *run, Node *node, Error *err)
{
    const NodeState *state = &run->progress.nodes[node->id];
    JobId all = {state->cluster, ANY_PROC};
    Tally tally = {0};
    if (!blame_pool(store_tally(run->store, all.cluster, all.cluster, &tally, err), err))
        return false;
    int64_t unended = tally.pending + tally_in_queue(&tally) - tally.queued[JOB_COMPLETED];
    if (unended >= state->jobs_left)
        return true;
    if (!visit_jobs(run, (ScanSpec){SCAN_QUEUE, all, JOB_COMPLETED}, note_if_ended, node, err) ||
        !visit_jobs(run, (ScanSpec){SCAN_HISTORY, all}, note_if_ended, node, err))
        return false;

    /* History keeps no job that was never let into the queue, nor any for ever. */
    Record end = {tally.submitted ? RECORD_ENDED : RECORD_WITHDRAWN, node, all.cluster,
                  tally.succeeded < tally.submitted ? RETURN_REMOVED : 0};
    if (!unended && state->stage == STAGE_QUEUED)
        nodes_log_record(&run->nodes_log, &run->progress, end);
    return true;
}

/* In the order of their submission, which those that are withdrawn then keep. */
bool recovery_reconcile(DagRun *run, Error *err)
{
    AUTO_VEC VEC(Record) queued = {0};
    MAP_EACH(entry, &run->progress.by_cluster) {
        const NodeState *state = entry->value;
        VEC_PUSH(&queued, (Record){.node = run->dag.nodes.items[state - run->progress.nodes],
                                   .cluster = state->cluster});
    }
    VEC_SORT(&queued, compare_clusters);
    VEC_EACH(each, &queued) {
        if (!reconcile_node(run, run->dag.nodes.items[each->node->id], err))
            return false;
    }
    return true;
}

bool trouble_may_pass(int code)
{
    static const int codes[] = {EAGAIN, ENOSPC, EDQUOT, EIO,       ESTALE,    ENOTCONN,
                                EMFILE, ENFILE, ENOMEM, ETIMEDOUT, EHOSTDOWN, ECONNABORTED};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (code == codes[i])
            return true;
    }
    return false;
}
