#include "job/transitions.h"

#include "job/attributes.h"
#include "job/events.h"

bool job_is_unslotted(const Ad *job)
{
    int64_t universe = ad_get_int(job, "JobUniverse", 0);
    return universe == UNIVERSE_SCHEDULER || universe == UNIVERSE_LOCAL;
}

Tally job_tally(const Job *job)
{
    Tally tally = {.stalled = job->state.stalled && !job->leaves};
    tally.queued[job->state.status] = !job->leaves;
    tally.managers = !job->leaves && ad_get_int(job->ad, "JobUniverse", 0) == UNIVERSE_SCHEDULER;
    tally.removed = job->state.status == JOB_REMOVED && job->state.run == RUN_OVER;
    tally.retried = job->state.retries > 0 || job->state.is_rerun ||
                    (job->state.attempt > 1 && ad_get_int(job->ad, "NumJobStarts", 0) > 1);
    if (job->state.status == JOB_COMPLETED) {
        tally.succeeded = job_exited_well(job->ad);
        tally.failed = !tally.succeeded;
    }
    return tally;
}

void job_enter(const Site *site, Job *job, JobStatus status)
{
    job->state.status = status;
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
    job->state.status = job_pending_status(job->ad);
    job_log_submit(site, job);
    if (job->state.status == JOB_HELD && ad_find_own(job->ad, NAME("NumHolds")))
        log_hold(site, job);
    if (job->state.status == JOB_IDLE && ad_get_bool(job->ad, "IsNoopJob", false)) {
        int64_t signal_number = ad_get_int(job->ad, "NoopJobExitSignal", 0);
        ad_set_bool(job->ad, "ExitBySignal", signal_number != 0);
        ad_set_int(job->ad, signal_number ? "ExitSignal" : "ExitCode",
                   signal_number ? signal_number : ad_get_int(job->ad, "NoopJobExitCode", 0));
        job_complete(site, job);
    }
}

static void stop_run(Job *job)
{
    if (job->state.run == RUN_ORDERED)
        job->state.run = RUN_STOPPING;
}

void on_hold(const Site *site, Job *job, const JobEvent *event)
{
    if (job_is_executing(job) && job->state.run != RUN_OVER)
        job_log_run_end(site, job, EVENT_EVICTED, event->reason);
    stop_run(job);

    job_enter(site, job, JOB_HELD);
    ad_set_str(job->ad, "HoldReason", event->reason);
    ad_set_int(job->ad, "HoldReasonCode", event->code);
    ad_set_int(job->ad, "HoldReasonSubCode", event->subcode);
    attribute_increment(job->ad, "NumHolds");
    attribute_count(job->ad, "NumHoldsByReason", str_from(hold_code_name(event->code)));
    log_hold(site, job);
}

static void leave_hold(Job *job)
{
    attribute_rename(job->ad, "HoldReason", "LastHoldReason");
    attribute_rename(job->ad, "HoldReasonCode", "LastHoldReasonCode");
    attribute_rename(job->ad, "HoldReasonSubCode", "LastHoldReasonSubCode");
}

void on_release(const Site *site, Job *job, const JobEvent *event)
{
    job_enter(site, job, JOB_IDLE);
    leave_hold(job);
    job->state.is_held_for_memory = false;
    ad_remove(job->ad, "PlimsollAdvice");
    ad_set_str(job->ad, "ReleaseReason", event->reason);
    job_log(site, job, EVENT_RELEASED, event->reason);
}

void job_log_removal(const Site *site, Job *job)
{
    job_log(site, job, EVENT_ABORTED, str_from(ad_get_string(job->ad, "RemoveReason", "")));
}

/* Its log has had its last event already. */
void on_remove_completed(const Site *site, Job *job, const JobEvent *event)
{
    job_enter(site, job, JOB_REMOVED);
    ad_set_str(job->ad, "RemoveReason", event->reason);
}

void on_remove(const Site *site, Job *job, const JobEvent *event)
{
    if (job->state.status == JOB_HELD)
        leave_hold(job);
    on_remove_completed(site, job, event);
    ad_set_int(job->ad, "CompletionDate", site_now(site));
    stop_run(job);
    if (job->state.run == RUN_OVER)
        job_log_removal(site, job);
}

void on_vacate(const Site *site, Job *job, const JobEvent *event)
{
    (void)site;
    stop_run(job);
    ad_set_str(job->ad, "VacateReason", event->reason);
    ad_set_int(job->ad, "VacateReasonCode", event->code);
    ad_set_int(job->ad, "VacateReasonSubCode", 0);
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
        return job_remove(site, job, reason);
    if (verdict->action != ACTION_HOLD ||
        !job_hold(site, job, verdict->code, verdict->subcode, reason))
        return false;

    job_count_stop(job, str_from(verdict->rule));
    job->state.is_held_for_memory = verdict->for_memory;
    job_project(job);
    if (verdict->advice)
        ad_set_string(job->ad, "PlimsollAdvice", verdict->advice);
    return true;
}
