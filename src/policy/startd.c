#include "policy/startd.h"

#include "policy/excess.h"
#include "policy/probe.h"

enum {
    DEFAULT_VACATE_SECONDS = 600,
    LONGEST_TOLERANCE_SECONDS = 600, /* a rule that waits longer to evict is no memory limit */
};

/* What HTCondor's own template says. It has no figures, so they are added. */
#define TEMPLATE_REASON "memory usage exceeded request_memory"

static int64_t suspended_seconds(const Claim *claim, int64_t now)
{
    bool still = claim->activity == ACTIVITY_SUSPENDED;
    return claim->suspended_seconds + (still ? now - claim->entered_activity : 0);
}

static int64_t run_seconds(const Claim *claim, int64_t now)
{
    return MAX(0, now - claim->started - suspended_seconds(claim, now));
}

Subject startd_subject(const Subject *subject, const Claim *claim, Arena *arena)
{
    static const char *const activities[] = {"Busy", "Suspended", "Retiring", "Vacating",
                                             "Killing"};
    Subject claimed = *subject;
    const Rules *rules = subject->rules;
    if (!subject->slot || rules->startd_is_constant)
        return claimed;

    Ad *slot = ad_new(arena, subject->slot);
    bool ending = claim->activity >= ACTIVITY_VACATING;
    Value ran = value_int(run_seconds(claim, subject->now));
    Value suspended = value_int(suspended_seconds(claim, subject->now));
    ad_put(slot, NAME("State"), value_string(ending ? STR("Preempting") : STR("Claimed")));
    ad_put(slot, NAME("Activity"), value_string(str_from(activities[claim->activity])));
    ad_put(slot, NAME("EnteredCurrentState"),
           value_int(ending ? claim->entered_activity : claim->started));
    ad_put(slot, NAME("EnteredCurrentActivity"), value_int(claim->entered_activity));
    ad_put(slot, NAME("MyCurrentTime"), value_int(subject->now));
    ad_put(slot, NAME("JobStart"), value_int(claim->started));
    ad_put(slot, NAME("TotalJobRunTime"), ran);
    ad_put(slot, NAME("TotalClaimRunTime"), ran);
    ad_put(slot, NAME("TotalJobSuspendTime"), suspended);
    ad_put(slot, NAME("TotalClaimSuspendTime"), suspended);
    for (const Rule *rule = rules->startd; rule < rules->startd + STARTD_KNOB_COUNT; rule++)
        if (rule->when)
            ad_set_expr(slot, rule->name, rule->when);
    claimed.slot = slot;
    return claimed;
}

void startd_enter(Claim *claim, Activity activity, int64_t now)
{
    claim->suspended_seconds = suspended_seconds(claim, now);
    claim->activity = activity;
    claim->entered_activity = now;
}

/* The knob, or its _VANILLA variant, if that is true; else NULL. */
static const Rule *true_rule(Pass *pass, StartdKnob knob)
{
    const Rule *rule = &pass->subject.rules->startd[knob];
    if (rule->vanilla &&
        ad_get_int(pass->subject.job, "JobUniverse", UNIVERSE_VANILLA) == UNIVERSE_VANILLA) {
        Outcome outcome = pass_test(pass, VIEW_SLOT, rule->vanilla);
        if (outcome != OUTCOME_UNEVALUABLE)
            return outcome == OUTCOME_TRUE ? rule->vanilla : NULL;
    }
    if (!rule->when)
        return knob == STARTD_CONTINUE || knob == STARTD_WANT_VACATE ? rule : NULL;

    /* HTCondor's startd aborts where WANT_VACATE has no value. The gentle way loses least. */
    Outcome outcome = pass_test(pass, VIEW_SLOT, rule);
    return outcome == OUTCOME_TRUE || (outcome == OUTCOME_UNEVALUABLE && knob == STARTD_WANT_VACATE)
               ? rule
               : NULL;
}

static const Rule *firing_rule(Pass *pass, StartdKnob knob, Action action)
{
    const Rule *rule = true_rule(pass, knob);
    if (!rule || !pass->subject.rules->startd[knob].warn_only)
        return rule;
    pass_warn_of_clause(pass, VIEW_SLOT, rule, action, rule->when);
    return NULL;
}

/* If WANT_HOLD only warns, so do the evictions that it would have turned into holds. */
static bool preempt_fires(Pass *pass)
{
    const Rule *knobs = pass->subject.rules->startd;
    const Rule *preempt = true_rule(pass, STARTD_PREEMPT);
    if (preempt && pass->subject.rules->memory_only &&
        !excess_is_cause(pass, VIEW_SLOT, preempt->when))
        return false;
    if (!preempt || !(knobs[STARTD_PREEMPT].warn_only || knobs[STARTD_WANT_HOLD].warn_only))
        return preempt;

    const Rule *hold = true_rule(pass, STARTD_WANT_HOLD);
    const Rule *warner = knobs[STARTD_PREEMPT].warn_only ? preempt : hold;
    if (warner)
        pass_warn_of_clause(pass, VIEW_SLOT, warner, hold ? ACTION_HOLD : ACTION_EVICT,
                            preempt->when);
    return !warner;
}

/* A number of seconds from the machine or the job, bounded so that sums cannot overflow. */
static int64_t seconds_from(Pass *pass, View view, const Rule *rule, int64_t fallback)
{
    int64_t seconds;
    return pass_number(pass, view, rule, &seconds) ? MAX(0, MIN(seconds, INT32_MAX)) : fallback;
}

static int64_t job_seconds(Pass *pass, const Name *name, int64_t fallback)
{
    Rule rule = {.name = name->text.ptr, .when = ad_lookup(pass->subject.job, name)};
    return seconds_from(pass, VIEW_JOB_ON_SLOT, &rule, fallback);
}

static int64_t machine_seconds(Pass *pass, StartdKnob knob, int64_t fallback)
{
    return seconds_from(pass, VIEW_SLOT, &pass->subject.rules->startd[knob], fallback);
}

static int64_t retirement_left(Pass *pass, const Claim *claim)
{
    int64_t machine = machine_seconds(pass, STARTD_RETIREMENT_TIME, 0);
    int64_t job = job_seconds(pass, NAME("MaxJobRetirementTime"), machine);
    return MIN(machine, job) - run_seconds(claim, pass->subject.now);
}

/* A job may have less than the machine offers, and more only out of its retirement. */
int64_t startd_grace_seconds(Pass *pass, const Claim *claim)
{
    if (!true_rule(pass, STARTD_WANT_VACATE))
        return 0;
    int64_t machine = machine_seconds(pass, STARTD_VACATE_TIME, DEFAULT_VACATE_SECONDS);
    int64_t timeout = job_seconds(pass, NAME("KillSigTimeout"), machine);
    int64_t job = job_seconds(pass, NAME("JobMaxVacateTime"), timeout);
    if (job <= machine)
        return job;
    int64_t left = retirement_left(pass, claim);
    return MAX(machine, MIN(job, left));
}

const Rule *startd_kill_rule(Pass *pass)
{
    return firing_rule(pass, STARTD_KILL, ACTION_KILL);
}

static bool retirement_is_over(Pass *pass, const Claim *claim)
{
    int64_t left = retirement_left(pass, claim);
    return left <= 0 || left <= startd_grace_seconds(pass, claim);
}

static Finding eviction(Pass *pass)
{
    const Rule *hold = true_rule(pass, STARTD_WANT_HOLD);
    if (hold && !hold->warn_only)
        return (Finding){ACTION_HOLD, REASON_STARTD_HELD, *hold};
    const Rule *preempt = true_rule(pass, STARTD_PREEMPT);
    return (Finding){ACTION_EVICT, REASON_VACATE_PREEMPT,
                     preempt ? *preempt : pass->subject.rules->startd[STARTD_PREEMPT]};
}

Finding startd_find(Pass *pass, Claim *claim)
{
    int64_t now = pass->subject.now;
    bool suspended = claim->activity == ACTIVITY_SUSPENDED;
    bool wants_suspend = true_rule(pass, STARTD_WANT_SUSPEND);

    /* The one way back from retirement: the job has since been given the memory that it needs. */
    if (claim->preempted_for_memory && !true_rule(pass, STARTD_PREEMPT)) {
        claim->preempted = claim->preempted_for_memory = false;
        if (!suspended)
            startd_enter(claim, ACTIVITY_BUSY, now);
    }

    bool preempts = !claim->preempted && (suspended || !wants_suspend) && preempt_fires(pass);
    claim->preempted |= preempts;
    if (claim->preempted && retirement_is_over(pass, claim))
        return eviction(pass);

    const Rule *rule;
    if (preempts) {
        startd_enter(claim, ACTIVITY_RETIRING, now);
        if (suspended)
            return (Finding){ACTION_CONTINUE, .rule = pass->subject.rules->startd[STARTD_PREEMPT]};
    } else if (suspended && (rule = true_rule(pass, STARTD_CONTINUE))) {
        startd_enter(claim, claim->preempted ? ACTIVITY_RETIRING : ACTIVITY_BUSY, now);
        return (Finding){ACTION_CONTINUE, .rule = *rule};
    } else if (!suspended && wants_suspend &&
               (rule = firing_rule(pass, STARTD_SUSPEND, ACTION_SUSPEND))) {
        startd_enter(claim, ACTIVITY_SUSPENDED, now);
        return (Finding){ACTION_SUSPEND, .rule = *rule};
    }
    return (Finding){0};
}

void startd_sign(Pass *pass)
{
    const char *slot = ad_get_string(pass->subject.slot, "Name", NULL);
    if (slot)
        pass->verdict.reason =
            arena_printf(pass->arena, "Error from %s: %s", slot, pass->verdict.reason);
}

/* PREEMPT decides that the job goes, and WANT_HOLD only where to: either may show the cause. */
static void conclude_hold(Pass *pass, const Finding *finding, const Expr *preempt)
{
    const Expr *hold = finding->rule.when;
    const char *sentence = arena_printf(pass->arena,
                                        "The startd put this job on hold.  (At preemption time, "
                                        "WANT_HOLD evaluated to true: WANT_HOLD = %s)",
                                        finding->rule.text);
    pass_conclude(pass, VIEW_SLOT, finding, preempt ? preempt : hold, sentence);
    if (strcmp(pass->verdict.reason, TEMPLATE_REASON) == 0)
        pass->verdict.reason_was_written = false;
    if (!excess_describe(pass, VIEW_SLOT, preempt))
        excess_describe(pass, VIEW_SLOT, hold);
    startd_sign(pass);
}

void startd_conclude(Pass *pass, Claim *claim, const Finding *finding)
{
    const Rule *rule = claim->preempted ? true_rule(pass, STARTD_PREEMPT) : NULL;
    const Expr *preempt = rule ? rule->when : NULL;
    if (claim->activity == ACTIVITY_RETIRING && claim->entered_activity == pass->subject.now)
        claim->preempted_for_memory = excess_is_cause(pass, VIEW_SLOT, preempt);

    if (finding->action == ACTION_HOLD) {
        conclude_hold(pass, finding, preempt);
    } else if (finding->action) {
        bool evicts = finding->action == ACTION_EVICT;
        pass_conclude(
            pass, VIEW_SLOT, finding, evicts ? preempt : finding->rule.when,
            arena_printf(pass->arena, "%s expression evaluated to True", finding->rule.name));
        if (evicts)
            excess_describe(pass, VIEW_SLOT, preempt);
    }
}

/* The image size stays as it is: a rule on that sets no limit to resident memory. */
static bool evicts_at(Probe *probe, Claim claim, int64_t resident_kib)
{
    probe_set(probe, resident_kib, probe->image_kib);
    Action action = startd_find(&probe->pass, &claim).action;
    return action == ACTION_HOLD || action == ACTION_EVICT;
}

/*
 * A rule may tolerate a young job, and one on time may hide the one on memory in an old job, so a
 * fresh claim is tried at several ages.
 */
bool startd_evicts_for_memory(const Pass *pass, const Claim *claim, int64_t resident_kib)
{
    if (pass->subject.rules->startd_is_constant)
        return false;

    Claim fresh = claim_begin(claim->started);
    const int64_t moments[] = {pass->subject.now, claim->started,
                               claim->started + LONGEST_TOLERANCE_SECONDS};
    for (size_t i = 0; i < COUNT_OF(moments); i++) {
        Subject then = pass->subject;
        then.now = moments[i];
        then = startd_subject(&then, &fresh, pass->arena);
        Probe probe = probe_new(&then, pass->arena);
        if (evicts_at(&probe, fresh, resident_kib) && !evicts_at(&probe, fresh, LOW_USAGE_KIB))
            return true;
    }
    return false;
}
