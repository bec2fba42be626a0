#include "cli/survey.h"

#include "cli/workers.h"
#include "base/escape.h"
#include "listing/batches.h"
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
    HoldCodes hold_codes;
} Survey;

/* `job` is the first that is listed, or NULL. */
static void add_title(Survey *survey, const Ad *job)
{
    if (survey->titled || survey->query->surroundings.no_title)
        return;
    survey->titled = true;
    char when[32] = "";
    struct tm date;
    time_t now = job ? int_of(job, NAME("ServerTime"), clock_epoch_s()) : clock_epoch_s();
    if (localtime_r(&now, &date))
        snprintf(when, sizeof when, "%02d/%02d/%02d %02d:%02d:%02d", date.tm_mon + 1, date.tm_mday,
                 date.tm_year % 100, date.tm_hour, date.tm_min, date.tm_sec);

    Buf *out = &survey->query->listing.out;
    buf_add_cstr(out, survey->wanted.is_log ? "\n\n-- Userlog: "
                      : survey->wanted.file ? "\n\n-- Jobads: "
                                            : "\n\n-- Schedd: ");
    if (survey->wanted.file)
        escape_printable(out, str_from(survey->wanted.file));
    else
        buf_printf(out, "%s@%s : <127.0.0.1:0?...", user_name(), host_name());
    buf_printf(out, " @ %s\n", when);
}

static void add_job(Survey *survey, const Ad *job)
{
    add_title(survey, job);
    if (survey->show == SHOW_TOTALS || !survey->query->surroundings.no_summary)
        job_totals_add(&survey->totals, job);
    if (survey->show == SHOW_JOBS)
        listing_add(&survey->query->listing, job);
    else if (survey->show == SHOW_BATCHES)
        batches_add(&survey->batches, job);
    else if (survey->show == SHOW_HOLD_CODES)
        hold_codes_add(&survey->hold_codes, job);
}

static bool scan(Survey *survey, JobSource *source, Error *err)
{
    for (int64_t listed = 0; listed < survey->query->limit;) {
        Ad *job;
        if (!job_source_next(source, &job, err))
            return false;
        if (!job)
            break;
        if (selection_matches(&survey->query->selection, job)) {
            add_job(survey, job);
            listed++;
        }
    }
    return true;
}

/* Whether each cluster that has a job in the listing has all of them there. */
static bool takes_whole_clusters(const Survey *survey)
{
    const Selection *selection = &survey->query->selection;
    VEC_EACH(id, &selection->ids) {
        if (id->proc != ANY_PROC)
            return false;
    }
    return !selection->constraint && !survey->wanted.status && survey->query->limit == INT64_MAX;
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

static bool gather(Survey *survey, JobSource *source, Error *err)
{
    const Selection *selection = &survey->query->selection;
    bool tallied = survey->show == SHOW_TOTALS && !survey->wanted.file &&
                   takes_whole_clusters(survey) && !selection->owners.count &&
                   selection->ids.count <= 1 && !survey->names_dag;
    return tallied ? read_tally(source, selection_scope(selection).cluster, &survey->totals, err)
                   : scan(survey, source, err);
}

static bool add_summary(Survey *survey, JobSource *source, Error *err)
{
    Buf *out = &survey->query->listing.out;
    JobTotals everybody = {0};
    if (!survey->wanted.file && !read_tally(source, 0, &everybody, err))
        return false;
    buf_add_repeated(out, '\n', survey->show != SHOW_TOTALS);
    job_totals_write(out, &survey->totals, "query");
    if (!survey->wanted.file) {
        job_totals_write(out, &everybody, "all users");
        workers_add_summary(out);
    }
    buf_add_char(out, '\n');
    return true;
}

/* Finding a DAG's nodes takes a scan of the whole queue, which an ordinary cluster is spared. */
static bool look_for_dag(Survey *survey, Error *err)
{
    Selection *selection = &survey->query->selection;
    VEC_EACH(id, &selection->ids) {
        AUTO_JOB_SOURCE JobSource *source =
            job_source_open((JobQuery){.only = {id->cluster, 0}}, err);
        Ad *first;
        if (!source || !job_source_next(source, &first, err))
            return false;
        survey->names_dag |= first && job_is_manager(first);
    }
    selection->with_dag_nodes &= survey->names_dag;
    return true;
}

static bool show_queue(Survey *survey, Error *err)
{
    Query *query = survey->query;
    Selection *selection = &query->selection;
    bool dag_matters = selection->with_dag_nodes || survey->show == SHOW_TOTALS;
    if (dag_matters && !survey->wanted.file && !look_for_dag(survey, err))
        return false;

    survey->wanted.only = selection_scope(selection);
    survey->wanted.shown_whole = query->listing.whole;
    AUTO_JOB_SOURCE JobSource *source = job_source_open(survey->wanted, err);
    if (!source || !gather(survey, source, err))
        return false;

    add_title(survey, NULL);
    if (survey->show == SHOW_BATCHES)
        batches_list(&survey->batches, &query->listing, takes_whole_clusters(survey));
    else if (survey->show == SHOW_HOLD_CODES)
        hold_codes_list(&survey->hold_codes, &query->listing);
    else if (survey->show == SHOW_TOTALS && query->surroundings.no_summary)
        listing_add(&query->listing, job_totals_ad(&query->arena, &survey->totals));
    listing_finish(&query->listing);
    return query->surroundings.no_summary || add_summary(survey, source, err);
}

bool survey_queue(Query *query, JobQuery wanted, Show show, Error *err)
{
    Survey survey = {query, wanted, show, .batches.arena = &query->arena,
                     .hold_codes.jobs.arena = &query->arena};
    bool shown = show_queue(&survey, err);
    batches_free(&survey.batches);
    return shown;
}
