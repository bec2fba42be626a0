/* Release rules: whether they end, whether they match the holds beside them, whether they help. */
#include "check/analyses/analyses.h"
#include "check/model/comparison.h"
#include "policy/rules.h"

enum { REASON_CODE_LIMIT = 100 };

/* A hold that the checked files can cause. */
typedef struct {
    const char *rule;
    ReasonCode code;
    Range subcode;
    bool for_memory;
} Hold;

typedef VEC(Hold) Holds;

static const Range any_subcode = {.number = true, .low = -1e9, .high = 1e9};

static bool releases(const Checker *checker, const Formula *release, Range code, Range subcode)
{
    World world = world_of_status(checker, JOB_HELD);
    world_pin(&world, "HoldReasonCode", code);
    world_pin(&world, "HoldReasonSubCode", subcode);
    return may_be_true(&world, release->expr);
}

static bool releases_hold(const Checker *checker, const Formula *release, const Hold *hold)
{
    return releases(checker, release, range_exactly(hold->code), hold->subcode);
}

static Range subcode_of(const Checker *checker, const Formula *rule)
{
    const Formula *subcode =
        formula_named(checker, arena_printf(checker->arena, "%s_SUBCODE", rule->name));
    if (!subcode)
        return range_exactly(0);
    Range range =
        subcode->expr ? range_of(&(World){.checker = checker}, subcode->expr) : any_subcode;
    return range.number ? range_between(range.low, range.high) : any_subcode;
}

static void add_holds(const Checker *checker, Holds *holds)
{
    VEC_EACH(each, &checker->formulas) {
        const Formula *rule = *each;
        bool by_rule =
            rule->role == ROLE_HOLD || rule->role == ROLE_EXIT_HOLD || rule->role == ROLE_WANT_HOLD;
        ReasonCode code =
            rule->role == ROLE_WANT_HOLD ? REASON_STARTD_HELD
            : by_rule                    ? (rule->of_job ? REASON_JOB_POLICY : REASON_SYSTEM_POLICY)
            : str_is(str_from(rule->name), "allowed_job_duration")     ? REASON_JOB_DURATION
            : str_is(str_from(rule->name), "allowed_execute_duration") ? REASON_EXECUTE_DURATION
                                                                       : REASON_NONE;
        if (code && rule->expr && may_be_true(&(World){.checker = checker}, rule->expr))
            VEC_PUSH_IN(checker->arena, holds,
                        (Hold){rule->name, code, subcode_of(checker, rule),
                               find_memory_overuse(rule) != NULL});
    }
}

static Spot spot_of_code(Formula *release)
{
    const Expr *code = find_attribute(release->expr, "HoldReasonCode");
    return code ? spot_of_node(release, code) : spot_of_formula(release);
}

static bool takes_subcode_for_code(const Checker *checker, const Formula *release, const Hold *hold)
{
    double subcode = hold->subcode.low;
    return subcode == hold->subcode.high &&
           releases(checker, release, hold->subcode, any_subcode) &&
           !releases(checker, release, range_between(0, subcode - 1), any_subcode) &&
           !releases(checker, release, range_between(subcode + 1, REASON_CODE_LIMIT), any_subcode);
}

/* Whether the release waits for a hold like this one, under a code or subcode that it never has. */
static bool mistakes_hold(const Checker *checker, const Formula *release, const Hold *hold)
{
    bool awaits_memory =
        releases(checker, release, range_exactly(REASON_OUT_OF_RESOURCES), any_subcode);
    if (takes_subcode_for_code(checker, release, hold))
        return true;
    if (awaits_memory)
        return hold->for_memory;
    for (const ReasonCode *each = rule_hold_codes; *each; each++) {
        Range code = range_exactly(*each);
        bool for_memory = *each == REASON_STARTD_HELD && hold->code != REASON_STARTD_HELD &&
                          releases(checker, release, code, range_exactly(SUBCODE_MEMORY));
        if (releases(checker, release, code, any_subcode) && (!for_memory || hold->for_memory))
            return true;
    }
    return false;
}

/* Whether it names the holds to release, and not those to leave. */
static bool is_selective(const Checker *checker, const Formula *release)
{
    World unnamed = world_of_status(checker, JOB_HELD);
    world_pin(&unnamed, "HoldReasonCode", range_exactly(REASON_CODE_LIMIT - 1));
    world_pin(&unnamed, "HoldReasonSubCode", range_exactly(0));
    world_pin(&unnamed, "HoldReason", (Range){.other = true, .string = STR("")});
    return !may_be_true(&unnamed, release->expr);
}

static void check_codes(Checker *checker, Formula *release, const Holds *holds)
{
    if (!releases(checker, release, range_between(REASON_USER_REQUEST + 1, REASON_CODE_LIMIT - 1),
                  any_subcode)) {
        if (releases(checker, release, any_subcode, any_subcode))
            report(checker, KIND_WRONG_HOLD_CODE, SEVERITY_ERROR, spot_of_code(release),
                   "no hold that %s may release has this code: 1 is a user's hold, and 100 and up "
                   "are subcodes",
                   release->name);
        return;
    }
    VEC_EACH(hold, holds)
        if (releases_hold(checker, release, hold))
            return;
    VEC_EACH(hold, holds) {
        if (!is_selective(checker, release) || !mistakes_hold(checker, release, hold))
            continue;
        bool known = hold->subcode.low == hold->subcode.high;
        report(checker, KIND_WRONG_HOLD_CODE, SEVERITY_WARNING, spot_of_code(release),
               "%s holds with code %d%s, which %s never matches", hold->rule, hold->code,
               known ? arena_printf(checker->arena, " and subcode %g", hold->subcode.low) : "",
               release->name);
        return;
    }
    if (checker->is_submit && holds->count == 0 &&
        !releases(checker, release, range_between(4, REASON_CODE_LIMIT), any_subcode))
        report(checker, KIND_WRONG_HOLD_CODE, SEVERITY_WARNING, spot_of_code(release),
               "code 3 comes from the job's own periodic_hold or on_exit_hold, and this file has "
               "neither");
}

/* A job that has been round the loop more often than any limit, for as long as can be. */
static World world_of_veteran(const Checker *checker, JobStatus status)
{
    static const char *const growing[] = {"NumJobStarts",        "NumHolds",
                                          "NumHoldsByReason",    "NumShadowStarts",
                                          "NumSystemHolds",      "JobRunCount",
                                          "NumJobMatches",       "NumVacates",
                                          "NumJobCompletions",   "NumInputTransferStarts",
                                          "RemoteWallClockTime", "CumulativeSlotTime",
                                          "RequestMemory",       "MemoryProvisioned",
                                          "MemoryUsage"};
    World world = world_of_status(checker, status);
    for (size_t i = 0; i < COUNT_OF(growing); i++)
        world_pin(&world, growing[i], range_exactly(BEYOND_ALL));
    world_pin(&world, "QDate", range_exactly(-BEYOND_ALL));
    world_pin(&world, "JobStartDate", range_exactly(-BEYOND_ALL));
    return world;
}

static bool is_removed_in_time(const Checker *checker)
{
    static const JobStatus visited[] = {JOB_HELD, JOB_IDLE, JOB_RUNNING};
    VEC_EACH(each, &checker->formulas)
        if ((*each)->role == ROLE_REMOVE && (*each)->partial)
            return true;
    for (size_t i = 0; i < COUNT_OF(visited); i++) {
        World world = world_of_veteran(checker, visited[i]);
        VEC_EACH(each, &checker->formulas)
            if ((*each)->role == ROLE_REMOVE && (*each)->expr &&
                is_surely_true(&world, (*each)->expr))
                return true;
    }
    return false;
}

static void check_bound(Checker *checker, Formula *release)
{
    World veteran = world_of_veteran(checker, JOB_HELD);
    int64_t site_limit = -1;
    Error ignored;
    if (!may_be_true(&veteran, release->expr) || is_removed_in_time(checker) ||
        (config_int(checker->site, "SYSTEM_MAX_RELEASES", -1, INT32_MAX, &site_limit, &ignored) &&
         site_limit >= 0))
        return;
    Finding *finding =
        report(checker, KIND_UNBOUNDED_RELEASE, SEVERITY_WARNING, spot_of_formula(release),
               "%s has no limit on the count, so a job that always fails is released for ever",
               release->name);
    propose(checker, finding, spot_of_value(release->assignment), EDIT_LIKELY,
            "(" STR_FMT ") && NumHolds < 5", STR_ARG(release->assignment->value.text));
}

/* Whether the request may be larger after a run that was held for going just over it. */
static bool request_may_grow(const Checker *checker, const Formula *request)
{
    double first = first_request_mib(checker, request);
    if (!request->expr || request->faulty || first == 0)
        return request->size == 0 || request->guessed;
    World world = world_of_status(checker, JOB_IDLE);
    world_pin(&world, "MemoryUsage", range_between(first, first * 1.2));
    world_pin(&world, "MemoryProvisioned", range_exactly(first));
    return range_of(&world, request->expr).high > first;
}

static bool memory_may_grow(const Checker *checker, const Formula *release)
{
    if (formula_with_role(checker, ROLE_RETRY) ||
        config_names(checker->site, "JOB_TRANSFORM_").count)
        return true;
    bool has_request = false;
    VEC_EACH(each, &checker->formulas) {
        if ((*each)->role != ROLE_MEMORY)
            continue;
        has_request = true;
        if (request_may_grow(checker, *each))
            return true;
    }
    return checker->is_submit ? !has_request
                              : find_attribute(release->expr, "RequestMemory") != NULL;
}

static void check_growth(Checker *checker, Formula *release, const Holds *holds)
{
    Range memory = range_exactly(SUBCODE_MEMORY);
    bool selective = is_selective(checker, release);
    bool for_memory =
        selective && (releases(checker, release, range_exactly(REASON_OUT_OF_RESOURCES), memory) ||
                      releases(checker, release, range_exactly(REASON_STARTD_HELD), memory));
    VEC_EACH(hold, holds)
        for_memory |= hold->for_memory && (selective || checker->is_submit) &&
                      releases_hold(checker, release, hold);
    if (!for_memory || memory_may_grow(checker, release))
        return;
    Formula *request = checker->is_submit ? formula_with_role(checker, ROLE_MEMORY) : NULL;
    double constant;
    bool means_to_grow =
        request && request->expr && !constant_value(checker, request->expr, &constant);
    report(checker, KIND_NO_MEMORY_GROWTH, SEVERITY_WARNING,
           spot_of_formula(means_to_grow ? request : release),
           "%s releases jobs that were held for memory, and %s, so each run fails as the last did",
           release->name,
           checker->is_submit ? "request_memory does not grow"
                              : "nothing here raises their request")
        ->advice = "retry_request_memory, in the submit file, retries with more";
}

void check_releases(Checker *checker)
{
    if (!formula_with_role(checker, ROLE_RELEASE))
        return;
    Holds holds = {0};
    if (checker->is_submit)
        add_holds(checker, &holds);
    VEC_EACH(host, &checker->pool)
        add_holds(*host, &holds);
    VEC_EACH(each, &checker->formulas) {
        Formula *release = *each;
        if (release->role != ROLE_RELEASE || !release->expr || release->broken || release->guessed)
            continue;
        bool names_are_sound = !release->faulty && !release->partial && !release->narrowed;
        check_codes(checker, release, &holds);
        if (names_are_sound)
            check_bound(checker, release);
        check_growth(checker, release, &holds);
    }
}
