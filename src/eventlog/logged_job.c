#include "eventlog/logged_job.h"

#include <math.h>

/* The event for a hold or a removal follows that of the eviction it causes within this long. */
enum { SAME_STOP_MS = 5000 };

static void keep_text(char **kept, Str text)
{
    free(*kept);
    *kept = text.len ? strndup(text.ptr, text.len) : NULL;
}

static bool is_running(const LoggedJob *job)
{
    return job->status == JOB_RUNNING || job->status == JOB_SUSPENDED;
}

static void enter(LoggedJob *job, JobStatus status, const Event *event)
{
    bool was_running = is_running(job);
    job->last_status = job->status;
    job->status = status;
    job->entered_ms = event->epoch_ms;
    if (was_running && !is_running(job)) {
        job->run_ms = MAX(event->epoch_ms - job->started_ms, 0);
        job->total_run_ms += job->run_ms;
    }
}

static void note_request(LoggedJob *job, double mib)
{
    job->request_mib = mib > 0 ? mib : job->request_mib;
    if (job->first_request_mib <= 0)
        job->first_request_mib = job->request_mib;
}

/* The schedd rounds a size up to a quarter of the nearest power of ten, and the next run starts
 * from that. */
static double rounded_by_schedd_mib(double kib)
{
    if (kib < KIB)
        return 0;
    double step_kib = pow(10, floor(log10(kib / 5)) + 1) / 4;
    return ceil(ceil(kib / step_kib) * step_kib / KIB);
}

/* An inherited figure only bounds the use, so it is no sign that the job passed its slot. */
static double without_false_excess(const LoggedJob *job, double mib)
{
    bool is_inherited = mib == job->inherited_mib && job->slot_mib > 0;
    return is_inherited ? MIN(mib, MAX(job->slot_mib, job->peak_mib)) : mib;
}

static void note_use(LoggedJob *job, double mib)
{
    mib = without_false_excess(job, mib);
    job->latest_mib = mib >= 0 ? mib : job->latest_mib;
    job->run_peak_mib = MAX(job->run_peak_mib, mib);
    job->peak_mib = MAX(job->peak_mib, mib);
}

static void note_table(LoggedJob *job, const Event *event)
{
    const EventResource *memory = event_resource(event, "Memory");
    if (!memory)
        return;
    job->slot_mib = MAX(memory->allocated, 0);
    note_use(job, memory->usage);
    /* The start of a run shows only the slot, which outdates the request of any run before. */
    if (event->kind == EVENT_EXECUTE)
        job->request_mib = 0;
    /* HTCondor's default request is MemoryUsage itself, so by now it is not what was asked for. */
    bool explains_slot =
        fabs(memory->allocated - memory->request) < USUAL_QUANTUM_MIB && job->slot_mib > 0;
    bool follows_use = memory->request > 0 && memory->request == memory->usage && !explains_slot;
    note_request(job, follows_use ? memory->allocated : memory->request);
}

static void note_reading(LoggedJob *job, const Event *event)
{
    int64_t mib =
        event->memory_mib >= 0 ? event->memory_mib : divide_up(MAX(event->rss_kib, 0), KIB);
    note_use(job, (double)mib);
    job->image_kib = (double)event->image_kib;
    job->rss_kib = event->rss_kib >= 0 ? (double)event->rss_kib : job->rss_kib;
    VEC_PUSH(&job->readings, (MemoryReading){event->epoch_ms, mib});
}

static void note_update(LoggedJob *job, const Event *event)
{
    double old_mib = 0, mib = 0;
    if (!str_is(event->attribute, "RequestMemory") || !str_to_double(event->new_value, &mib))
        return;
    if (str_to_double(event->old_value, &old_mib))
        note_request(job, old_mib);
    if (is_running(job)) {
        note_request(job, mib);
        job->slot_mib = MAX(job->slot_mib, mib);
    }
}

/* The eviction that this event is the cause or the outcome of, or NULL. */
static LoggedStop *eviction_just_before(LoggedJob *job, const Event *event)
{
    LoggedStop *last = job->stops.count ? &VEC_LAST(&job->stops) : NULL;
    bool joined = last && !last->is_hold && job->status == JOB_IDLE &&
                  (event->epoch_ms - last->epoch_ms <= SAME_STOP_MS ||
                   (last->reason && str_equal(event->text, str_from(last->reason))));
    return joined ? last : NULL;
}

static void note_stop(LoggedJob *job, const Event *event)
{
    bool is_hold = event->kind == EVENT_HELD, was_running = is_running(job);
    LoggedStop *stop = eviction_just_before(job, event);
    if (stop && !is_hold && stop->is_failure)
        return;
    stop = is_hold ? stop : NULL;
    enter(job, is_hold ? JOB_HELD : JOB_IDLE, event);
    if (!stop) {
        VEC_PUSH(&job->stops, (LoggedStop){.epoch_ms = event->epoch_ms});
        stop = &VEC_LAST(&job->stops);
    }
    if (was_running) {
        stop->run = job->starts;
        stop->run_ms = job->run_ms;
        stop->slot_mib = job->slot_mib > 0 ? job->slot_mib : job->request_mib;
        stop->peak_mib = job->run_peak_mib;
    }
    stop->is_hold = is_hold;
    stop->code = event->code;
    stop->subcode = event->subcode;
    keep_text(&stop->reason, event->text);
}

/* No eviction is logged for such a run. */
static void note_failure(LoggedJob *job, const Event *event)
{
    if (!is_running(job))
        return;
    note_stop(job, event);
    VEC_LAST(&job->stops).is_failure = true;
}

static void note_start(LoggedJob *job, const Event *event)
{
    if (is_running(job))
        note_stop(job, &(Event){.kind = EVENT_EVICTED, .epoch_ms = event->epoch_ms});
    enter(job, JOB_RUNNING, event);
    job->started_ms = event->epoch_ms;
    job->run_peak_mib = 0;
    job->inherited_mib = rounded_by_schedd_mib(job->rss_kib);
    job->readings.count = 0;
    job->starts++;
    keep_text(&job->host, event->host);
    keep_text(&job->slot_name, event->slot);
    note_table(job, event);
}

static void note_removal(LoggedJob *job, const Event *event)
{
    LoggedStop *eviction = eviction_just_before(job, event);
    if (eviction && !eviction->is_failure &&
        (!eviction->code || eviction->code == REASON_VACATE_REMOVED)) {
        free(eviction->reason);
        job->stops.count--;
    }
    enter(job, JOB_REMOVED, event);
    keep_text(&job->remove_reason, event->text);
}

/* A job that is submitted on hold has no event to say so, until it is released. */
static void note_release(LoggedJob *job, const Event *event)
{
    if (job->saw_submit && !job->starts && !job->stops.count)
        VEC_PUSH(&job->stops, (LoggedStop){job->first_ms, true, REASON_SUBMITTED_ON_HOLD});
    enter(job, JOB_IDLE, event);
}

void logged_job_follow(LoggedJob *job, const Event *event)
{
    if (!job->status) {
        job->status = JOB_IDLE;
        job->first_ms = job->entered_ms = event->epoch_ms;
        job->saw_submit = event->kind == EVENT_SUBMIT;
    }
    if (event->kind != EVENT_EXECUTE)
        note_table(job, event);
    switch (event->kind) {
    case EVENT_SUBMIT:
        enter(job, JOB_IDLE, event);
        keep_text(&job->dag_node, event->dag_node);
        break;
    case EVENT_EXECUTE:
        note_start(job, event);
        break;
    case EVENT_IMAGE_SIZE:
        note_reading(job, event);
        break;
    case EVENT_ATTRIBUTE_UPDATE:
        note_update(job, event);
        break;
    case EVENT_SUSPENDED:
    case EVENT_UNSUSPENDED:
        job->started_ms = is_running(job) ? job->started_ms : event->epoch_ms;
        enter(job, event->kind == EVENT_SUSPENDED ? JOB_SUSPENDED : JOB_RUNNING, event);
        break;
    case EVENT_EVICTED:
    case EVENT_HELD:
        note_stop(job, event);
        break;
    case EVENT_SHADOW_EXCEPTION:
    case EVENT_RECONNECT_FAILED:
        note_failure(job, event);
        break;
    case EVENT_RELEASED:
        note_release(job, event);
        break;
    case EVENT_TERMINATED:
        enter(job, JOB_COMPLETED, event);
        job->exit_code = event->exit_code;
        job->exit_signal = event->exit_signal;
        job->cpu = event->total_cpu;
        break;
    case EVENT_ABORTED:
        note_removal(job, event);
        break;
    default:
        break;
    }
}

static void put_amount(Ad *ad, const char *name, double amount)
{
    if (amount > 0)
        ad_set_int(ad, name, (int64_t)ceil(MIN(amount, (double)TIB)));
}

static void put_text(Ad *ad, const char *name, const char *text)
{
    if (text)
        ad_set_string(ad, name, text);
}

static void put_last_hold(Ad *ad, const LoggedJob *job)
{
    const LoggedStop *hold = NULL;
    VEC_EACH(stop, &job->stops)
        hold = stop->is_hold ? stop : hold;
    if (!hold)
        return;
    put_text(ad, "HoldReason", hold->reason);
    ad_set_int(ad, "HoldReasonCode", hold->code);
    ad_set_int(ad, "HoldReasonSubCode", hold->subcode);
}

static void put_exit(Ad *ad, const LoggedJob *job)
{
    ad_set_bool(ad, "ExitBySignal", job->exit_signal != 0);
    if (job->exit_signal)
        ad_set_int(ad, "ExitSignal", job->exit_signal);
    else
        ad_set_int(ad, "ExitCode", job->exit_code);
    ad_set_real(ad, "RemoteUserCpu", (double)job->cpu.user_s);
    ad_set_real(ad, "RemoteSysCpu", (double)job->cpu.system_s);
}

Ad *logged_job_ad(Arena *arena, const LoggedJob *job)
{
    Ad *ad = ad_new(arena, NULL);
    ad_set_string(ad, "MyType", "Job");
    ad_set_int(ad, "ClusterId", job->id.cluster);
    ad_set_int(ad, "ProcId", job->id.proc);
    ad_set_int(ad, "QDate", job->first_ms / 1000);
    ad_set_int(ad, "JobStatus", job->status);
    ad_set_int(ad, "LastJobStatus", job->last_status);
    ad_set_int(ad, "EnteredCurrentStatus", job->entered_ms / 1000);
    ad_set_int(ad, "NumJobStarts", job->starts);
    ad_set_real(ad, "RemoteWallClockTime", (double)job->total_run_ms / 1000);
    if (job->starts) {
        ad_set_int(ad, "JobCurrentStartDate", job->started_ms / 1000);
        ad_set_real(ad, "LastRemoteWallClockTime", (double)job->run_ms / 1000);
    }
    put_text(ad, "DAGNodeName", job->dag_node);
    put_text(ad, "RemoteHost", job->slot_name ? job->slot_name : job->host);
    put_text(ad, "RemoveReason", job->remove_reason);
    put_amount(ad, "ImageSize", job->image_kib);
    put_amount(ad, "ResidentSetSize", job->rss_kib);
    put_amount(ad, "MemoryUsage", job->latest_mib);
    put_amount(ad, "RequestMemory", job->request_mib);
    put_amount(ad, "MemoryProvisioned", job->slot_mib);
    put_last_hold(ad, job);
    if (job->status == JOB_COMPLETED || job->status == JOB_REMOVED)
        ad_set_int(ad, "CompletionDate", job->entered_ms / 1000);
    if (job->status == JOB_COMPLETED)
        put_exit(ad, job);
    return ad;
}

void logged_job_clear(LoggedJob *job)
{
    VEC_EACH(stop, &job->stops)
        free(stop->reason);
    VEC_FREE(&job->stops);
    VEC_FREE(&job->readings);
    free(job->dag_node);
    free(job->remove_reason);
    free(job->host);
    free(job->slot_name);
}
