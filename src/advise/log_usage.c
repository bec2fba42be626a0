#include "advise/log_usage.h"

#include "advise/interruption.h"
#include "advise/use.h"
#include "base/map.h"
#include "eventlog/logged_job.h"
#include "job/attributes.h"
#include "sizing/timeline.h"

#include <math.h>

typedef struct {
    const char *name;
    Map open_jobs;
    LoggedJob *first; /* is kept to the end, when it is known whether it was alone */
    size_t job_count;
    int64_t latest_ms;
    JobSink sink;
    Arena arena; /* of the ad being handed over */
} Log;

/* Each reading holds until the next. One or two of them make no picture. */
static void put_timeline(Ad *ad, const LoggedJob *job)
{
    int64_t step_ms = job->run_ms / TIMELINE_MAX_POINTS + 1, mib = 0;
    if (job->readings.count < 3 || job->run_ms < 1000)
        return;
    AUTO_BUF Buf text = {0};
    buf_add_int(&text, step_ms);
    size_t next = 0;
    for (int point = 1; point <= TIMELINE_MAX_POINTS; point++) {
        for (int64_t end_ms = job->started_ms + point * step_ms;
             next < job->readings.count && job->readings.items[next].epoch_ms <= end_ms; next++)
            mib = job->readings.items[next].mib;
        buf_add_char(&text, point == 1 ? ':' : ',');
        buf_add_int(&text, mib);
    }
    ad_set_str(ad, "MemoryTimeline", buf_str(&text));
}

static InterruptionKind kind_of(const LoggedStop *stop)
{
    InterruptionKind kind = interruption_kind(stop->code, stop->subcode, stop->reason);
    if (stop->slot_mib > 0 && stop->peak_mib > stop->slot_mib && interruption_is_vague(kind))
        return INTERRUPTED_FOR_MEMORY;
    bool was_evicted = kind == INTERRUPTED_UNRECORDED && !stop->is_hold;
    return was_evicted ? INTERRUPTED_BY_EVICTION : kind;
}

/* A log knows each run's length, slot and end, where an ad leaves them to be estimated. */
static void put_interruptions(Ad *ad, const LoggedJob *job)
{
    ad_set_text(ad, ATTR_LOGGED_INTERRUPTIONS, "[]");
    double lost_s = 0, lost_mib_s = 0;
    int lost_runs = 0;
    bool last_run_lost = false;
    VEC_EACH(stop, &job->stops) {
        InterruptionKind kind = kind_of(stop);
        attribute_count(ad, ATTR_LOGGED_INTERRUPTIONS, str_from(interruption_key(kind)));
        if (kind != INTERRUPTED_FOR_MEMORY)
            continue;
        double slot_mib =
            stop->slot_mib > 0 ? stop->slot_mib : (double)interruption_limit_mib(stop->reason);
        if (!stop->run || stop->run == job->starts) {
            last_run_lost = stop->run || job->status == JOB_HELD || job->last_status == JOB_HELD;
            /* In an older log, only the reason tells what a held job has outgrown. */
            if (last_run_lost && slot_mib > 0 && job->slot_mib <= 0 && job->request_mib <= 0)
                ad_set_real(ad, "MemoryProvisioned", slot_mib);
            continue;
        }
        if (slot_mib <= 0)
            slot_mib = job->slot_mib > 0 ? MIN(job->slot_mib, job->peak_mib) : job->peak_mib;
        lost_runs++;
        lost_s += (double)stop->run_ms / 1000;
        lost_mib_s += (double)stop->run_ms / 1000 * slot_mib;
    }
    ad_set_bool(ad, ATTR_LOGGED_LAST_RUN_LOST, last_run_lost);
    if (lost_runs) {
        ad_set_real(ad, ATTR_LOGGED_LOST_SECONDS, lost_s);
        ad_set_real(ad, ATTR_LOGGED_LOST_MIB_SECONDS, lost_mib_s);
    }
}

static Ad *describe(Log *log, const LoggedJob *job)
{
    Ad *ad = logged_job_ad(&log->arena, job);
    ad_set_string(ad, "UserLog", log->name);
    ad_set_bool(ad, "AloneInLog", log->job_count == 1);
    ad_set_int(ad, "ServerTime", (job->started_ms + job->run_ms) / 1000);
    if (!job->saw_submit)
        ad_remove(ad, "QDate");
    if (job->peak_mib > 0)
        ad_set_int(ad, "MemoryUsage", (int64_t)ceil(MIN(job->peak_mib, 1e15)));
    if (job->first_request_mib < job->request_mib)
        ad_set_real(ad, "PlimsollFirstRequestMemory", job->first_request_mib);
    if (job->host && (strstr(job->host, "sock=") || strstr(job->host, "addrs=")))
        ad_set_bool(ad, ATTR_LOGGED_BY_HTCONDOR, true);
    put_interruptions(ad, job);
    put_timeline(ad, job);
    return ad;
}

static void hand_over(Log *log, LoggedJob *job)
{
    arena_reset(&log->arena);
    log->sink.take(log->sink.context, describe(log, job));
    logged_job_clear(job);
    free(job);
}

/* A job that is still running is taken as it was at the log's latest event. */
static void end_run(const Log *log, LoggedJob *job)
{
    if (job->status == JOB_RUNNING || job->status == JOB_SUSPENDED)
        job->run_ms = log->latest_ms - job->started_ms;
}

static void close_job(Log *log, LoggedJob *job)
{
    end_run(log, job);
    map_remove(&log->open_jobs, MAP_KEY(job->id));
    if (job != log->first)
        hand_over(log, job);
}

static LoggedJob *open_job(Log *log, JobId id)
{
    LoggedJob *job = xcalloc(1, sizeof *job);
    job->id = id;
    map_put(&log->open_jobs, MAP_KEY(job->id), job);
    if (!log->job_count++)
        log->first = job;
    return job;
}

static void take_event(Log *log, const Event *event)
{
    if (event->job.cluster < 0 || event->job.proc < 0)
        return;
    LoggedJob *job = map_get(&log->open_jobs, MAP_KEY(event->job));
    /* A new pool, or another that shares the log, uses the same ids. */
    if (job && event->kind == EVENT_SUBMIT && job->saw_submit && job->starts) {
        close_job(log, job);
        job = NULL;
    }
    log->latest_ms = event->epoch_ms;
    /* A log may have lost its start; but the later kinds may also trail a job that has ended. */
    if (!job && event->kind > EVENT_IMAGE_SIZE)
        return;
    job = job ? job : open_job(log, event->job);
    logged_job_follow(job, event);
    if (event_ends_job(event))
        close_job(log, job);
}

bool log_usage_read(EventReader *reader, const char *log_name, JobSink sink, Error *err)
{
    Log log = {.name = log_name, .sink = sink};
    Event event;
    EventStatus status;
    while ((status = event_reader_next(reader, &event, err)) == EVENT_READ)
        take_event(&log, &event);

    MAP_EACH(entry, &log.open_jobs) {
        end_run(&log, entry->value);
        if (entry->value != log.first)
            hand_over(&log, entry->value);
    }
    if (log.first)
        hand_over(&log, log.first);
    map_free(&log.open_jobs);
    arena_free(&log.arena);
    return status != EVENT_FAILED;
}
