/* What the reports of a run do to its job. */
#include "base/units.h"
#include "classad/lines.h"
#include "job/attributes.h"
#include "job/events.h"
#include "job/memory.h"
#include "job/restarts.h"
#include "job/transitions.h"
#include "policy/excess.h"
#include "policy/periodic.h"

#include <inttypes.h>

static void add_lines(Job *job, Str lines)
{
    ad_add_lines(job->ad, arena_str(job->ad->arena, lines), SYNTAX_STORED);
}

/* An engine that plans for itself tells in its reports what became of the job's lease. */
static void take_attributes(Job *job, const RunReport *report)
{
    add_lines(job, report->attributes);
    if (job->state.engine)
        job_state_take_lines(&job->state, report->attributes);
}

void on_order(const Site *site, Job *job, const JobEvent *event)
{
    (void)site;
    JobState *state = &job->state;
    state->run = RUN_ORDERED;
    state->attempt++;
    state->sequence = 0;
    state->is_favoured = false;
    state->limit_mib = 0;
    job_project(job);
    add_lines(job, event->lines);
    job_state_take_lines(state, event->lines);
    job->shown = *state;
}

void on_start(const Site *site, Job *job, const JobEvent *event)
{
    run_begin(job->ad, site_now(site));
    take_attributes(job, event->report);
    job->state.status = JOB_RUNNING;
    job->state.started_ms = site->now_ms;
    ad_remove(job->ad, "PlimsollWaitReason");
    job_log_execute(site, job);
}

void on_usage(const Site *site, Job *job, const JobEvent *event)
{
    int64_t before_mib = ad_get_int(job->ad, "MemoryUsage", 0);
    take_attributes(job, event->report);
    if (job_is_executing(job) && ad_get_int(job->ad, "MemoryUsage", 0) != before_mib)
        job_log_usage(site, job);
}

static void end_suspension(const Site *site, Job *job)
{
    int64_t since = ad_get_int(job->ad, "LastSuspensionTime", 0);
    if (since <= 0)
        return;
    ad_set_int(job->ad, "CumulativeSuspensionTime",
               ad_get_int(job->ad, "CumulativeSuspensionTime", 0) + site_now(site) - since);
    ad_set_int(job->ad, "LastSuspensionTime", 0);
}

static void note_suspension(const Site *site, Job *job, bool suspended)
{
    end_suspension(site, job);
    if (suspended) {
        attribute_increment(job->ad, "TotalSuspensions");
        ad_set_int(job->ad, "LastSuspensionTime", site_now(site));
    }
    job_log(site, job, suspended ? EVENT_SUSPENDED : EVENT_UNSUSPENDED, STR(""))->process_count = 1;
}

/* As in HTCondor, a job that the startd suspends still counts as running. */
void on_suspension(const Site *site, Job *job, const JobEvent *event)
{
    note_suspension(site, job, event->report->kind == RUN_SUSPENDED);
}

/* Its guard obeys the status in its ad, so the order survives a crash as any edit does. */
void on_suspend(const Site *site, Job *job, const JobEvent *event)
{
    (void)event;
    job_enter(site, job, JOB_SUSPENDED);
    note_suspension(site, job, true);
}

void on_continue(const Site *site, Job *job, const JobEvent *event)
{
    (void)event;
    job_enter(site, job, JOB_RUNNING);
    note_suspension(site, job, false);
}

static void account_for_run(const Site *site, Job *job)
{
    Ad *ad = job->ad;
    int64_t started_ms = job->state.started_ms;
    if (started_ms == 0)
        return;
    double wall_s = (double)MAX(site->now_ms - started_ms, 0) / 1000;
    end_suspension(site, job);
    attribute_add(ad, "RemoteWallClockTime", wall_s);
    attribute_add(ad, "CumulativeRemoteUserCpu", ad_get_real(ad, "RemoteUserCpu", 0));
    attribute_add(ad, "CumulativeRemoteSysCpu", ad_get_real(ad, "RemoteSysCpu", 0));
    ad_set_real(ad, "LastRemoteWallClockTime", wall_s);
    double waited_s = ad_get_real(ad, "PlimsollMemoryWait", 0);
    if (waited_s > 0)
        attribute_add(ad, ATTR_CUMULATIVE_WAIT, waited_s);
}

static void forget_run(const Site *site, Job *job)
{
    static const char *const of_the_run[] = {"PlimsollWaitReason", "ShadowBday", "CurrentHosts"};
    JobState *state = &job->state;
    state->engine = NULL;
    state->slot_number = state->started_ms = state->loan_mib = 0;
    state->terms = TERMS_RESERVED;
    for (size_t i = 0; i < COUNT_OF(of_the_run); i++)
        ad_remove(job->ad, of_the_run[i]);
    attribute_rename(job->ad, "RemoteHost", "LastRemoteHost");
    if (!job_is_finished(job)) {
        ad_remove(job->ad, "SlurmJobId");
        for (size_t i = RESOURCE_GPUS; i < site->machine->count; i++) {
            ad_remove(job->ad, site->machine->resources[i].assigned->text.ptr);
            ad_remove(job->ad, site->machine->resources[i].provisioned->text.ptr);
        }
    }
}

static void requeue_after_exit(const Site *site, Job *job, const RunReport *end, Str reason)
{
    Event *event = job_log_run_end(site, job, EVENT_EVICTED, reason);
    event->requeued = true;
    event->exit_code = end->exit_code;
    event->exit_signal = end->exit_signal;
    job_enter(site, job, JOB_IDLE);
}

static void take_exit(const Site *site, Job *job, const RunReport *end)
{
    Ad *ad = job->ad;
    bool failed = end->exit_signal || end->exit_code != job_success_code(ad);
    if (failed && job_earns_rerun(site, job)) {
        const char *reason =
            arena_printf(ad->arena,
                         "The job failed after waiting %s for memory, so it runs once more, with "
                         "its room reserved",
                         duration_text(ad_get_real(ad, "PlimsollMemoryWait", 0)).text);
        requeue_after_exit(site, job, end, str_from(reason));
        return;
    }
    ad_set_bool(ad, "ExitBySignal", end->exit_signal != 0);
    ad_remove(ad, end->exit_signal ? "ExitCode" : "ExitSignal");
    ad_set_int(ad, end->exit_signal ? "ExitSignal" : "ExitCode",
               end->exit_signal ? end->exit_signal : end->exit_code);
    if (job_is_unslotted(ad))
        ad_set_int(ad, "ExitStatus", end->exit_code);
    attribute_increment(ad, "NumJobCompletions");

    if (ad_get_bool(ad, ATTR_SKIPPED, false))
        job_log(site, job, EVENT_DATAFLOW_SKIPPED, STR(""));
    else if (!failed) /* one that failed may not have peaked */
        job_note_peak(site, job, false);

    Subject subject = {.rules = site->rules, .job = ad, .now = site_now(site)};
    Verdict verdict = policy_at_exit(&subject, ad->arena);
    if (job_obey(site, job, &verdict))
        return;
    if (verdict.action == ACTION_COMPLETE) {
        ad_set_int(ad, "CommittedTime", ad_get_int(ad, "LastRemoteWallClockTime", 0));
        job_complete(site, job);
        return;
    }
    requeue_after_exit(site, job, end, str_from(verdict.reason));
}

static void log_eviction(const Site *site, Job *job, ReasonCode code, int subcode, Str reason)
{
    ad_set_str(job->ad, "VacateReason", reason);
    ad_set_int(job->ad, "VacateReasonCode", code);
    ad_set_int(job->ad, "VacateReasonSubCode", subcode);
    ad_set_int(job->ad, "LastVacateTime", site_now(site));
    if (!job_is_executing(job))
        return;

    if (code == REASON_STARTD_HELD || code == REASON_OUT_OF_RESOURCES) {
        Event *error = job_log(site, job, EVENT_REMOTE_ERROR, reason);
        error->slot = str_from(ad_get_string(job->ad, "RemoteHost", ""));
        error->code = (int)code;
        error->subcode = subcode;
    }
    Event *event = job_log_run_end(site, job, EVENT_EVICTED, reason);
    event->code = (int)code;
    event->subcode = subcode;
}

static void requeue(const Site *site, Job *job)
{
    if (job->state.status != JOB_IDLE)
        job_enter(site, job, JOB_IDLE);
}

static Str hold_reason(const Site *site, const Job *job, const RunReport *end)
{
    int64_t largest_mib = job_largest_mib(site, job->ad);
    if (!end->for_memory || end->claim_mib < largest_mib)
        return end->reason;
    ad_remove(job->ad, "PlimsollAdvice");
    return str_from(arena_printf(job->ad->arena,
                                 "Job used %" PRId64 " MB of memory and was stopped by " STR_FMT
                                 ". No retry can give it more: the largest slot has %" PRId64
                                 " MB. It needs a larger machine, or a higher MEMORY.",
                                 end->used_mib, STR_ARG(end->rule), largest_mib));
}

static void hold_for_looping(const Site *site, Job *job, const RunReport *end, int64_t count)
{
    ReasonCode code = end->code == REASON_VACATE_JOB_POLICY ? REASON_JOB_POLICY
                      : end->code == REASON_VACATE_PREEMPT  ? REASON_STARTD_HELD
                                                            : REASON_SYSTEM_POLICY;
    const char *reason = arena_printf(
        job->ad->arena,
        "Job was evicted %" PRId64 " times%s" STR_FMT ", and would restart for ever: " STR_FMT,
        count, end->rule.len ? " by " : "", STR_ARG(end->rule), STR_ARG(end->reason));
    job_hold(site, job, code, end->for_memory ? SUBCODE_MEMORY : 0, str_from(reason));
}

static void take_eviction(const Site *site, Job *job, const RunReport *end)
{
    enum { FIRST_VACATE_CODE = 1000, LEAST_HOLD_SUBCODE = -999 };
    if (str_equal(end->rule, STR(RULE_CANNOT_HOLD))) {
        job_give_up_lease(job, ad_get_int(job->ad, "MemoryUsage", 0), true);
        job->state.retries++;
        log_eviction(site, job, REASON_VACATE_UNSPECIFIED, 0, end->reason);
        requeue(site, job);
        return;
    }
    bool asks_for_hold =
        end->code > 0 && (int)end->code < FIRST_VACATE_CODE && end->subcode >= LEAST_HOLD_SUBCODE;
    bool counts = end->rule.len || !asks_for_hold;
    int64_t count = counts ? job_count_stop(job, end->rule) : 0;

    MemoryStep step;
    bool is_raised = (end->for_memory || !asks_for_hold) && job_find_retry(site, job, end, &step);
    log_eviction(site, job, end->code ? end->code : REASON_VACATE_UNSPECIFIED, end->subcode,
                 is_raised ? reason_without_command(end->reason) : end->reason);
    if (end->for_memory)
        job_note_peak(site, job, true);

    if (is_raised)
        job_retry(site, job, end, &step);
    if (!is_raised && asks_for_hold)
        job_hold(site, job, end->code, end->subcode, hold_reason(site, job, end));
    else if (!is_raised && count % site->max_evictions == 0)
        hold_for_looping(site, job, end, count);
    else
        requeue(site, job);

    if (job->state.status == JOB_HELD && end->for_memory)
        job->state.is_held_for_memory = true;
    else
        ad_remove(job->ad, "PlimsollAdvice");
}

/* The pool asked for this, and noted why when it did. */
static void take_vacating(const Site *site, Job *job, const RunReport *end)
{
    if (job_is_executing(job)) {
        log_eviction(site, job,
                     (ReasonCode)ad_get_int(job->ad, "VacateReasonCode", REASON_VACATE_UNSPECIFIED),
                     0, str_from(ad_get_string(job->ad, "VacateReason", "")));
        MemoryStep step;
        if (job_find_retry(site, job, end, &step))
            job_retry(site, job, end, &step);
    }
    requeue(site, job);
}

/* Every ending begins with this, and ends with forget_run. */
static void close_run(const Site *site, Job *job, const JobEvent *event)
{
    job->state.run = RUN_OVER;
    on_usage(site, job, event);
    account_for_run(site, job);
}

static void decide_outcome(const Site *site, Job *job, const RunReport *end, bool was_stopping)
{
    if (end->ending == ENDED_BY_EXIT)
        take_exit(site, job, end);
    else if (end->ending == ENDED_BY_REMOVAL)
        job_remove(site, job, end->reason);
    else if (end->ending == ENDED_BY_ORDER || (was_stopping && !end->for_memory))
        take_vacating(site, job, end);
    else if (end->ending == ENDED_BY_EVICTION || job_is_executing(job) || end->sequence)
        take_eviction(site, job, end);
}

void on_end(const Site *site, Job *job, const JobEvent *event)
{
    close_run(site, job, event);
    decide_outcome(site, job, event->report, false);
    forget_run(site, job);
}

void on_end_stopped(const Site *site, Job *job, const JobEvent *event)
{
    close_run(site, job, event);
    decide_outcome(site, job, event->report, true);
    forget_run(site, job);
}

/* The hold has had its say, however the run then ended. */
void on_end_held(const Site *site, Job *job, const JobEvent *event)
{
    close_run(site, job, event);
    forget_run(site, job);
}

void on_end_removed(const Site *site, Job *job, const JobEvent *event)
{
    close_run(site, job, event);
    job_log_removal(site, job);
    forget_run(site, job);
}

void on_notice(const Site *site, Job *job, const JobEvent *event)
{
    const RunReport *notice = event->report;
    Arena *arena = job->ad->arena;
    if (notice->rule.len) {
        VEC_PUSH_IN(arena, &job->notices,
                    (JobNotice){arena_cstr(arena, notice->rule), arena_cstr(arena, notice->reason),
                                notice->warn_only});
        return;
    }
    ad_set_str(job->ad, "PlimsollRemark", notice->reason);
    Event *warning = job_log(site, job, EVENT_REMOTE_ERROR, notice->reason);
    warning->slot = str_from(ad_get_string(job->ad, "RemoteHost", ""));
    warning->is_warning = true;
}
