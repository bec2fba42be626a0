#include "advise/log_usage.h"

#include "advise/use.h"
#include "job/attributes.h"
#include "sizing/timeline.h"

typedef struct {
    int64_t epoch_ms;
    int64_t mib;
} Reading;

typedef struct {
    JobId id;
    JobStatus status, last_status;
    int starts;
    bool by_htcondor;
    int hold_subcode;
    VEC(int) hold_codes;
    char *dag_node;
    int64_t started_ms, run_ms, latest_ms;
    double peak_mib; /* over all its runs */
    double first_request_mib, request_mib, slot_mib;
    VEC(Reading) readings; /* of the latest run */
} LoggedJob;

typedef struct {
    const char *name;
    Map open_jobs;
    LoggedJob *first; /* is kept to the end, when it is known whether it was alone */
    size_t job_count;
    int64_t latest_ms;
    SeenJobs *seen;
    JobSink sink;
    Arena arena; /* of the ad being handed over */
} Log;

static void enter(LoggedJob *job, JobStatus status, int64_t epoch_ms)
{
    if (job->status == JOB_RUNNING)
        job->run_ms = epoch_ms - job->started_ms;
    job->last_status = job->status;
    job->status = status;
}

static void note_request(LoggedJob *job, double mib)
{
    job->request_mib = mib > 0 ? mib : job->request_mib;
    if (job->first_request_mib <= 0)
        job->first_request_mib = job->request_mib;
}

static void note_table(LoggedJob *job, const Event *event)
{
    const EventResource *memory = event_resource(event, "Memory");
    if (!memory)
        return;
    job->peak_mib = MAX(job->peak_mib, memory->usage);
    job->slot_mib = MAX(memory->allocated, 0);
    /* The start of a run shows only the slot, which outdates the request of any run before. */
    if (event->kind == EVENT_EXECUTE)
        job->request_mib = 0;
    note_request(job, memory->request);
}

static void note_reading(LoggedJob *job, const Event *event)
{
    int64_t mib =
        event->memory_mib >= 0 ? event->memory_mib : divide_up(MAX(event->rss_kib, 0), KIB);
    job->peak_mib = MAX(job->peak_mib, (double)mib);
    VEC_PUSH(&job->readings, (Reading){event->epoch_ms, mib});
}

static void note_update(LoggedJob *job, const Event *event)
{
    double old_mib = 0, mib = 0;
    if (!str_is(event->attribute, "RequestMemory") || !str_to_double(event->new_value, &mib))
        return;
    if (str_to_double(event->old_value, &old_mib))
        note_request(job, old_mib);
    if (job->status == JOB_RUNNING) {
        note_request(job, mib);
        job->slot_mib = MAX(job->slot_mib, mib);
    }
}

static void follow(LoggedJob *job, const Event *event)
{
    job->latest_ms = event->epoch_ms;
    note_table(job, event);
    switch (event->kind) {
    case EVENT_SUBMIT:
        if (event->dag_node.len && !job->dag_node)
            job->dag_node = strndup(event->dag_node.ptr, event->dag_node.len);
        break;
    case EVENT_EXECUTE:
        enter(job, JOB_RUNNING, event->epoch_ms);
        job->started_ms = event->epoch_ms;
        job->readings.count = 0;
        job->starts++;
        job->by_htcondor =
            str_find(event->host, STR("sock=")) >= 0 || str_find(event->host, STR("addrs=")) >= 0;
        break;
    case EVENT_IMAGE_SIZE:
        note_reading(job, event);
        break;
    case EVENT_ATTRIBUTE_UPDATE:
        note_update(job, event);
        break;
    case EVENT_HELD:
        enter(job, JOB_HELD, event->epoch_ms);
        VEC_PUSH(&job->hold_codes, event->code);
        job->hold_subcode = event->subcode;
        break;
    case EVENT_EVICTED:
    case EVENT_RELEASED:
        enter(job, JOB_IDLE, event->epoch_ms);
        break;
    case EVENT_TERMINATED:
    case EVENT_ABORTED:
        enter(job, event->kind == EVENT_ABORTED ? JOB_REMOVED : JOB_COMPLETED, event->epoch_ms);
        break;
    default:
        break;
    }
}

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

static void put_holds(Ad *ad, const LoggedJob *job)
{
    if (!job->hold_codes.count)
        return;
    bool held = job->status == JOB_HELD;
    ad_set_int(ad, held ? "HoldReasonCode" : "LastHoldReasonCode", VEC_LAST(&job->hold_codes));
    ad_set_int(ad, held ? "HoldReasonSubCode" : "LastHoldReasonSubCode", job->hold_subcode);
    ad_set_int(ad, "NumHolds", (int64_t)job->hold_codes.count);
    VEC_EACH(code, &job->hold_codes)
        attribute_count(ad, "NumHoldsByReason", str_from(hold_code_name((ReasonCode)*code)));
}

static void put_size(Ad *ad, const char *name, double mib)
{
    if (mib > 0)
        ad_set_int(ad, name, (int64_t)MIN(mib + 0.999, 1e15));
}

static Ad *describe(Log *log, const LoggedJob *job)
{
    Ad *ad = ad_new(&log->arena, NULL);
    ad_set_int(ad, "ClusterId", job->id.cluster);
    ad_set_int(ad, "ProcId", job->id.proc);
    ad_set_string(ad, "UserLog", log->name);
    ad_set_bool(ad, "AloneInLog", log->job_count == 1);
    if (job->dag_node)
        ad_set_string(ad, "DAGNodeName", job->dag_node);
    ad_set_int(ad, "JobStatus", job->status);
    ad_set_int(ad, "LastJobStatus", job->last_status);
    ad_set_int(ad, "EnteredCurrentStatus", job->latest_ms / 1000);
    ad_set_int(ad, "NumJobStarts", job->starts);
    ad_set_real(ad, "RemoteWallClockTime", (double)job->run_ms / 1000);
    put_size(ad, "MemoryUsage", job->peak_mib);
    put_size(ad, "RequestMemory", job->request_mib);
    put_size(ad, "MemoryProvisioned", job->slot_mib);
    if (job->first_request_mib < job->request_mib)
        put_size(ad, "PlimsollFirstRequestMemory", job->first_request_mib);
    if (job->by_htcondor)
        ad_set_bool(ad, ATTR_LOGGED_BY_HTCONDOR, true);
    put_holds(ad, job);
    put_timeline(ad, job);
    return ad;
}

static bool is_repeat(SeenJobs *seen, const LoggedJob *job)
{
    int64_t key[] = {job_key(job->id), job->latest_ms / 1000, (int64_t)job->peak_mib};
    if (map_get(&seen->jobs, MAP_KEY(key))) {
        seen->repeats++;
        return true;
    }
    map_put(&seen->jobs, arena_str(seen->jobs.arena, MAP_KEY(key)), seen);
    return false;
}

static void hand_over(Log *log, LoggedJob *job)
{
    if (job->status == JOB_RUNNING)
        job->run_ms = log->latest_ms - job->started_ms;
    if (!is_repeat(log->seen, job)) {
        arena_reset(&log->arena);
        log->sink.take(log->sink.context, describe(log, job));
    }
    VEC_FREE(&job->hold_codes);
    VEC_FREE(&job->readings);
    free(job->dag_node);
    free(job);
}

static void close_job(Log *log, LoggedJob *job)
{
    map_remove(&log->open_jobs, MAP_KEY(job->id));
    if (job != log->first)
        hand_over(log, job);
}

static LoggedJob *open_job(Log *log, JobId id)
{
    LoggedJob *job = xcalloc(1, sizeof *job);
    *job = (LoggedJob){.id = id, .status = JOB_IDLE};
    map_put(&log->open_jobs, MAP_KEY(job->id), job);
    if (!log->job_count++)
        log->first = job;
    return job;
}

static void take_event(Log *log, const Event *event)
{
    if (event->job.cluster < 0 || event->job.proc < 0)
        return;
    log->latest_ms = event->epoch_ms;
    LoggedJob *job = map_get(&log->open_jobs, MAP_KEY(event->job));
    /* A log may have lost its start; but the later kinds may also trail a job that has ended. */
    if (!job && event->kind > EVENT_IMAGE_SIZE)
        return;
    job = job ? job : open_job(log, event->job);
    follow(job, event);
    if (job->status == JOB_COMPLETED || job->status == JOB_REMOVED)
        close_job(log, job);
}

bool log_usage_read(EventReader *reader, const char *log_name, SeenJobs *seen, JobSink sink,
                    Error *err)
{
    Log log = {.name = log_name, .seen = seen, .sink = sink};
    Event event;
    EventStatus status;
    while ((status = event_reader_next(reader, &event, err)) == EVENT_READ)
        take_event(&log, &event);

    MAP_EACH(entry, &log.open_jobs)
        if (entry->value != log.first)
            hand_over(&log, entry->value);
    if (log.first)
        hand_over(&log, log.first);
    map_free(&log.open_jobs);
    arena_free(&log.arena);
    return status != EVENT_FAILED;
}
