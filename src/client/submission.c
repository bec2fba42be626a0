#include "client/submission.h"

#include "classad/lines.h"
#include "client/home.h"
#include "engine/run/credentials.h"
#include "engine/run/spooled_inputs.h"
#include "job/ladder.h"
#include "job/memory.h"
#include "sys/identity.h"

typedef struct {
    Submission *submission;
    SubmitFile *file;
    Arena cluster_arena, job_arena;
    Ad *cluster_ad;
    Str unsent;  /* the cluster's text, until it has a job */
    Buf ladders; /* a line for each cluster that has one */
    JobOffer offer;
    Buf lines;
    bool has_failed;
    Error failure; /* of an offer, or of spooling */
    void (*warn)(void *context, Origin origin, const char *text);
} Stream;

bool submission_take_variable(Arena *arena, SubmitSource *source, const char *word)
{
    Str name, value;
    if (!str_cut(str_from(word), '=', &name, &value) || !str_trim(name).len ||
        str_find_char(name, '/') >= 0)
        return false;
    VEC_PUSH_IN(arena, &source->before,
                (SubmitVariable){.name = str_trim(name), .value = str_trim(value)});
    return true;
}

void submission_ask_to_pack(Arena *arena, SubmitSource *source)
{
    VEC_PUSH_IN(arena, &source->before,
                (SubmitVariable){.name = STR("MY." JOB_PACK), .value = STR("true")});
}

const Config *submission_config(Arena *arena, Error *err)
{
    return config_load(arena, (ConfigOptions){.allow_commands = true, .subsystem = "SUBMIT"}, err);
}

SubmitFile *submission_read(Arena *arena, SubmitSource source, Error *err)
{
    source.allow_commands = true;
    source.config = submission_config(arena, err);
    return source.config ? submit_read(arena, &source, err) : NULL;
}

static bool next_cluster(void *context, int32_t *cluster, Error *err)
{
    const Submission *submission = ((Stream *)context)->submission;
    *cluster = (int32_t)submission->clusters.count + 1;
    return !submission->client || client_reserve(submission->client, 1, cluster, err);
}

/* A workflow's manager works among the user's files, and has no transfer. */
static Str spool_line(Stream *stream, int32_t cluster, Str text)
{
    Arena *arena = &stream->cluster_arena;
    const Spooling *spooling = stream->submission->spooling;
    if (!spooling)
        return STR("");
    if (ad_get_int(ad_load(arena, text, NULL), "JobUniverse", 0) == UNIVERSE_SCHEDULER) {
        stream->warn(stream, (Origin){stream->file->source.path},
                     "-spool copies nothing for the scheduler universe, whose jobs run in their "
                     "initialdir");
        return STR("");
    }
    AUTO_BUF Buf line = {0};
    line_store_value(&line, ATTR_SPOOL,
                     value_string(str_from(spooled_folder_name(arena, spooling->home, cluster))));
    return arena_str(arena, buf_str(&line));
}

/* Tokens are short-lived, so what counts is whether one is there when the job starts. */
static void warn_of_missing_credentials(Stream *stream, const Ad *cluster)
{
    const SubmitSource *source = &stream->file->source;
    Error err;
    const char *home = credentials_are_wanted(cluster) ? home_find(cluster->arena, &err) : NULL;
    if (!home)
        return;
    const char *knob = source->knobs->settings[SITE_SEC_CREDENTIAL_DIRECTORY_OAUTH].text.ptr;
    Credentials all =
        credentials_list(cluster, credentials_folder(cluster->arena, knob, home, user_name()));
    VEC_EACH(credential, &all) {
        if (!credential_check(credential, &err))
            stream->warn(stream, (Origin){source->path},
                         arena_printf(cluster->arena,
                                      "%s. Put the credential there before the job starts, or the "
                                      "job will be held",
                                      err.message));
    }
}

static void take_cluster(void *context, int32_t cluster, Str text)
{
    Stream *stream = context;
    Submission *submission = stream->submission;
    arena_reset(&stream->cluster_arena);
    Str spool = spool_line(stream, cluster, text);
    text = stream->unsent =
        str_from(arena_printf(&stream->cluster_arena, STR_FMT STR_FMT STR_FMT, STR_ARG(text),
                              STR_ARG(submission->cluster_lines), STR_ARG(spool)));
    stream->offer.id = (JobId){cluster, 0};
    Ad *ad = stream->cluster_ad = ad_load(&stream->cluster_arena, text, NULL);
    ad_set_int(ad, "ClusterId", cluster);
    ad_set_string(ad, "Owner", submission->show ? user_name() : "");
    ad_set_int(ad, "QDate", stream->file->submit_time);
    ad_set_int(ad, "EnteredCurrentStatus", stream->file->submit_time);
    warn_of_missing_credentials(stream, ad);
    LadderPreview ladder = ladder_preview(ad, stream->file->submit_time);
    if (ladder.count) {
        buf_printf(&stream->ladders, "Memory for job %d.0: ", cluster);
        ladder_format(&stream->ladders, &ladder);
        buf_add_char(&stream->ladders, '\n');
    }
}

static void take_item(void *context, const Queue *queue, Str row)
{
    Stream *stream = context;
    stream->offer.queue = queue;
    stream->offer.item = row;
}

static bool offer_job(Stream *stream, Str *delta)
{
    JobOffer *offer = &stream->offer;
    buf_clear(&stream->lines);
    buf_add(&stream->lines, *delta);
    offer->cluster = stream->cluster_ad;
    offer->lines = &stream->lines;
    offer->is_wanted = true;
    stream->has_failed =
        stream->has_failed ||
        !stream->submission->offer(stream->submission->context, offer, &stream->failure);
    *delta = buf_str(&stream->lines);
    return offer->is_wanted && !stream->has_failed;
}

static void send_cluster(Stream *stream)
{
    Submission *submission = stream->submission;
    int32_t cluster = stream->offer.id.cluster;
    VEC_PUSH_IN(stream->file->macros.arena, &submission->clusters, (QueuedCluster){cluster, 0});
    if (submission->client)
        client_add_cluster(submission->client, cluster, stream->unsent);
    if (submission->spooling)
        client_flush(submission->client);
}

static void take_job(void *context, Str delta)
{
    Stream *stream = context;
    Submission *submission = stream->submission;
    if (submission->offer && !offer_job(stream, &delta))
        return;
    if (stream->offer.id.proc++ == 0)
        send_cluster(stream);
    int32_t proc = VEC_LAST(&submission->clusters).job_count++;
    if (submission->client)
        client_add_job(submission->client, delta);
    if (!submission->show && !submission->spooling)
        return;
    arena_reset(&stream->job_arena);
    Ad *ad = ad_load(&stream->job_arena, delta, stream->cluster_ad);
    ad_put(ad, NAME("ProcId"), value_int(proc));
    if (submission->spooling && spooled_folder(ad) && !stream->has_failed)
        stream->has_failed = !spooling_add_job(submission->spooling, ad, &stream->failure);
    if (submission->show)
        submission->show(submission->context, ad);
}

bool submission_send(Submission *submission, SubmitFile *file,
                     void (*warn)(void *context, Origin origin, const char *text), Error *err)
{
    Stream stream = {.submission = submission, .file = file, .warn = warn};
    const SubmitSink sink = {next_cluster, take_cluster, take_job, warn, &stream, take_item};
    bool sent = submit_expand(file, &submission->expand, &sink, err);
    if (stream.has_failed) {
        *err = stream.failure;
        sent = false;
    }
    sent = sent && (!submission->spooling || spooling_sync(submission->spooling, err));
    if (sent && !stream.cluster_ad)
        warn(&stream, macro_place_origin(file->queues.items[0].place),
             "queue: there are no jobs to queue");
    submission->ladders = arena_str(file->macros.arena, buf_str(&stream.ladders));
    buf_free(&stream.ladders);
    buf_free(&stream.lines);
    arena_free(&stream.cluster_arena);
    arena_free(&stream.job_arena);
    return sent;
}
