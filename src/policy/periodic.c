#include "policy/periodic.h"

#include "classad/print.h"
#include "policy/excess.h"
#include "policy/schedd.h"
#include "policy/usage.h"

#include <inttypes.h>

static const struct {
    Action action;
    ReasonCode job_code, system_code;
} kinds[PERIODIC_KIND_COUNT] = {
    [PERIODIC_VACATE] = {ACTION_EVICT, REASON_VACATE_JOB_POLICY, REASON_VACATE_SYSTEM_POLICY},
    [PERIODIC_HOLD] = {ACTION_HOLD, REASON_JOB_POLICY, REASON_SYSTEM_POLICY},
    [PERIODIC_RELEASE] = {ACTION_RELEASE, REASON_NONE, REASON_NONE},
    [PERIODIC_REMOVE] = {ACTION_REMOVE, REASON_NONE, REASON_NONE},
};

/* Each of these fills `finding` and returns true, or returns false and leaves it alone. */

static bool job_rule_fires(Pass *pass, const Name *name, Action action, ReasonCode code,
                           Finding *finding)
{
    Rule rule = pass_job_rule(pass, name);
    if (!rule.when || pass_test(pass, VIEW_JOB, &rule) != OUTCOME_TRUE)
        return false;
    *finding = (Finding){action, code, rule};
    return true;
}

static bool periodic_fires(Pass *pass, PeriodicKind kind, const Name *job_rule, Finding *finding)
{
    Action action = kinds[kind].action;
    if (job_rule_fires(pass, job_rule, action, kinds[kind].job_code, finding))
        return true;

    VEC_EACH(rule, &pass->subject.rules->system[kind]) {
        if (pass_test(pass, VIEW_JOB, rule) != OUTCOME_TRUE)
            continue;
        if (!rule->warn_only) {
            *finding = (Finding){action, kinds[kind].system_code, *rule};
            return true;
        }
        pass_warn_of_clause(pass, VIEW_JOB, rule, action, rule->when);
    }
    return false;
}

static bool duration_fires(Pass *pass, const Name *name, ReasonCode code, Finding *finding)
{
    Rule rule = pass_job_rule(pass, name);
    int64_t allowed;
    if (!pass_number(pass, VIEW_JOB, &rule, &allowed))
        return false;

    /* Until this run's program starts, the date of executing is that of the last run. */
    const Ad *job = pass->subject.job;
    int64_t started = ad_get_int(job, "JobCurrentStartDate", 0);
    int64_t since =
        code == REASON_JOB_DURATION ? started : ad_get_int(job, "JobCurrentStartExecutingDate", 0);
    pass->verdict.read_clock = true;

    /* Dates are whole seconds, so only more than the allowance proves that it is used up. */
    if (since <= 0 || since < started || pass->subject.now - since <= allowed)
        return false;
    *finding = (Finding){ACTION_HOLD, code, rule};
    return true;
}

static bool timer_fires(Pass *pass, JobStatus status, Finding *finding)
{
    Rule rule = pass_job_rule(pass, NAME("TimerRemove"));
    int64_t deadline;
    if (!rule.when)
        return false;
    if (!pass_number(pass, VIEW_JOB, &rule, &deadline)) {
        if (status == JOB_HELD || status == JOB_COMPLETED)
            return false;
        *finding = (Finding){ACTION_HOLD, REASON_JOB_POLICY_UNDEFINED, rule};
        return true;
    }
    pass->verdict.read_clock |= deadline >= 0;
    if (deadline < 0 || deadline >= pass->subject.now)
        return false;
    *finding = (Finding){ACTION_REMOVE, REASON_NONE, rule};
    return true;
}

bool policy_may_release(const Subject *subject)
{
    int64_t most = subject->rules->max_releases;
    return ad_get_int(subject->job, "HoldReasonCode", 0) != REASON_USER_REQUEST &&
           (most < 0 || ad_get_int(subject->job, "NumHolds", 0) < most);
}

static bool any_fires(Pass *pass, JobStatus status, bool at_exit, Finding *finding)
{
    bool runs = status == JOB_RUNNING || status == JOB_SUSPENDED;
    bool may_be_held = status != JOB_HELD && status != JOB_COMPLETED;
    if (status == JOB_REMOVED)
        return false;
    if (runs &&
        (duration_fires(pass, NAME("AllowedJobDuration"), REASON_JOB_DURATION, finding) ||
         duration_fires(pass, NAME("AllowedExecuteDuration"), REASON_EXECUTE_DURATION, finding)))
        return true;
    if (runs && !at_exit && periodic_fires(pass, PERIODIC_VACATE, NAME("PeriodicVacate"), finding))
        return true;
    if (timer_fires(pass, status, finding))
        return true;
    if (may_be_held && periodic_fires(pass, PERIODIC_HOLD, NAME("PeriodicHold"), finding))
        return true;
    if (status == JOB_HELD && policy_may_release(&pass->subject) &&
        periodic_fires(pass, PERIODIC_RELEASE, NAME("PeriodicRelease"), finding))
        return true;
    return periodic_fires(pass, PERIODIC_REMOVE, NAME("PeriodicRemove"), finding);
}

Finding schedd_find(Pass *pass, JobStatus status)
{
    Finding finding = {0};
    if (!pass->subject.rules->memory_only)
        any_fires(pass, status, false, &finding);
    return finding;
}

/* As HTCondor shows it: "3+00:00:00", "20:00:00", "01:30". */
static const char *allowance_text(Arena *arena, int64_t seconds)
{
    int64_t days = seconds / 86400;
    int hours = (int)(seconds / 3600 % 24), minutes = (int)(seconds / 60 % 60);
    const char *tail = arena_printf(arena, "%02d:%02d", minutes, (int)(seconds % 60));
    if (days)
        return arena_printf(arena, "%" PRId64 "+%02d:%s", days, hours, tail);
    return hours ? arena_printf(arena, "%02d:%s", hours, tail) : tail;
}

static void conclude_duration(Pass *pass, const Finding *finding)
{
    int64_t allowed = 0;
    pass_number(pass, VIEW_JOB, &finding->rule, &allowed);
    pass_conclude(pass, VIEW_JOB, finding, NULL,
                  arena_printf(pass->arena, "The job exceeded allowed %s duration of %s",
                               finding->code == REASON_JOB_DURATION ? "job" : "execute",
                               allowance_text(pass->arena, MAX(allowed, 0))));
}

static const Expr *job_companion(const Pass *pass, const Rule *rule, const char *suffix)
{
    return ad_get_expr(pass->subject.job, arena_printf(pass->arena, "%s%s", rule->name, suffix));
}

static void conclude_expression(Pass *pass, Finding finding, const char *value)
{
    Rule *rule = &finding.rule;
    bool is_system = str_starts_with(str_from(rule->name), STR("SYSTEM_"));
    if (!is_system) {
        rule->text = expr_text(pass->arena, rule->when);
        rule->reason = job_companion(pass, rule, "Reason");
        rule->subcode = job_companion(pass, rule, "SubCode");
    }
    const char *sentence =
        arena_printf(pass->arena, "The %s %s expression '%s' evaluated to %s",
                     is_system ? "system macro" : "job attribute", rule->name, rule->text, value);
    pass_conclude(pass, VIEW_JOB, &finding, rule->when, sentence);
    if (finding.action != ACTION_RELEASE)
        excess_describe(pass, VIEW_JOB, rule->when);
}

void schedd_conclude(Pass *pass, Finding finding)
{
    if (finding.code == REASON_JOB_DURATION || finding.code == REASON_EXECUTE_DURATION)
        conclude_duration(pass, &finding);
    else
        conclude_expression(pass, finding,
                            finding.code == REASON_JOB_POLICY_UNDEFINED ? "UNDEFINED" : "TRUE");
}

Verdict policy_periodic(const Subject *subject, Arena *arena)
{
    Pass pass = {.subject = *subject, .arena = arena};
    const Expr *status_expr = ad_lookup(subject->job, NAME("JobStatus"));
    int64_t status = JOB_IDLE;
    if (status_expr)
        value_to_int(pass_value(&pass, VIEW_JOB, status_expr), &status);

    Finding finding;
    if (any_fires(&pass, (JobStatus)status, false, &finding))
        schedd_conclude(&pass, finding);
    return pass.verdict;
}

/* As the guard's rules saw it while it ran. */
static const Ad *without_waiting(const Subject *subject, Arena *arena)
{
    int64_t waited = usage_waited_seconds(ad_get_real(subject->job, "PlimsollMemoryWait", 0));
    if (!waited)
        return subject->job;
    Ad *job = ad_new(arena, subject->job);
    usage_discount_waiting(job, waited, subject->now);
    ad_set_real(job, "RemoteWallClockTime",
                MAX(ad_get_real(job, "RemoteWallClockTime", 0) - (double)waited, 0));
    return job;
}

Verdict policy_at_exit(const Subject *subject, Arena *arena)
{
    Pass pass = {.subject = *subject, .arena = arena, .verdict.action = ACTION_COMPLETE};
    pass.subject.job = without_waiting(subject, arena);
    Rule leaves = pass_job_rule(&pass, NAME("OnExitRemove"));
    Finding finding;
    if (any_fires(&pass, JOB_RUNNING, true, &finding) ||
        job_rule_fires(&pass, NAME("OnExitHold"), ACTION_HOLD, REASON_JOB_POLICY, &finding))
        schedd_conclude(&pass, finding);
    else if (leaves.when && pass_test(&pass, VIEW_JOB, &leaves) == OUTCOME_FALSE)
        conclude_expression(&pass, (Finding){ACTION_EVICT, REASON_VACATE_JOB_POLICY, leaves},
                            "FALSE");
    return pass.verdict;
}

bool policy_leaves_in_queue(const Subject *subject, Arena *arena, Verdict *verdict)
{
    Pass pass = {.subject = *subject, .arena = arena, .verdict = *verdict};
    Rule rule = pass_job_rule(&pass, NAME("LeaveJobInQueue"));
    bool stays = rule.when && pass_test(&pass, VIEW_JOB, &rule) == OUTCOME_TRUE;
    *verdict = pass.verdict;
    return stays;
}
