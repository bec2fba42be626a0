/* Rules on time: which clock they read, in which states, and how soon they trust a reading. */
#include "check/analyses/analyses.h"
#include "check/model/comparison.h"

#include <math.h>

enum { DAY_SECONDS = 86400 };

/* The moment from which the comparison counts, if it makes the rule fire once that is long ago. */
static const Term *counts_from(const Comparison *comparison)
{
    const Term *now = NULL, *since = NULL;
    for (size_t i = 0; i < comparison->excess.count; i++) {
        const Term *term = &comparison->excess.terms[i];
        if (term_is(term, "CurrentTime") || term_is(term, "ServerTime"))
            now = term;
        else if (term->attribute->unit == UNIT_EPOCH)
            since = term;
    }
    return comparison->decides && now && since && now->factor > 0 && since->factor < 0 ? since
                                                                                       : NULL;
}

/* Moments must cancel, or else be compared with a date. */
static void check_moments(Checker *checker, Formula *formula, const Comparison *comparison)
{
    const Linear *excess = &comparison->excess;
    const Term *moment = NULL;
    double weight = 0;
    for (size_t i = 0; i < excess->count; i++) {
        if (excess->terms[i].attribute->defined == DEFINED_SOMETIMES)
            return;
        if (excess->terms[i].attribute->unit == UNIT_EPOCH) {
            moment = &excess->terms[i];
            weight += moment->factor;
        }
    }
    if (!moment || excess->partial || excess->divisor.attribute || fabs(weight) < 1e-9 ||
        (excess->count == 1 && fabs(excess->constant) <= 1) ||
        fabs(excess->constant / weight) > 1e8)
        return;
    report(
        checker, KIND_WRONG_CLOCK, SEVERITY_WARNING, spot_of_node(formula, comparison->node),
        "this weighs a date, in seconds since 1970, against a duration, so in %s it never changes",
        formula->name)
        ->advice = "a duration is (time() - DATE), in brackets";
}

static void check_start(Checker *checker, Formula *formula, const Comparison *comparison,
                        const Term *since)
{
    World rerun = world_of_status(checker, JOB_RUNNING), idle = world_of_status(checker, JOB_IDLE);
    world_pin(&rerun, "NumJobStarts", range_exactly(2));
    bool hits_rerun = comparison_may_count(comparison, &rerun);
    bool hits_idle = comparison_may_count(comparison, &idle);
    double days = comparison->excess.constant / since->factor / DAY_SECONDS;
    bool limits_lifetime = hits_idle && days >= 7 && formula->role != ROLE_PREEMPT;
    Spot spot = spot_of_node(formula, since->node);
    if (hits_rerun && term_is(since, "JobStartDate") && !limits_lifetime)
        propose(
            checker,
            report(
                checker, KIND_WRONG_CLOCK, SEVERITY_WARNING, spot,
                "JobStartDate is the first start ever, so %s counts time spent held or idle, and "
                "stops a restarted job at once",
                formula->name),
            spot, EDIT_LIKELY, "JobCurrentStartDate");

    if (formula->role != ROLE_HOLD && formula->role != ROLE_REMOVE)
        return;

    if (hits_rerun && !hits_idle && term_is(since, "QDate"))
        propose(checker,
                report(checker, KIND_WRONG_CLOCK, SEVERITY_WARNING, spot,
                       "QDate is when the job was submitted, so %s counts time in the queue "
                       "against a running job",
                       formula->name),
                spot, EDIT_LIKELY, "JobCurrentStartDate");

    /* A week in one state is too long whatever the state is, and a rule may name its states. */
    bool names_states = false;
    for (const Guard *guard = comparison->guards; guard; guard = guard->next)
        names_states |= find_attribute(guard->test, "JobStatus") != NULL;
    bool times_run =
        term_is(since, "JobCurrentStart") || (term_is(since, "EnteredCurrentStatus") && days < 7 &&
                                              !names_states && !comparison->excess.partial);
    if (!hits_rerun || !hits_idle || !times_run)
        return;
    spot = spot_of_node(formula, comparison->node);
    propose(checker,
            report(checker, KIND_MISSING_STATUS_GUARD, SEVERITY_WARNING, spot,
                   "this clock also runs while the job waits, so %s stops idle jobs as well as "
                   "running ones",
                   formula->name),
            spot, EDIT_LIKELY, "(JobStatus == 2 && " STR_FMT ")",
            STR_ARG(node_text(formula, comparison->node)));
}

static int64_t interval(const Checker *checker, const char *knob)
{
    int64_t seconds = 0;
    Error ignored;
    return config_int(checker->site, knob, 0, INT32_MAX, &seconds, &ignored) ? seconds : 0;
}

static void check_freshness(Checker *checker, Formula *formula, const Comparison *comparison)
{
    int64_t reported = interval(checker, "STARTER_UPDATE_INTERVAL");
    int64_t queued =
        formula->role == ROLE_PREEMPT ? 0 : interval(checker, "SHADOW_QUEUE_UPDATE_INTERVAL");
    int64_t settled = MAX(reported, queued);
    World young = world_of_young_run(checker, (double)settled - 1);
    if (settled == 0 || !comparison_may_count(comparison, &young))
        return;
    report(checker, KIND_STALE_USAGE, SEVERITY_WARNING, spot_of_node(formula, comparison->node),
           "%s can judge under-use within %lld s of the start, when HTCondor may have only the "
           "reading from start-up, so a busy job looks empty; plimsoll reads live figures",
           formula->name, (long long)settled)
        ->advice = arena_printf(checker->arena, "also require time() - JobCurrentStartDate > %lld",
                                2 * (long long)settled);
}

static bool tests_idleness(const Comparison *comparison)
{
    for (size_t i = 0; i < comparison->excess.count && comparison->decides; i++) {
        const Term *term = &comparison->excess.terms[i];
        if (term->factor < 0 && (term_is(term, "CpusUsage") || term_is(term, "RemoteUserCpu")))
            return true;
    }
    return false;
}

/* A wait of unknown length may well be long enough, and a band of usage is no test of waste. */
static bool judges_waste(const Formula *formula, const Comparison *comparison)
{
    if (!tests_underuse(comparison) && !tests_idleness(comparison))
        return false;
    VEC_EACH(other, &formula->comparisons)
        if (((tests_overuse(other) && !term_is(other->usage, "DiskUsage")) ||
             (counts_from(other) && other->excess.partial)) &&
            comparisons_act_together(comparison, other))
            return false;
    return true;
}

void check_clocks(Checker *checker, Formula *formula)
{
    bool periodic = role_info(formula->role)->stops_job && formula->role != ROLE_EXIT_HOLD;
    bool was_sound = !formula->faulty;
    VEC_EACH(comparison, &formula->comparisons) {
        const Term *since = counts_from(comparison);
        check_moments(checker, formula, comparison);
        if (periodic && since)
            check_start(checker, formula, comparison, since);
        if (periodic && was_sound && judges_waste(formula, comparison))
            check_freshness(checker, formula, comparison);
    }
}
