#include "client/log_jobs.h"

#include "base/map.h"
#include "client/warning.h"
#include "eventlog/logged_job.h"
#include "eventlog/reader.h"
#include "sys/identity.h"

/* With the stand-ins that HTCondor shows for what no event tells. */
static Ad *listed_ad(Arena *arena, const LoggedJob *job)
{
    Ad *ad = logged_job_ad(arena, job);
    ad_set_string(ad, "Owner", user_name());
    ad_set_string(ad, "Cmd", "???");
    ad_set_int(ad, "JobPrio", 0);
    return ad;
}

bool log_jobs_read(Arena *arena, const char *path, Ads *jobs, Error *err)
{
    EventReader *reader = event_reader_open(path, err);
    if (!reader)
        return false;
    AUTO_ARENA Arena scratch = {0};
    AUTO_MAP Map by_id = {0};
    AUTO_VEC VEC(LoggedJob *) in_order = {0};
    Event event;
    EventStatus status;
    while ((status = event_reader_next(reader, &event, err)) == EVENT_READ) {
        LoggedJob *job = map_get(&by_id, MAP_KEY(event.job));
        if (!job && event.job.proc >= 0) {
            job = ARENA_NEW(&scratch, LoggedJob);
            job->id = event.job;
            map_put(&by_id, MAP_KEY(job->id), job);
            VEC_PUSH(&in_order, job);
        }
        if (job)
            logged_job_follow(job, &event);
    }
    VEC_EACH(job, &in_order) {
        VEC_PUSH_IN(arena, jobs, listed_ad(arena, *job));
        logged_job_clear(*job);
    }
    AUTO_BUF Buf skipped = {0};
    if (event_reader_describe_skipped(reader, &skipped)) {
        Error warning;
        error_set(&warning, NO_ORIGIN, 0, "%s", buf_cstr(&skipped));
        warning_give(&warning);
    }
    event_reader_free(reader);
    return status != EVENT_FAILED;
}
