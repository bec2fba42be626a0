#include "pool/queue/entries.h"

#include "classad/lines.h"
#include "job/events.h"
#include "pool/logs/posting.h"
#include "pool/queue/admission.h"
#include "pool/queue/changes.h"
#include "pool/queue/spooled.h"
#include "pool/runs/autosize.h"
#include "pool/runs/runs.h"
#include "pool/runs/shapes.h"

enum { SLICE_JOBS = 256 };

bool queue_open_row(Pool *pool, const JobRow *row, Entry *entry)
{
    Cluster *cluster = cluster_find(pool, row->id.cluster);
    if (!cluster)
        return false;
    *entry = (Entry){.cluster = cluster,
                     .row = *row,
                     .job = {.id = row->id,
                             .ad = ad_new(&pool->scratch, cluster->ad),
                             .state = row->state,
                             .shown = row->state}};
    ad_add_lines(entry->job.ad, row->ad, SYNTAX_STORED);
    if (row->state.status)
        entry->tally = job_tally(&entry->job);
    return true;
}

bool queue_load(Pool *pool, JobId id, Entry *entry)
{
    arena_reset(&pool->scratch);
    JobRows rows = store_get_jobs(pool->store, JOBS_ALL, key_range(id), 1, &pool->scratch);
    return rows.count && queue_open_row(pool, &rows.items[0], entry);
}

bool queue_walk(Pool *pool, QueueWalk *walk, QueueVisitor *visit, void *context)
{
    AUTO_ARENA Arena slice = {0};
    KeyRange keys = {walk->first_key, walk->last_key ? walk->last_key : INT64_MAX};
    JobRows rows = store_get_jobs(pool->store, walk->filter, keys, SLICE_JOBS, &slice);
    Site site = pool_site(pool);
    LastSettled last_settled = {0};
    VEC_EACH(row, &rows) {
        Entry entry;
        arena_reset(&pool->scratch);
        clusters_trim(pool);
        if (queue_open_row(pool, row, &entry)) {
            entry.last_settled = &last_settled;
            visit(pool, &site, &entry, context);
        }
        walk->first_key = job_key(row->id) + 1;
    }
    return rows.count == SLICE_JOBS;
}

/* Adds the notice to a nested ad of them, by rule. False if it was there already. */
static bool note_once(Ad *ad, const char *attribute, const JobNotice *notice)
{
    const Expr *old = ad_get_expr(ad, attribute);
    const Ad *noted = old && old->kind == EXPR_RECORD ? old->record : NULL;
    if (noted && ad_has(noted, notice->rule))
        return false;
    Ad *notes = noted ? ad_copy(ad->arena, noted) : ad_new(ad->arena, NULL);
    ad_set_string(notes, notice->rule, notice->text);
    ad_set_expr(ad, attribute, expr_from_value(ad->arena, (Value){.type = VALUE_AD, .ad = notes}));
    return true;
}

/* A warning is about one job. A rule that cannot be evaluated is reported once for its cluster. */
static void report_notices(Pool *pool, const Site *site, Entry *entry)
{
    VEC_EACH(notice, &entry->job.notices) {
        if (notice->warn_only ? !note_once(entry->job.ad, "PlimsollWarnings", notice)
                              : !note_once(entry->cluster->ad, "PlimsollUnevaluable", notice))
            continue;
        cluster_changed(pool, entry->cluster, !notice->warn_only);
        job_log(site, &entry->job, EVENT_GENERIC, str_from(notice->text));
        pool_log(pool, "job %s: %s", job_id_text(entry->job.id).text, notice->text);
    }
}

static bool rows_equal(const JobRow *a, const JobRow *b)
{
    return job_state_equal(&a->state, &b->state) && a->priority == b->priority &&
           str_equal(a->shape, b->shape) && str_equal(a->ad, b->ad);
}

/* Returns whether the job differs from what was loaded. */
static bool write_row(Pool *pool, const Site *site, const Entry *entry)
{
    const Job *job = &entry->job;
    AUTO_BUF Buf text = {0};
    AUTO_BUF Buf shape = {0};
    ad_store(&text, job->ad);
    if (job->startable)
        shape_describe(&shape, site, job);
    JobRow row = {.id = job->id,
                  .state = job->state,
                  .priority = job->startable ? ad_get_int(job->ad, "JobPrio", 0) : 0,
                  .shape = buf_str(&shape),
                  .ad = buf_str(&text)};
    if (job->leaves)
        store_move_to_history(pool->store, &row);
    else if (!rows_equal(&row, &entry->row))
        store_put_job(pool->store, &row);
    else
        return false;

    shape_touch(pool, entry->row.shape);
    shape_touch(pool, row.shape);
    pool->commit_due |= job->startable;
    return true;
}

static void update_tally(Pool *pool, Entry *entry)
{
    Tally tally = job_tally(&entry->job);
    tally_add(&entry->cluster->tally, &entry->tally, -1);
    tally_add(&entry->cluster->tally, &tally, 1);
    cluster_changed(pool, entry->cluster, false);
    admission_consider(pool, entry->cluster);
}

static bool follows(const LastSettled *last_settled, const Job *job)
{
    const Job *first = &last_settled->job;
    return job->id.cluster == first->id.cluster && job->state.status == first->state.status &&
           job->state.run == first->state.run && job->state.attempt == first->state.attempt &&
           precedent_covers(&last_settled->precedent, job->ad);
}

static void settle(const Site *site, Job *job, LastSettled *last_settled)
{
    if (last_settled && follows(last_settled, job)) {
        job_settle_like(job, &last_settled->job);
        return;
    }
    job_settle(site, job);
    if (!last_settled)
        return;
    *last_settled = (LastSettled){precedent_of(job->ad), *job};
    VEC_EACH(notice, &job->notices) {
        if (notice->warn_only) /* each job must have its own warning */
            last_settled->precedent = (Precedent){0};
    }
}

void queue_save(Pool *pool, const Site *site, Entry *entry)
{
    Job *job = &entry->job;
    settle(site, job, entry->last_settled);
    report_notices(pool, site, entry);
    post_events(pool, site, entry);
    if (job->state.run == RUN_OVER && entry->row.state.run != RUN_OVER)
        post_epoch(pool, site, job);
    autosize_observe(pool, site, entry);
    if (write_row(pool, site, entry))
        update_tally(pool, entry);
    if (job->leaves)
        post_departure(pool, site, entry);

    if (job->state.run == RUN_STOPPING && entry->row.state.run != RUN_STOPPING)
        run_order_change(pool, job->id);
    if (job->leaves && ad_find_own(job->ad, NAME("SpooledOutputFiles")))
        VEC_PUSH(&pool->departed, job->id);
    if (job->leaves)
        spooled_note_departure(pool, job);
    if (job->state.status == JOB_REMOVED && (job->leaves || entry->row.state.status != JOB_REMOVED))
        changes_remove_dependants(pool, job);
}
