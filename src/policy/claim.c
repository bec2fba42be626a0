#include "policy/claim.h"

#include "policy/limit.h"
#include "policy/probe.h"
#include "policy/schedd.h"
#include "policy/startd.h"
#include "policy/usage.h"

Claim claim_begin(int64_t now)
{
    return (Claim){.activity = ACTIVITY_BUSY, .started = now, .entered_activity = now};
}

Subject claim_subject(const Claim *claim, const Subject *subject, Arena *arena)
{
    Subject claimed = startd_subject(subject, claim, arena);
    Ad *job = ad_new(arena, subject->job);
    usage_discount_waiting(job, claim->waited_seconds, subject->now);
    double earlier_runs = ad_get_real(subject->job, "RemoteWallClockTime", 0);
    ad_put(job, NAME("RemoteWallClockTime"),
           value_real(earlier_runs + (double)MAX(0, subject->now - claim->started)));
    claimed.job = job;
    return claimed;
}

void claim_note_waiting(Claim *claim, int64_t waited_seconds)
{
    int64_t more = waited_seconds - claim->waited_seconds;
    claim->waited_seconds = waited_seconds;
    claim->started += more;
    claim->entered_activity += more;
}

static Pass claim_pass(const Claim *claim, const Subject *subject, Arena *arena)
{
    return (Pass){.subject = claim_subject(claim, subject, arena), .arena = arena};
}

static bool ends_run(Action action)
{
    return action == ACTION_HOLD || action == ACTION_EVICT || action == ACTION_REMOVE;
}

typedef enum { BY_RULE, BY_RULE_AT_ONCE, BY_COMMAND } EvictionCause;

/* Returns the seconds of grace. KILL leaves a job that a command stops a moment for its signal. */
static int64_t begin_eviction(Claim *claim, Pass *pass, EvictionCause cause)
{
    int64_t now = pass->subject.now;
    int64_t grace = cause == BY_RULE_AT_ONCE ? 0 : startd_grace_seconds(pass, claim);
    startd_enter(claim, ACTIVITY_VACATING, now);
    pass->subject = startd_subject(&pass->subject, claim, pass->arena);
    claim->is_cut_short = grace && startd_kill_rule(pass);
    if (claim->is_cut_short)
        grace = cause == BY_COMMAND;
    if (!grace) {
        startd_enter(claim, ACTIVITY_KILLING, now);
        return 0;
    }
    claim->kill_at = now + grace;
    return grace;
}

int64_t claim_vacate(Claim *claim, const Subject *subject, Arena *arena)
{
    if (claim->activity == ACTIVITY_KILLING)
        return 0;
    if (claim->activity == ACTIVITY_VACATING)
        return MAX(0, claim->kill_at - subject->now);
    Pass pass = claim_pass(claim, subject, arena);
    return begin_eviction(claim, &pass, BY_COMMAND);
}

/* A job that is being evicted gently still may not take more memory than it is allowed. */
static bool grace_is_forfeit(Pass *pass, const Claim *claim)
{
    if (!claim->is_cut_short && startd_kill_rule(pass))
        return true;
    return pass->subject.slot &&
           startd_evicts_for_memory(pass, claim, usage_resident_kib(pass->subject.job));
}

static void step_vacating(Claim *claim, Pass *pass)
{
    int64_t now = pass->subject.now, limit_mib = limit_in_force_mib(pass, claim);

    /* The clock counts whole seconds, and the job must get no less than it was promised. */
    if (now > claim->kill_at || grace_is_forfeit(pass, claim) ||
        (limit_mib && usage_resident_kib(pass->subject.job) > limit_mib * KIB)) {
        startd_enter(claim, ACTIVITY_KILLING, now);
        pass->verdict.action = ACTION_KILL;
    }
}

/* Where a rule that somebody wrote and the built-in limit agree, the rule has the say. */
static void step_running(Claim *claim, Pass *pass)
{
    Verdict *verdict = &pass->verdict;
    Finding finding = schedd_find(pass, JOB_RUNNING);
    if (finding.action) {
        schedd_conclude(pass, finding);
    } else if (pass->subject.slot) {
        finding = startd_find(pass, claim);
        if (ends_run(finding.action) || !limit_stops(pass, claim))
            startd_conclude(pass, claim, &finding);
    }
    if (ends_run(verdict->action))
        verdict->grace_seconds = begin_eviction(
            claim, pass,
            verdict->for_memory || verdict->code == REASON_STARTD_HELD ? BY_RULE_AT_ONCE : BY_RULE);
}

Verdict claim_step(Claim *claim, const Subject *subject, Arena *arena)
{
    Pass pass = claim_pass(claim, subject, arena);
    if (claim->activity == ACTIVITY_VACATING)
        step_vacating(claim, &pass);
    else if (claim->activity != ACTIVITY_KILLING)
        step_running(claim, &pass);
    pass.verdict.read_clock = true; /* the ages of the run and the claim do not come from time() */
    return pass.verdict;
}

typedef struct {
    Probe probe;
    const Claim *claim;
    const char *acts_already; /* the rule, if any, that acts at the present usage */
} ThresholdSearch;

/* The name of the rule that a step would apply at this usage, the built-in limit aside; or NULL. */
static const char *acting_rule(ThresholdSearch *search, int64_t kib)
{
    Pass *pass = &search->probe.pass;
    Claim claim = *search->claim;
    probe_set(&search->probe, kib, MAX(kib, search->probe.image_kib));
    if (claim.activity == ACTIVITY_VACATING)
        return grace_is_forfeit(pass, &claim) ? pass->subject.rules->startd[STARTD_KILL].name
                                              : NULL;

    Finding finding = schedd_find(pass, JOB_RUNNING);
    if (!finding.action && pass->subject.slot)
        finding = startd_find(pass, &claim);
    return finding.rule.name;
}

static bool acts_at(void *context, int64_t kib)
{
    ThresholdSearch *search = context;
    const char *rule = acting_rule(search, kib);
    return rule && rule != search->acts_already;
}

/*
 * A rule need not be monotonic, so this climbs to the first usage at which one acts and bisects
 * only that last stride. Strides are short near the slot's size, which is where rules have their
 * edges. Returns `ceiling_kib` if nothing acts below it.
 */
static int64_t least_acting_kib(ThresholdSearch *search, int64_t from_kib, int64_t ceiling_kib)
{
    const Ad *slot = search->probe.slot;
    int64_t slot_mib = slot ? ad_get_int(slot, "Memory", 0) : 0;
    for (int64_t low = from_kib, high; low < ceiling_kib; low = high) {
        bool near_slot = low / KIB >= slot_mib / 4 && low / KIB / 4 <= slot_mib;
        int64_t stride = near_slot ? low / 8 : low;
        high = MIN(low + MAX(stride, KIB), ceiling_kib);
        if (acts_at(search, high))
            return probe_bisect(acts_at, search, low, high);
    }
    return ceiling_kib;
}

int64_t claim_memory_threshold(const Claim *claim, const Subject *subject, Arena *arena)
{
    if (claim->activity == ACTIVITY_KILLING)
        return NO_THRESHOLD;

    Subject claimed = claim_subject(claim, subject, arena);
    ThresholdSearch search = {.probe = probe_new(&claimed, arena), .claim = claim};
    int64_t limit_mib = limit_in_force_mib(&search.probe.pass, claim);
    int64_t kib = limit_mib ? limit_mib * KIB + 1 : HUGE_USAGE_KIB;

    /* Rules that decide without a look at the memory figures decide alike at every usage. */
    search.acts_already = acting_rule(&search, search.probe.resident_kib);
    if (search.probe.pass.read_memory || claim->activity == ACTIVITY_VACATING)
        kib = least_acting_kib(&search, search.probe.resident_kib, kib);

    /* Usage is rounded up to KiB, so one byte more than the KiB before is enough. */
    return kib < HUGE_USAGE_KIB ? (kib - 1) * KIB + 1 : NO_THRESHOLD;
}
