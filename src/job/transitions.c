#include "job/transitions.h"

#include "job/attributes.h"
#include "job/events.h"

enum { UNIVERSE_SCHEDULER = 7, UNIVERSE_LOCAL = 12 };

bool job_is_unslotted(const Ad *job)
{
    int64_t universe = ad_get_int(job, "JobUniverse", 0);
    return universe == UNIVERSE_SCHEDULER || universe == UNIVERSE_LOCAL;
}

Tally job_tally(const Job *job)
{
    Tally tally = {.stalled = job->stalled && !job->leaves};
    tally.queued[job->status] = !job->leaves;
    tally.managers = !job->leaves && ad_get_int(job->ad, "JobUniverse", 0) == UNIVERSE_SCHEDULER;
    tally.removed = job->status == JOB_REMOVED && job->run == RUN_OVER;
    tally.retried = job->attempt > 0 && (ad_find_own(job->ad, NAME("PlimsollRetries")) ||
                                         ad_find_own(job->ad, NAME("PlimsollGrowths")));
    if (job->status == JOB_COMPLETED) {
        tally.failed =
            ad_get_bool(job->ad, "ExitBySignal", false) || ad_get_int(job->ad, "ExitCode", 0) != 0;
        tally.succeeded = !tally.failed;
    }
    return tally;
}

void job_enter(const Site *site, Job *job, JobStatus status)
{
    job->status = status;
    attributes_enter_status(job->ad, status, site_now(site));
}

void job_complete(const Site *site, Job *job)
{
    job_enter(site, job, JOB_COMPLETED);
    ad_set_int(job->ad, "CompletionDate", site_now(site));
    Event *event = job_log_run_end(site, job, EVENT_TERMINATED, STR(""));
    event->exit_code = (int)ad_get_int(job->ad, "ExitCode", 0);
    event->exit_signal = (int)ad_get_int(job->ad, "ExitSignal", 0);
}

static void log_hold(const Site *site, Job *job)
{
    Event *event =
        job_log(site, job, EVENT_HELD, str_from(ad_get_string(job->ad, "HoldReason", "")));
    event->code = (int)ad_get_int(job->ad, "HoldReasonCode", 0);
    event->subcode = (int)ad_get_int(job->ad, "HoldReasonSubCode", 0);
}

JobStatus job_pending_status(const Ad *job)
{
    return ad_get_int(job, "JobStatus", JOB_IDLE) == JOB_HELD ? JOB_HELD : JOB_IDLE;
}

void job_admit(const Site *site, Job *job)
{
    job->status = job_pending_status(job->ad);
    job_log_submit(site, job);
    if (job->status == JOB_HELD && ad_find_own(job->ad, NAME("NumHolds")))
        log_hold(site, job);
    if (job->status == JOB_IDLE && ad_get_bool(job->ad, "IsNoopJob", false)) {
        int64_t signal_number = ad_get_int(job->ad, "NoopJobExitSignal", 0);
        ad_set_bool(job->ad, "ExitBySignal", signal_number != 0);
        ad_set_int(job->ad, signal_number ? "ExitSignal" : "ExitCode",
                   signal_number ? signal_number : ad_get_int(job->ad, "NoopJobExitCode", 0));
        job_complete(site, job);
    }
}

static void stop_run(Job *job)
{
    if (job->run == RUN_ORDERED)
        job->run = RUN_STOPPING;
}

bool job_hold(const Site *site, Job *job, ReasonCode code, int subcode, Str reason)
{
    if (job->status == JOB_HELD || job_is_finished(job))
        return false;
    if (job_is_executing(job) && job->run != RUN_OVER)
        job_log_run_end(site, job, EVENT_EVICTED, reason);
    stop_run(job);

    job_enter(site, job, JOB_HELD);
    ad_set_str(job->ad, "HoldReason", reason);
    ad_set_int(job->ad, "HoldReasonCode", code);
    ad_set_int(job->ad, "HoldReasonSubCode", subcode);
    attribute_increment(job->ad, "NumHolds");
    attribute_count(job->ad, "NumHoldsByReason", str_from(hold_code_name(code)));
    log_hold(site, job);
    return true;
}

static void leave_hold(Job *job)
{
    attribute_rename(job->ad, "HoldReason", "LastHoldReason");
    attribute_rename(job->ad, "HoldReasonCode", "LastHoldReasonCode");
    attribute_rename(job->ad, "HoldReasonSubCode", "LastHoldReasonSubCode");
}

bool job_release(const Site *site, Job *job, Str reason)
{
    if (job->status != JOB_HELD)
        return false;
    job_enter(site, job, JOB_IDLE);
    leave_hold(job);
    ad_remove(job->ad, "PlimsollHeldForMemory");
    ad_remove(job->ad, "PlimsollAdvice");
    ad_set_str(job->ad, "ReleaseReason", reason);
    job_log(site, job, EVENT_RELEASED, reason);
    return true;
}

void job_log_removal(const Site *site, Job *job)
{
    job_log(site, job, EVENT_ABORTED, str_from(ad_get_string(job->ad, "RemoveReason", "")));
}

bool job_remove(const Site *site, Job *job, Str reason)
{
    if (job->status == JOB_REMOVED)
        return false;

    bool had_completed = job->status == JOB_COMPLETED;
    if (job->status == JOB_HELD)
        leave_hold(job);
    job_enter(site, job, JOB_REMOVED);
    ad_set_str(job->ad, "RemoveReason", reason);
    if (had_completed)
        return true;

    ad_set_int(job->ad, "CompletionDate", site_now(site));
    stop_run(job);
    if (job->run == RUN_OVER)
        job_log_removal(site, job);
    return true;
}

bool job_vacate(Job *job, ReasonCode code, Str reason)
{
    if (job->run != RUN_ORDERED)
        return false;
    stop_run(job);
    ad_set_str(job->ad, "VacateReason", reason);
    ad_set_int(job->ad, "VacateReasonCode", code);
    ad_set_int(job->ad, "VacateReasonSubCode", 0);
    return true;
}

int64_t job_count_stop(Job *job, Str rule)
{
    return attribute_count(job->ad, "PlimsollStops", rule.len ? rule : STR("Lost"));
}

bool job_obey(const Site *site, Job *job, const Verdict *verdict)
{
    VEC_EACH(notice, &verdict->notices) {
        VEC_PUSH_IN(job->ad->arena, &job->notices,
                    (JobNotice){notice->rule, notice->text, notice->kind == NOTICE_WARN_ONLY});
    }
    Str reason = str_from(verdict->reason);
    if (verdict->action == ACTION_RELEASE)
        return job_release(site, job, reason);
    if (verdict->action == ACTION_REMOVE)
        return job->status != JOB_REMOVED && job_remove(site, job, reason);
    if (verdict->action != ACTION_HOLD ||
        !job_hold(site, job, verdict->code, verdict->subcode, reason))
        return false;

    job_count_stop(job, str_from(verdict->rule));
    if (verdict->for_memory)
        ad_set_bool(job->ad, "PlimsollHeldForMemory", true);
    if (verdict->advice)
        ad_set_string(job->ad, "PlimsollAdvice", verdict->advice);
    return true;
}
