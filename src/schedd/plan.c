#include "schedd/plan.h"

#include "advise/use.h"
#include "job/ladder.h"
#include "policy/guard_report.h"
#include "schedd/query.h"

/* clang-format off */
const char plan_attributes[] =
    "ClusterId ProcId JobStatus JobUniverse EnteredCurrentStatus PeriodicRelease "
    "ResidentSetSize_RAW LastRemoteWallClockTime RemoteWallClockTime JobCurrentStartDate "
    "PlimsollAutoMemory " FAMILY_ATTRIBUTES " " HOLD_TEST_ATTRIBUTES " "
    ATTR_FIRST_REQUEST " " ATTR_RAISED_FOR " " ATTR_LADDER " " ATTR_OUTGROWN " " ATTR_STEP_MIB " "
    ATTR_SHRUNK_AT " " ATTR_STOPPED_NOW " " ATTR_GUARD_PEAK " " ATTR_GUARD_STOP;
/* clang-format on */

enum { NO_CAP_MIB = 1 << 20 };

/* A job, with what is worked out from its ad. */
typedef struct {
    const Ad *ad;
    Family *family;
    JobStatus status;
    int64_t request_mib, first_mib;
    int64_t used_mib; /* the most that HTCondor or a guard has on record */
    Steps steps;
    bool is_held_for_memory;
    Evidence shown;
} Tended;

static int64_t figure(const Ad *job, const char *name)
{
    int64_t value = ad_get_int(job, name, 0);
    return MIN(MAX(value, 0), INT32_MAX);
}

int64_t plan_first_request_mib(const Ad *job)
{
    AUTO_ARENA Arena scratch = {0};
    Steps steps = retries_steps_of(&scratch, job);
    if (ad_has(job, ATTR_FIRST_REQUEST))
        return figure(job, ATTR_FIRST_REQUEST);
    if (steps.count)
        return steps.items[0];

    /* A request that follows MemoryUsage began as it is without one. */
    Ad *unrun = ad_new(&scratch, job);
    ad_put(unrun, NAME("MemoryUsage"), UNDEFINED_VALUE);
    ad_set_int(unrun, "NumJobStarts", 0);
    return job_request_mib(unrun, 0);
}

static bool has_been_answered(const Tended *job)
{
    return ad_has(job->ad, ATTR_RAISED_FOR) && ad_get_int(job->ad, ATTR_RAISED_FOR, 0) >=
                                                   ad_get_int(job->ad, "EnteredCurrentStatus", 0);
}

/* Of the run that ended in its latest hold. A ladder has moved on since. */
static int64_t held_request_mib(const Tended *job)
{
    if (job->status != JOB_HELD || has_been_answered(job))
        return job->first_mib;
    if (!job->steps.count)
        return job->request_mib;
    int64_t had_mib = job->steps.items[0];
    VEC_EACH(step, &job->steps) {
        if (*step <= job->used_mib + job->used_mib / 3 &&
            *step <= figure(job->ad, "MemoryProvisioned"))
            had_mib = *step;
    }
    return had_mib;
}

/* A schedd's rule that acted on a job within its slot has compared it with its request. */
static int64_t held_limit_mib(const Tended *job, int64_t had_mib)
{
    int64_t slot_mib = figure(job->ad, "MemoryProvisioned");
    int64_t code = ad_get_int(job->ad, "HoldReasonCode", figure(job->ad, "LastHoldReasonCode"));
    bool by_schedd = code == REASON_JOB_POLICY || code == REASON_SYSTEM_POLICY;
    if (!slot_mib || (by_schedd && job->used_mib <= slot_mib))
        return slot_mib ? MIN(had_mib, slot_mib) : had_mib;
    return slot_mib;
}

static void read_stops(const Planner *planner, Tended *job)
{
    Evidence *shown = &job->shown;
    shown->limit_mib = shown->outgrown_mib = guard_report_stop(job->ad, "Limit");
    int64_t had_mib = held_request_mib(job);
    if ((!ad_has(job->ad, "HoldReasonCode") && !ad_has(job->ad, "LastHoldReasonCode")) ||
        !hold_test_blames_memory(planner->hold_test, job->ad, had_mib))
        return;
    job->is_held_for_memory = job->status == JOB_HELD && ad_has(job->ad, "HoldReasonCode");

    /* Once it runs again, MemoryProvisioned is of the new slot. */
    Overrun stop = {.limit_mib = had_mib};
    if (!guard_report_hold(job->ad, &stop) && job->status == JOB_HELD)
        stop.limit_mib = held_limit_mib(job, had_mib);
    shown->limit_mib = MAX(shown->limit_mib, stop.limit_mib);
    shown->outgrown_mib = shown->limit_mib;
    if (job->used_mib > guard_report_peak_mib(job->ad) + 1)
        shown->outgrown_mib = MAX(shown->limit_mib, job->used_mib);
}

static bool read_job(Planner *planner, const Ad *ad, Arena *arena, Tended *job)
{
    int64_t universe = ad_get_int(ad, "JobUniverse", UNIVERSE_VANILLA);
    if (universe != UNIVERSE_VANILLA && universe != UNIVERSE_JAVA)
        return false;
    const Ad *seen = guard_report_apply(arena, ad);
    *job = (Tended){.ad = ad,
                    .status = (JobStatus)figure(ad, "JobStatus"),
                    .request_mib = job_request_mib(ad, planner->now),
                    .first_mib = plan_first_request_mib(ad),
                    .used_mib = MAX(figure(ad, "MemoryUsage"), guard_report_peak_mib(ad)),
                    .steps = retries_steps_of(arena, ad),
                    .shown.id = job_ad_id(ad)};
    job->family = families_find(&planner->families, seen, job->first_mib, planner->now);
    read_stops(planner, job);

    /* The site's rules go by HTCondor's figure, even where a guard knows better. */
    JobUse use = job_use(seen);
    int64_t peak_mib = MAX(use.peak_mib, figure(ad, "ResidentSetSize_RAW") / KIB);
    if (job->status == JOB_COMPLETED) {
        bool is_credible = use.kind == USE_FINISHED && peak_mib > job->shown.outgrown_mib * 3 / 4;
        job->shown.peak_mib = is_credible ? MAX(peak_mib, job->shown.outgrown_mib) : 0;
        job->shown.fitted_mib = MAX(job->request_mib, 1);
        job->shown.run_s = use.run_s;
    } else {
        family_note_peak(job->family, peak_mib);
    }
    if (job->shown.fitted_mib || job->shown.outgrown_mib)
        family_learn(job->family, job->shown);
    return true;
}

void plan_learn(Planner *planner, const Ad *job)
{
    AUTO_ARENA Arena scratch = {0};
    read_job(planner, job, &scratch, &(Tended){0});
}

static Remedy remedy_of(const Tended *job, RemedyKind kind, int64_t to_mib)
{
    return (Remedy){kind, job->ad, job->shown.id, job->first_mib, job->request_mib, to_mib};
}

/* `to_mib` first, and then whichever of the job's steps and its present request are larger. */
static Steps steps_from(Arena *arena, const Tended *job, int64_t to_mib)
{
    Steps steps = {0};
    VEC_PUSH_IN(arena, &steps, to_mib);
    if (job->request_mib > to_mib)
        VEC_PUSH_IN(arena, &steps, job->request_mib);
    VEC_EACH(step, &job->steps) {
        if (*step > VEC_LAST(&steps))
            VEC_PUSH_IN(arena, &steps, *step);
    }
    return steps;
}

static Remedy raised(Arena *arena, const Tended *job, RemedyKind kind, int64_t to_mib)
{
    Remedy remedy = remedy_of(job, kind, to_mib);
    if (job->steps.count)
        remedy.steps = steps_from(arena, job, to_mib);
    return remedy;
}

/*
 * Steps that the user wrote are the only sizes that such a job is given, and it passes over one
 * only if that has failed its siblings; or on a guess, once several have failed at twice the first.
 */
static int64_t within_ladder(const Tended *job, Need need)
{
    enum { SEVERAL = 3 };
    if (ad_get_bool(job->ad, "PlimsollAutoMemory", false) || ad_has(job->ad, ATTR_SHRUNK_AT))
        return MIN(need.likely_mib, VEC_LAST(&job->steps));
    bool guesses = need.outgrown >= SEVERAL && need.least_mib > 2 * job->first_mib;
    int64_t mib = 0;
    VEC_EACH(step, &job->steps) {
        if (mib < need.least_mib || (guesses && *step <= need.likely_mib))
            mib = *step;
    }
    return mib;
}

/* The most that any job is given; or -1 if that cannot be known now. */
static int64_t cap_mib(const Planner *planner)
{
    const PlanOptions *options = &planner->options;
    int64_t largest_mib = options->largest.find_mib(options->largest.context);
    if (largest_mib < 0)
        return options->max_mib ? options->max_mib : -1;
    return MIN(largest_mib ? largest_mib : NO_CAP_MIB,
               options->max_mib ? options->max_mib : INT64_MAX);
}

/* What its siblings have shown it to need, if that is more than it asks for; or 0. */
static int64_t sibling_need_mib(const Planner *planner, const Tended *job)
{
    Need need = family_need(job->family);
    int64_t need_mib = job->steps.count ? within_ladder(job, need) : need.likely_mib;
    if (need.least_mib <= job->first_mib && need.least_mib <= job->request_mib)
        return 0;
    if (need_mib <= job->request_mib || !job->request_mib ||
        (!job->steps.count && planner->options.within_ladders))
        return 0;
    need_mib = MIN(need_mib, cap_mib(planner));
    return need_mib > job->request_mib ? need_mib : 0;
}

/* It has had a raise, and was held again far below that. */
static bool rule_ignores_request(const Tended *job)
{
    return ad_has(job->ad, ATTR_RAISED_FOR) && job->used_mib * 2 < held_request_mib(job) &&
           figure(job->ad, "HoldReasonCode") != REASON_OUT_OF_RESOURCES;
}

/* Each answer to a hold is larger than the last, and there is a cap: so they come to an end. */
static Remedy plan_held(const Planner *planner, const Tended *job, Arena *arena)
{
    bool has_grown = job->request_mib > job->shown.outgrown_mib;
    if (has_been_answered(job))
        return remedy_of(job, REMEDY_RELEASE, job->request_mib);
    bool releases_itself = ad_get_bool(job->ad, "PeriodicRelease", false);
    if (releases_itself && job->steps.count) {
        int64_t need_mib = sibling_need_mib(planner, job);
        return need_mib ? raised(arena, job, REMEDY_RAISE_HELD, need_mib)
                        : remedy_of(job, REMEDY_RELEASE, job->request_mib);
    }
    if (releases_itself && has_grown)
        return remedy_of(job, REMEDY_NONE, 0);
    if (planner->options.within_ladders)
        return remedy_of(job, REMEDY_NONE, 0);
    if (rule_ignores_request(job))
        return remedy_of(job, REMEDY_WOULD_NOT_HELP, 0);

    int64_t most_mib = cap_mib(planner), least_mib = job->shown.outgrown_mib + 1;
    if (most_mib < 0)
        return remedy_of(job, REMEDY_NONE, 0);
    if (ad_has(job->ad, ATTR_RAISED_FOR))
        least_mib = MAX(least_mib, job->request_mib + 1);
    if (least_mib > most_mib)
        return remedy_of(job,
                         most_mib == planner->options.max_mib ? REMEDY_AT_MAX : REMEDY_AT_LARGEST,
                         most_mib);
    Evidence stop = job->shown;
    stop.outgrown_mib = least_mib - 1;
    int64_t next_mib = family_next_mib(job->family, &stop);
    next_mib = MIN(MAX(next_mib, family_need(job->family).likely_mib), most_mib);
    return raised(arena, job, REMEDY_RAISE_HELD, MAX(next_mib, job->request_mib));
}

/* Without being asked, it only takes back what it has itself given on a guess. */
static bool may_shrink(const Planner *planner, const Tended *job, int64_t to_mib)
{
    bool was_raised = ad_has(job->ad, ATTR_FIRST_REQUEST) && to_mib >= job->first_mib;
    const Expr *request = ad_lookup(job->ad, NAME("RequestMemory"));
    return (planner->options.shrinks || was_raised ||
            ad_get_bool(job->ad, "PlimsollAutoMemory", false)) &&
           !job->shown.outgrown_mib && request &&
           (job->steps.count || request->kind == EXPR_LITERAL);
}

static Remedy plan_idle(const Planner *planner, const Tended *job, Arena *arena)
{
    int64_t need_mib = sibling_need_mib(planner, job);
    if (need_mib)
        return raised(arena, job, REMEDY_RAISE_IDLE, need_mib);

    int64_t enough_mib = family_enough_mib(job->family);
    if (!enough_mib || enough_mib * 3 > job->request_mib * 2 ||
        !may_shrink(planner, job, enough_mib))
        return remedy_of(job, REMEDY_NONE, 0);
    Remedy remedy = remedy_of(job, REMEDY_SHRINK, enough_mib);
    remedy.steps = steps_from(arena, job, enough_mib);
    return remedy;
}

Remedies plan_remedies(Planner *planner, Ad *const *jobs, size_t count, Arena *arena)
{
    VEC(Tended) waiting = {0};
    Remedies remedies = {0};
    for (size_t i = 0; i < count; i++) {
        Tended job;
        if (!read_job(planner, jobs[i], arena, &job))
            continue;
        if (job.is_held_for_memory || job.status == JOB_IDLE)
            VEC_PUSH_IN(arena, &waiting, job);
        else if (ad_get_bool(job.ad, ATTR_STOPPED_NOW, false))
            VEC_PUSH_IN(arena, &remedies, remedy_of(&job, REMEDY_PROMPT, 0));
    }
    VEC_EACH(job, &waiting) {
        Remedy remedy = (job->is_held_for_memory ? plan_held : plan_idle)(planner, job, arena);
        if (remedy.kind)
            VEC_PUSH_IN(arena, &remedies, remedy);
    }
    families_forget(&planner->families, planner->now);
    return remedies;
}
