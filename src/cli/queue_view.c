#include "cli/queue_view.h"

#include "base/escape.h"
#include "cli/followers.h"
#include "cli/workers.h"
#include "listing/batches.h"
#include "listing/dag_tree.h"
#include "listing/hold_codes.h"
#include "listing/job_totals.h"
#include "sys/clock.h"
#include "sys/identity.h"

#include <stdio.h>

typedef struct {
    Query *query;
    JobQuery wanted;
    Show show;
    bool names_dag; /* in the pool */
    bool titled;
    JobTotals totals;
    Batches batches;
    DagTree tree;
    HoldCodes hold_codes;
} QueueView;

/* `job` is the first that is listed, or NULL. */
static void add_title(QueueView *view, const Ad *job)
{
    if (view->titled || view->query->surroundings.no_title)
        return;
    view->titled = true;
    char when[32] = "";
    struct tm date;
    time_t now = job ? int_of(job, NAME("ServerTime"), clock_epoch_s()) : clock_epoch_s();
    if (localtime_r(&now, &date))
        snprintf(when, sizeof when, "%02d/%02d/%02d %02d:%02d:%02d", date.tm_mon + 1, date.tm_mday,
                 date.tm_year % 100, date.tm_hour, date.tm_min, date.tm_sec);

    Buf *out = &view->query->listing.out;
    buf_add_cstr(out, view->wanted.is_log ? "\n\n-- Userlog: "
                      : view->wanted.file ? "\n\n-- Jobads: "
                                          : "\n\n-- Schedd: ");
    if (view->wanted.file)
        escape_printable(out, str_from(view->wanted.file));
    else
        buf_printf(out, "%s@%s : <127.0.0.1:0?...", user_name(), host_name());
    buf_printf(out, " @ %s\n", when);
}

static void add_job(QueueView *view, const Ad *job)
{
    add_title(view, job);
    if (view->show == SHOW_TOTALS || !view->query->surroundings.no_summary)
        job_totals_add(&view->totals, job);
    if (view->show == SHOW_JOBS)
        listing_add(&view->query->listing, job);
    else if (view->show == SHOW_DAG_TREE)
        dag_tree_add(&view->tree, &view->query->listing, job);
    else if (view->show == SHOW_BATCHES)
        batches_add(&view->batches, job);
    else if (view->show == SHOW_HOLD_CODES)
        hold_codes_add(&view->hold_codes, job);
}

static bool scan(QueueView *view, JobSource *source, Error *err)
{
    for (int64_t listed = 0; listed < view->query->limit; listed++) {
        Ad *job;
        if (!job_source_next(source, &job, err))
            return false;
        if (!job)
            break;
        add_job(view, job);
    }
    return true;
}

/* Whether each cluster that has a job in the listing has all of them there. */
static bool takes_whole_clusters(const QueueView *view)
{
    const Selection *selection = &view->query->selection;
    VEC_EACH(id, &selection->ids) {
        if (id->proc != ANY_PROC)
            return false;
    }
    return !selection->constraint && !view->wanted.status && view->query->limit == INT64_MAX;
}

/* `cluster` may be 0, for the whole queue. */
static bool read_tally(JobSource *source, int32_t cluster, JobTotals *totals, Error *err)
{
    Tally tally;
    if (!job_source_tally(source, cluster, cluster ? cluster : INT32_MAX, &tally, err))
        return false;
    memcpy(totals->jobs, tally.queued, sizeof totals->jobs);
    return true;
}

static bool gather(QueueView *view, JobSource *source, Error *err)
{
    const Selection *selection = &view->query->selection;
    bool tallied = view->show == SHOW_TOTALS && !view->wanted.file && takes_whole_clusters(view) &&
                   !selection->owners.count && selection->ids.count <= 1 && !view->names_dag;
    return tallied ? read_tally(source, selection_scope(selection).cluster, &view->totals, err)
                   : scan(view, source, err);
}

static bool add_summary(QueueView *view, JobSource *source, Error *err)
{
    Buf *out = &view->query->listing.out;
    JobTotals everybody = {0};
    if (!view->wanted.file && !read_tally(source, 0, &everybody, err))
        return false;
    buf_add_repeated(out, '\n', view->show != SHOW_TOTALS);
    job_totals_write(out, &view->totals, "query");
    if (!view->wanted.file) {
        job_totals_write(out, &everybody, "all users");
        workers_add_summary(out);
        if (view->show != SHOW_TOTALS && !view->wanted.status &&
            !followers_add_notes(out, source, &view->query->selection, err))
            return false;
    }
    buf_add_char(out, '\n');
    return true;
}

/* Finding a DAG's nodes takes a scan of the whole queue, which an ordinary cluster is spared. */
static bool look_for_dag(QueueView *view, Error *err)
{
    Selection *selection = &view->query->selection;
    VEC_EACH(id, &selection->ids) {
        AUTO_JOB_SOURCE JobSource *source =
            job_source_open((JobQuery){.only = {id->cluster, 0}}, err);
        Ad *first;
        if (!source || !job_source_next(source, &first, err))
            return false;
        view->names_dag |= first && job_is_manager(first);
    }
    selection->with_dag_nodes &= view->names_dag;
    return true;
}

/* A suspended job keeps its slot. A scan for one state is the faster, so it stays if that will do.
 */
static bool include_suspended(QueueView *view, Error *err)
{
    if (!view->wanted.file) {
        AUTO_JOB_SOURCE JobSource *source = job_source_open((JobQuery){0}, err);
        JobTotals everybody;
        if (!source || !read_tally(source, 0, &everybody, err))
            return false;
        if (!everybody.jobs[JOB_SUSPENDED])
            return true;
    }
    view->wanted.status = 0;
    selection_require(&view->query->selection,
                      "JobStatus == 2 || JobStatus == 6 || JobStatus == 7");
    return true;
}

static bool show_queue(QueueView *view, Error *err)
{
    Query *query = view->query;
    Selection *selection = &query->selection;
    bool dag_matters = selection->with_dag_nodes || view->show == SHOW_TOTALS;
    if (dag_matters && !view->wanted.file && !look_for_dag(view, err))
        return false;
    if (view->wanted.status == JOB_RUNNING && !include_suspended(view, err))
        return false;

    view->wanted.selection = selection;
    view->wanted.shown_whole = query->listing.whole;
    AUTO_JOB_SOURCE JobSource *source = job_source_open(view->wanted, err);
    bool gathered = source && gather(view, source, err);
    dag_tree_finish(&view->tree, &query->listing);
    if (!gathered)
        return false;

    add_title(view, NULL);
    if (view->show == SHOW_BATCHES)
        batches_list(&view->batches, &query->listing, takes_whole_clusters(view));
    else if (view->show == SHOW_HOLD_CODES)
        hold_codes_list(&view->hold_codes, &query->listing);
    else if (view->show == SHOW_TOTALS && query->surroundings.no_summary)
        listing_add(&query->listing, job_totals_ad(&query->arena, &view->totals));
    listing_finish(&query->listing);
    return query->surroundings.no_summary || add_summary(view, source, err);
}

bool queue_view_show(Query *query, JobQuery wanted, Show show, Error *err)
{
    QueueView view = {query,
                      wanted,
                      show,
                      .batches.arena = &query->arena,
                      .tree.arena = &query->arena,
                      .hold_codes.jobs.arena = &query->arena};
    bool shown = show_queue(&view, err);
    batches_free(&view.batches);
    return shown;
}
