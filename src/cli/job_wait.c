#include "cli/job_wait.h"

#include "cli/job_output.h"
#include "cli/output.h"
#include "cli/pool_client.h"
#include "client/job_source.h"
#include "sys/clock.h"

#include <inttypes.h>

enum { REFRESH_MS = 50, TOLD_JOBS = 20 };

typedef struct {
    Arena arena;
    Client *client;
    int64_t deadline_ms;
    bool is_late;
    int64_t unsuccessful;
    Map seen;
} Waiting;

static bool can_go_on(JobId id, bool *can, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Ad *job;
    if (!job_find(&arena, id, &job, err))
        return false;
    if (!job)
        return fail(err, "there is no job or log file %s", job_id_text(id).text);
    int64_t status = ad_get_int(job, "JobStatus", JOB_IDLE);
    *can = status != JOB_COMPLETED && status != JOB_REMOVED && status != JOB_HELD;
    return true;
}

static bool await(Waiting *waiting, JobId id, Error *err)
{
    for (bool at_rest = false, can = true; !at_rest;) {
        if (id.proc != ANY_PROC && !can_go_on(id, &can, err))
            return false;
        if (!can)
            break;
        if (!waiting->client && !(waiting->client = pool_connect(START_ALWAYS, err)))
            return false;
        if (!client_await(waiting->client, id.cluster, id.cluster, REFRESH_MS, &at_rest, err))
            return false;
        waiting->is_late =
            !at_rest && waiting->deadline_ms && clock_steady_ms() >= waiting->deadline_ms;
        if (waiting->is_late)
            break;
    }
    return true;
}

static void judge(Waiting *waiting, const Ad *job)
{
    JobId id = job_id_of(job);
    int64_t status = ad_get_int(job, "JobStatus", JOB_IDLE);
    if (job_succeeded(job) || map_get(&waiting->seen, MAP_KEY(id)))
        return;
    map_put(&waiting->seen, arena_str(&waiting->arena, MAP_KEY(id)), waiting);
    if (waiting->unsuccessful++ >= TOLD_JOBS)
        return;
    ShortText name = job_id_text(id);
    if (status == JOB_COMPLETED)
        job_print_failure(job);
    else if (status == JOB_HELD)
        say("Job %s is held: %s", name.text, ad_get_string(job, "HoldReason", ""));
    else if (status == JOB_REMOVED)
        say("Job %s was removed: %s", name.text, ad_get_string(job, "RemoveReason", ""));
    else
        say("Job %s cannot start: see 'plimsoll why %s'", name.text, name.text);
}

static bool judge_all(Waiting *waiting, PoolPart part, JobId id, Error *err)
{
    AUTO_JOB_SOURCE JobSource *source = job_source_open((JobQuery){.part = part, .only = id}, err);
    for (Ad *job; source && job_source_next(source, &job, err);) {
        if (!job)
            return true;
        judge(waiting, job);
    }
    return false;
}

static bool select_queued_clusters(Selection *who, Error *err)
{
    AUTO_JOB_SOURCE JobSource *source =
        job_source_open((JobQuery){.part = FROM_QUEUE_AND_PENDING}, err);
    for (Ad *job; source && job_source_next(source, &job, err);) {
        if (!job)
            return true;
        JobId cluster = {job_id_of(job).cluster, ANY_PROC};
        if (!map_get(&who->id_set, MAP_KEY(cluster)))
            selection_add_id(who, cluster);
    }
    return false;
}

static bool wait_for_all(Waiting *waiting, Selection who, Error *err)
{
    if (!who.ids.count && !select_queued_clusters(&who, err))
        return false;
    bool can;
    VEC_EACH(id, &who.ids) { /* a slip in the last is told at once */
        if (!can_go_on(*id, &can, err))
            return false;
    }
    VEC_EACH(id, &who.ids) {
        if (!waiting->is_late && !await(waiting, *id, err))
            return false;
    }
    VEC_EACH(id, &who.ids) {
        if (!waiting->is_late && !(judge_all(waiting, FROM_QUEUE_AND_HISTORY, *id, err) &&
                                   judge_all(waiting, FROM_QUEUE_AND_PENDING, *id, err)))
            return false;
    }
    return true;
}

int job_wait(const Selection *who, int64_t deadline_ms)
{
    Error err;
    Waiting waiting = {.deadline_ms = deadline_ms, .seen.arena = &waiting.arena};
    bool waited = wait_for_all(&waiting, *who, &err);
    client_close_at_exit(&waiting.client);
    arena_free(&waiting.arena);
    if (!waited)
        return complain_of(&err, 1);
    if (waiting.is_late)
        say("Time expired.");
    else if (!waiting.unsuccessful)
        say("All jobs done.");
    else if (waiting.unsuccessful > TOLD_JOBS)
        say("%" PRId64 " more did not succeed.", waiting.unsuccessful - TOLD_JOBS);
    return waiting.is_late || waiting.unsuccessful;
}
