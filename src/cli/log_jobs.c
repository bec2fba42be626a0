#include "cli/log_jobs.h"

#include "base/map.h"
#include "cli/output.h"
#include "eventlog/reader.h"
#include "listing/selection.h"
#include "sys/identity.h"

static Ad *new_job(Arena *arena, const Event *event)
{
    Ad *job = ad_new(arena, NULL);
    ad_set_string(job, "MyType", "Job");
    ad_set_int(job, "ClusterId", event->job.cluster);
    ad_set_int(job, "ProcId", event->job.proc);
    ad_set_int(job, "QDate", event->epoch_ms / 1000);
    ad_set_string(job, "Owner", user_name());
    ad_set_string(job, "Cmd", "???");
    ad_set_int(job, "JobPrio", 0);
    ad_set_int(job, "NumJobStarts", 0);
    ad_set_real(job, "RemoteWallClockTime", 0);
    return job;
}

static void set_amount(Ad *job, const char *name, double amount)
{
    if (amount >= 0)
        ad_put(job, name_intern(str_from(name)), value_int((int64_t)MIN(amount, (double)TIB)));
}

static void enter(Ad *job, JobStatus status, const Event *event)
{
    int64_t now = event->epoch_ms / 1000;
    int64_t before = int_of(job, NAME("JobStatus"), 0);
    if (before == JOB_RUNNING || before == JOB_SUSPENDED) {
        int64_t spent_s = now - int_of(job, NAME("EnteredCurrentStatus"), now);
        ad_set_real(job, "RemoteWallClockTime",
                    ad_get_real(job, "RemoteWallClockTime", 0) + (double)spent_s);
    }
    ad_set_int(job, "JobStatus", status);
    ad_set_int(job, "EnteredCurrentStatus", now);
    if (status == JOB_COMPLETED || status == JOB_REMOVED)
        ad_set_int(job, "CompletionDate", now);

    const EventResource *memory = event_resource(event, "Memory");
    if (memory) {
        set_amount(job, "MemoryUsage", memory->usage);
        set_amount(job, "RequestMemory", memory->request);
    }
}

static void note_start(Ad *job, const Event *event)
{
    enter(job, JOB_RUNNING, event);
    ad_set_int(job, "JobCurrentStartDate", event->epoch_ms / 1000);
    ad_set_int(job, "NumJobStarts", int_of(job, NAME("NumJobStarts"), 0) + 1);
    ad_set_str(job, "RemoteHost", event->slot.len ? event->slot : event->host);
}

static void note_exit(Ad *job, const Event *event)
{
    enter(job, JOB_COMPLETED, event);
    ad_set_bool(job, "ExitBySignal", event->exit_signal != 0);
    if (event->exit_signal)
        ad_set_int(job, "ExitSignal", event->exit_signal);
    else
        ad_set_int(job, "ExitCode", event->exit_code);
    ad_set_real(job, "RemoteUserCpu", (double)event->total_cpu.user_s);
    ad_set_real(job, "RemoteSysCpu", (double)event->total_cpu.system_s);
}

static void note(Ad *job, const Event *event)
{
    switch (event->kind) {
    case EVENT_SUBMIT:
    case EVENT_EVICTED:
    case EVENT_RELEASED:
        enter(job, JOB_IDLE, event);
        break;
    case EVENT_EXECUTE:
        note_start(job, event);
        break;
    case EVENT_TERMINATED:
        note_exit(job, event);
        break;
    case EVENT_SUSPENDED:
        enter(job, JOB_SUSPENDED, event);
        break;
    case EVENT_UNSUSPENDED:
        enter(job, JOB_RUNNING, event);
        break;
    case EVENT_ABORTED:
        enter(job, JOB_REMOVED, event);
        ad_set_str(job, "RemoveReason", event->text);
        break;
    case EVENT_HELD:
        enter(job, JOB_HELD, event);
        ad_set_str(job, "HoldReason", event->text);
        ad_set_int(job, "HoldReasonCode", event->code);
        ad_set_int(job, "HoldReasonSubCode", event->subcode);
        break;
    case EVENT_IMAGE_SIZE:
        set_amount(job, "ImageSize", (double)event->image_kib);
        set_amount(job, "MemoryUsage", (double)event->memory_mib);
        set_amount(job, "ResidentSetSize", (double)event->rss_kib);
        break;
    default:
        break;
    }
}

bool log_jobs_read(Arena *arena, const char *path, Ads *jobs, Error *err)
{
    EventReader *reader = event_reader_open(path, err);
    if (!reader)
        return false;
    AUTO_MAP Map by_id = {0};
    Event event;
    EventStatus status;
    while ((status = event_reader_next(reader, &event, err)) == EVENT_READ) {
        Ad *job = map_get(&by_id, MAP_KEY(event.job));
        if (!job && event.job.proc >= 0) {
            job = new_job(arena, &event);
            map_put(&by_id, arena_str(arena, MAP_KEY(event.job)), job);
            VEC_PUSH_IN(arena, jobs, job);
        }
        if (job)
            note(job, &event);
    }
    AUTO_BUF Buf skipped = {0};
    if (event_reader_describe_skipped(reader, &skipped))
        complain("%s", buf_cstr(&skipped));
    event_reader_free(reader);
    return status != EVENT_FAILED;
}
