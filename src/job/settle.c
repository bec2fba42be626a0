/* Policy on a job that is not executing, and where that leaves it. */
#include "job/attributes.h"
#include "job/ladder.h"
#include "job/transitions.h"
#include "policy/admission.h"
#include "policy/calendar.h"
#include "policy/periodic.h"

enum {
    PROMPT_RELEASES = 10,
    LONGEST_RELEASE_PAUSE_S = 60,
    FAR_FUTURE_S = 366 * 24 * 3600,
};

static Subject subject_of(const Site *site, const Ad *job)
{
    return (Subject){.rules = site->rules, .job = job, .now = site_now(site)};
}

/*
 * A job that was released or retried is judged by its next run alone. Its ad keeps the last run's
 * usage until then, because a request such as 2 * MemoryUsage is worked out from it.
 */
static const Ad *judged_ad(const Site *site, const Job *job)
{
    if (job->state.status != JOB_IDLE || job->state.attempt == 0 ||
        !(ad_has(job->ad, "ReleaseReason") || job->state.retries || job->state.is_rerun))
        return job->ad;
    Ad *fresh = ad_new(job->ad->arena, job->ad);
    ad_set_int(fresh, "RequestMemory", job_request_mib(job->ad, site_now(site)));
    attributes_forget_usage(fresh);
    return fresh;
}

/* Rules that hold and release a job in turn would spin; they slow down to HTCondor's own pace. */
static bool must_pause_before_release(const Site *site, const Job *job)
{
    int64_t holds = ad_get_int(job->ad, "NumHolds", 0);
    int64_t entered = ad_get_int(job->ad, "EnteredCurrentStatus", 0);
    return holds > PROMPT_RELEASES &&
           entered > site_now(site) - MIN(holds - PROMPT_RELEASES, LONGEST_RELEASE_PAUSE_S);
}

static bool is_released_in_time(const Site *site, const Job *job)
{
    Subject later = subject_of(site, job->ad);
    later.now += FAR_FUTURE_S;
    return policy_periodic(&later, job->ad->arena).action == ACTION_RELEASE;
}

static void apply_periodic_rules(const Site *site, Job *job)
{
    for (;;) {
        Subject subject = subject_of(site, judged_ad(site, job));
        Verdict verdict = policy_periodic(&subject, job->ad->arena);
        bool paused = verdict.action == ACTION_RELEASE && must_pause_before_release(site, job);
        if (paused || !job_obey(site, job, &verdict) || job_is_finished(job)) {
            job->state.watched = paused || verdict.read_clock;
            job->state.stalled = job->state.status == JOB_HELD && job->state.run == RUN_OVER &&
                                 !paused && !(verdict.read_clock && is_released_in_time(site, job));
            return;
        }
    }
}

static Verdict match(const Site *site, const Ad *job, Arena *arena)
{
    Subject subject = subject_of(site, job);
    subject.slot = site->machine->ad;
    return policy_match(&subject, arena);
}

static void find_need(const Site *site, Job *job)
{
    if (job_is_unslotted(job->ad)) {
        job->startable =
            !site->may_start_unslotted || site->may_start_unslotted(site->context, job->ad);
        job->state.watched |= site->may_start_unslotted != NULL;
        job->need = (Amounts){0};
    } else if (machine_need(site->machine, job->ad, site_now(site), &job->need, NULL)) {
        Verdict verdict = match(site, job->ad, job->ad->arena);
        job->startable = verdict.action == ACTION_NONE;
        job->state.watched |= verdict.read_clock;
        job->state.stalled = !job->startable && !verdict.read_clock;
    } else {
        job->state.stalled = true;
    }
}

static void heed_calendar(const Site *site, Job *job)
{
    int64_t time;
    Error why;
    StartTiming timing = calendar_timing(job->ad, site_now(site), &time, &why);
    job->state.watched |= timing != START_ANY_TIME;
    job->startable &= timing == START_ANY_TIME || timing == START_DUE;
    if (timing != START_NEVER && calendar_has_cron(job->ad))
        ad_set_int(job->ad, "DeferralTime", time);
    if (timing != START_MISSED && timing != START_NEVER)
        return;
    job_hold(site, job, timing == START_MISSED ? REASON_MISSED_DEFERRAL : REASON_BAD_CALENDAR, 0,
             str_from(why.message));
}

static void decide_leaving(const Site *site, Job *job)
{
    Subject subject = subject_of(site, job->ad);
    Verdict verdict = {0};
    job->state.stalled = policy_leaves_in_queue(&subject, job->ad->arena, &verdict);
    job->leaves = !job->state.stalled;
    job->state.watched = job->state.stalled && (job->state.watched || verdict.read_clock);
    job_obey(site, job, &verdict);
}

void job_settle(const Site *site, Job *job)
{
    job_project(job);
    job->startable = job->state.watched = job->state.stalled = job->leaves = false;
    if (job_is_executing(job))
        return;
    if (!job_is_finished(job))
        apply_periodic_rules(site, job);
    if (job->state.run != RUN_OVER)
        return;

    if (job->state.status == JOB_IDLE) {
        find_need(site, job);
        heed_calendar(site, job);
    } else if (job_is_finished(job)) {
        decide_leaving(site, job);
    }
}

void job_settle_like(Job *job, const Job *sibling)
{
    job_project(job);
    job->startable = sibling->startable;
    job->need = sibling->need;
    job->state.watched = sibling->state.watched;
    job->state.stalled = sibling->state.stalled;
    job->leaves = sibling->leaves;
}

bool job_can_ever_start(const Site *site, const Ad *job, Buf *why)
{
    Amounts need;
    if (job_is_unslotted(job))
        return true;
    if (!machine_need(site->machine, job, site_now(site), &need, why))
        return false;

    Verdict verdict = match(site, job, job->arena);
    if (verdict.action == ACTION_NONE || verdict.read_clock)
        return true;
    if (why)
        buf_add_cstr(why, verdict.reason);
    if (why && verdict.notices.count)
        buf_printf(why, ": %s", VEC_LAST(&verdict.notices).cause);
    return false;
}
