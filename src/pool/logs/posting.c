#include "pool/logs/posting.h"

#include "classad/eval.h"
#include "classad/lines.h"
#include "classad/print.h"
#include "job/events.h"
#include "pool/logs/outbox.h"

typedef struct {
    const char *path;
    EventLogFormat format;
    const char *attributes; /* to follow each of the job's events */
} Destination;

typedef struct {
    Destination items[3];
    size_t count;
} Destinations;

static Destinations destinations_of(const Settings *settings, const Ad *job)
{
    Destinations logs = {0};
    EventLogFormat format;
    const char *own_log = job_log_path(job, &format), *dag_log = job_dag_log_path(job);
    if (dag_log)
        logs.items[logs.count++] = (Destination){dag_log, EVENT_LOG_TEXT, ""};
    if (own_log && !(dag_log && strcmp(own_log, dag_log) == 0))
        logs.items[logs.count++] =
            (Destination){own_log, format, ad_get_string(job, "JobAdInformationAttrs", "")};
    if (settings->event_log)
        logs.items[logs.count++] = (Destination){settings->event_log, settings->event_log_format,
                                                 settings->event_log_attributes};
    return logs;
}

static bool describe_value(Arena *arena, Value value, EventAttribute *attribute)
{
    AUTO_BUF Buf text = {0};
    if (value.type == VALUE_STRING) {
        attribute->type = ATTRIBUTE_STRING;
        attribute->text = value.string;
        return true;
    }
    if (value.type != VALUE_INT && value.type != VALUE_REAL && value.type != VALUE_BOOL)
        return false;
    value_print(&text, value, SYNTAX_NEW);
    attribute->type = value.type == VALUE_INT    ? ATTRIBUTE_INT
                      : value.type == VALUE_REAL ? ATTRIBUTE_REAL
                                                 : ATTRIBUTE_BOOL;
    attribute->text = arena_str(arena, buf_str(&text));
    return true;
}

/* As in HTCondor, the event that ends a run shows a job that is still running. */
static Event information_on(const Event *trigger, const Ad *job, const char *names)
{
    Arena *arena = job->arena;
    Ad *shown = ad_new(arena, job);
    if (trigger->kind == EVENT_TERMINATED || trigger->kind == EVENT_EVICTED)
        ad_set_int(shown, "JobStatus", JOB_RUNNING);
    Eval eval = {.arena = arena, .my = shown, .now = trigger->epoch_ms / 1000};
    VEC(EventAttribute) attributes = {0};
    for (Str rest = str_from(names), name; str_next_token(&rest, ", \t", &name);) {
        EventAttribute attribute = {.name = name};
        if (describe_value(arena, eval_attr(&eval, name_intern(name)), &attribute))
            VEC_PUSH_IN(arena, &attributes, attribute);
    }
    return (Event){.kind = EVENT_AD_INFORMATION,
                   .job = trigger->job,
                   .epoch_ms = trigger->epoch_ms,
                   .code = (int)trigger->kind,
                   .attributes = attributes.items,
                   .attribute_count = attributes.count};
}

/* Only by these events can a log's reader tell that more jobs are to come. */
static void post_cluster_event(Pool *pool, const Site *site, const Entry *entry, EventKind kind)
{
    const Cluster *cluster = entry->cluster;
    if (!ad_lookup(cluster->ad, NAME("JobMaterializeLimit")) &&
        !ad_lookup(cluster->ad, NAME("JobMaterializeMaxIdle")))
        return;
    Event event = {.kind = kind,
                   .job = {cluster->id, ANY_PROC},
                   .epoch_ms = site->now_ms,
                   .host = str_from(ad_get_string(site->machine->ad, "MyAddress", "")),
                   .process_count = (int)cluster->tally.submitted};
    Destinations logs = destinations_of(pool->settings, entry->job.ad);
    for (const Destination *log = logs.items; log < logs.items + logs.count; log++)
        outbox_add(pool->outbox, log->path, &event, log->format);
}

void post_events(Pool *pool, const Site *site, const Entry *entry)
{
    const Job *job = &entry->job;
    if (job->events.count == 0)
        return;
    if (job->id.proc == 0 && job->events.items[0].kind == EVENT_SUBMIT)
        post_cluster_event(pool, site, entry, EVENT_CLUSTER_SUBMIT);
    Destinations logs = destinations_of(pool->settings, job->ad);
    VEC_EACH(event, &job->events) {
        for (const Destination *log = logs.items; log < logs.items + logs.count; log++) {
            outbox_add(pool->outbox, log->path, event, log->format);
            if (!*log->attributes)
                continue;
            Event information = information_on(event, job->ad, log->attributes);
            outbox_add(pool->outbox, log->path, &information, log->format);
        }
    }
}

void post_departure(Pool *pool, const Site *site, const Entry *entry)
{
    const Tally *tally = &entry->cluster->tally;
    if (tally->pending + tally_in_queue(tally) == 0)
        post_cluster_event(pool, site, entry, EVENT_CLUSTER_REMOVE);
}

void post_epoch(Pool *pool, const Site *site, const Job *job)
{
    const Settings *settings = pool->settings;
    if (!settings->epoch_file && !settings->epoch_folder)
        return;
    AUTO_BUF Buf text = {0};
    AD_EACH(each, job->ad)
    line_print(&text, each.owner, each.attr, SYNTAX_OLD);
    long long run = MAX(ad_get_int(job->ad, "NumShadowStarts", 1), 1) - 1, now = site_now(site);
    buf_printf(
        &text,
        "RunInstanceId = %lld\nEpochAdType = \"EPOCH\"\nEpochWriteDate = %lld\n"
        "*** EPOCH ClusterId=%d ProcId=%d RunInstanceId=%lld Owner=\"%s\" CurrentTime=%lld\n",
        run, now, job->id.cluster, job->id.proc, run, ad_get_string(job->ad, "Owner", ""), now);
    if (settings->epoch_file)
        outbox_add_text(pool->outbox, settings->epoch_file, buf_str(&text));
    if (settings->epoch_folder)
        outbox_add_text(pool->outbox,
                        arena_printf(job->ad->arena, "%s/job.runs.%d.%d.ads",
                                     settings->epoch_folder, job->id.cluster, job->id.proc),
                        buf_str(&text));
}
