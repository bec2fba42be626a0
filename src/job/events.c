#include "job/events.h"

#include "classad/eval.h"

static Str string_of(const Ad *ad, const char *name)
{
    return str_from(ad_get_string(ad, name, ""));
}

Event *job_log(const Site *site, Job *job, EventKind kind, Str text)
{
    Arena *arena = job->ad->arena;
    VEC_PUSH_IN(arena, &job->events,
                (Event){.kind = kind,
                        .job = job->id,
                        .epoch_ms = site->now_ms,
                        .text = text.len ? arena_str(arena, text) : STR("")});
    return &VEC_LAST(&job->events);
}

static const char *path_in(const Ad *job, const Name *name)
{
    const char *path = ad_lookup(job, name) ? ad_get_string(job, name->text.ptr, "") : "";
    return path[0] && strcmp(path, "/dev/null") != 0 ? path : NULL;
}

const char *job_log_path(const Ad *job, EventLogFormat *format)
{
    const char *path = path_in(job, NAME("UserLog"));
    int64_t choice = path ? ad_get_int(job, "UserLogUseXML", 0) : 0;
    *format = choice == 0 ? EVENT_LOG_TEXT : choice == 2 ? EVENT_LOG_JSON : EVENT_LOG_XML;
    return path;
}

const char *job_dag_log_path(const Ad *job)
{
    return path_in(job, NAME("DAGManNodesLog"));
}

/* The events that every job has are not worth building for a job with no log. */
static bool has_log(const Site *site, const Job *job)
{
    return site->logs_every_job || path_in(job->ad, NAME("UserLog")) || job_dag_log_path(job->ad);
}

static double amount_of(const Job *job, const Name *name, int64_t now)
{
    Eval eval = {.arena = job->ad->arena, .my = job->ad, .now = now};
    double amount;
    return name && value_to_real(eval_attr(&eval, name), &amount) ? amount : AMOUNT_UNKNOWN;
}

static void add_resources(const Site *site, const Job *job, Event *event)
{
    const Name *usages[MAX_RESOURCES] = {[RESOURCE_CPUS] = NAME("CpusUsage"),
                                         [RESOURCE_MEMORY] = NAME("MemoryUsage"),
                                         [RESOURCE_DISK] = NAME("DiskUsage")};
    EventResource *rows = ARENA_ARRAY(job->ad->arena, EventResource, site->machine->count);
    event->resources = rows;
    for (size_t i = 0; i < site->machine->count; i++) {
        const Resource *resource = &site->machine->resources[i];
        double allocated = amount_of(job, resource->provisioned, site_now(site));
        if (allocated > 0)
            rows[event->resource_count++] =
                (EventResource){.name = resource->name->text,
                                .usage = amount_of(job, usages[i], site_now(site)),
                                .request = amount_of(job, resource->request, site_now(site)),
                                .allocated = allocated,
                                .assigned = string_of(job->ad, resource->assigned->text.ptr)};
    }
}

void job_log_submit(const Site *site, Job *job)
{
    if (!has_log(site, job))
        return;
    Event *event = job_log(site, job, EVENT_SUBMIT, string_of(job->ad, "SubmitEventUserNotes"));
    event->host = string_of(site->machine->ad, "MyAddress");
    event->dag_node = string_of(job->ad, "DAGNodeName");
}

void job_log_execute(const Site *site, Job *job)
{
    if (!has_log(site, job))
        return;
    Event *event = job_log(site, job, EVENT_EXECUTE, STR(""));
    event->host = string_of(site->machine->ad, "MyAddress");
    event->slot = string_of(job->ad, "RemoteHost");
    add_resources(site, job, event);
}

void job_log_usage(const Site *site, Job *job)
{
    if (!has_log(site, job))
        return;
    Event *event = job_log(site, job, EVENT_IMAGE_SIZE, STR(""));
    event->image_kib = ad_get_int(job->ad, "ImageSize", 0);
    event->memory_mib = ad_get_int(job->ad, "MemoryUsage", AMOUNT_UNKNOWN);
    event->rss_kib = ad_get_int(job->ad, "ResidentSetSize", AMOUNT_UNKNOWN);
}

Event *job_log_run_end(const Site *site, Job *job, EventKind kind, Str text)
{
    const Ad *ad = job->ad;
    Event *event = job_log(site, job, kind, text);
    if (!has_log(site, job))
        return event;
    event->run_cpu =
        (CpuTime){ad_get_int(ad, "RemoteUserCpu", 0), ad_get_int(ad, "RemoteSysCpu", 0)};
    event->total_cpu = (CpuTime){ad_get_int(ad, "CumulativeRemoteUserCpu", 0),
                                 ad_get_int(ad, "CumulativeRemoteSysCpu", 0)};
    event->sent_bytes = ad_get_int(ad, "BytesSent", 0);
    event->received_bytes = ad_get_int(ad, "BytesRecvd", 0);
    add_resources(site, job, event);
    return event;
}
