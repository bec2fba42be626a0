#include "advise/interruption.h"

#include "policy/excess.h"

/* HTCondor's, which no pool of ours gives. */
enum {
    CODE_OUTPUT_STREAM = 9,
    CODE_INPUT_STREAM = 10,
    CODE_SPOOLING = 16,
    CODE_USER_LOG = 22,
    CODE_USER_ACCOUNT = 23,
};

static const struct {
    const char *key, *words;
} kinds[INTERRUPTED_KIND_COUNT] = {
    [INTERRUPTED_UNRECORDED] = {"Unrecorded", "Cause not recorded"},
    [INTERRUPTED_FOR_MEMORY] = {"Memory", "Ran out of memory"},
    [INTERRUPTED_FOR_DISK] = {"Disk", "Ran out of disk"},
    [INTERRUPTED_FOR_TIME] = {"Time", "Ran out of time"},
    [INTERRUPTED_AT_SUBMISSION] = {"Submission", "Submitted on hold"},
    [INTERRUPTED_FOR_SPOOLING] = {"Spooling", "Waited for its input to be spooled"},
    [INTERRUPTED_BY_PERSON] = {"Person", "Held by its owner or an administrator"},
    [INTERRUPTED_FOR_INPUT] = {"Input", "Its input could not be read or copied"},
    [INTERRUPTED_FOR_OUTPUT] = {"Output", "Its output could not be written or copied"},
    [INTERRUPTED_AT_START] = {"Start", "Could not be started"},
    [INTERRUPTED_BY_OWN_RULE] = {"OwnRule", "Stopped by a rule in its submit file"},
    [INTERRUPTED_BY_POOL_RULE] = {"PoolRule", "Stopped by a rule of the pool"},
    [INTERRUPTED_BY_EVICTION] = {"Eviction", "Evicted, or lost its machine"},
    [INTERRUPTED_OTHERWISE] = {"Other", "Held for another cause"},
};

const char *interruption_key(InterruptionKind kind)
{
    return kinds[kind].key;
}

const char *interruption_words(InterruptionKind kind)
{
    return kinds[kind].words;
}

static InterruptionKind kind_of_code(int64_t code)
{
    switch (code) {
    case REASON_NONE:
        return INTERRUPTED_UNRECORDED;
    case REASON_USER_REQUEST:
        return INTERRUPTED_BY_PERSON;
    case REASON_SUBMITTED_ON_HOLD:
        return INTERRUPTED_AT_SUBMISSION;
    case CODE_SPOOLING:
        return INTERRUPTED_FOR_SPOOLING;
    case REASON_INPUT_TRANSFER:
    case REASON_CANNOT_OPEN_INPUT:
    case CODE_INPUT_STREAM:
        return INTERRUPTED_FOR_INPUT;
    case REASON_OUTPUT_TRANSFER:
    case REASON_CANNOT_OPEN_OUTPUT:
    case CODE_OUTPUT_STREAM:
        return INTERRUPTED_FOR_OUTPUT;
    case REASON_CANNOT_EXECUTE:
    case REASON_CANNOT_ENTER_IWD:
    case CODE_USER_LOG:
    case CODE_USER_ACCOUNT:
        return INTERRUPTED_AT_START;
    case REASON_JOB_DURATION:
    case REASON_EXECUTE_DURATION:
        return INTERRUPTED_FOR_TIME;
    case REASON_OUT_OF_RESOURCES:
        return INTERRUPTED_FOR_MEMORY;
    case REASON_JOB_POLICY:
    case REASON_JOB_POLICY_UNDEFINED:
    case REASON_VACATE_JOB_POLICY:
        return INTERRUPTED_BY_OWN_RULE;
    case REASON_STARTD_HELD:
    case REASON_SYSTEM_POLICY:
    case REASON_VACATE_SYSTEM_POLICY:
        return INTERRUPTED_BY_POOL_RULE;
    default:
        return code >= REASON_VACATE_JOB_POLICY ? INTERRUPTED_BY_EVICTION : INTERRUPTED_OTHERWISE;
    }
}

static bool mentions(const char *text, const char *const *words)
{
    while (*words && !strcasestr(text, *words))
        words++;
    return *words != NULL;
}

#define MENTIONS(text, ...) mentions(text, (const char *const[]){__VA_ARGS__, NULL})

/* Some sites hold jobs that ask for far more than they use, which is no excess. */
static bool tells_of_excess(const char *reason)
{
    return MENTIONS(reason, "exceed", " over ", "out of", "out-of", "OOM kill", "more memory than",
                    "more disk than", "used too much", "uses too much", "using too much",
                    "usage too high", "Usage >", "Size >", "_RAW >", "due to memory us",
                    "due to disk us");
}

static bool tells_of_overtime(const char *reason)
{
    return MENTIONS(reason, "runtime", "run time", "running time", "execution time", "walltime",
                    "wall time", "wallclock", "wall clock", "time limit", "duration", "too long",
                    "ran for more than", "ran longer than", "JobCurrentStartDate") &&
           !MENTIONS(reason, "less than", "too short");
}

/* Sites give their rules any code, so it is the wording that tells. */
static InterruptionKind kind_of_wording(const char *reason, InterruptionKind otherwise)
{
    bool memory = MENTIONS(reason, "memory", "ResidentSetSize"), disk = MENTIONS(reason, "disk");
    if (memory != disk && tells_of_excess(reason))
        return memory ? INTERRUPTED_FOR_MEMORY : INTERRUPTED_FOR_DISK;
    return !memory && !disk && tells_of_overtime(reason) ? INTERRUPTED_FOR_TIME : otherwise;
}

bool interruption_is_vague(InterruptionKind kind)
{
    return kind == INTERRUPTED_UNRECORDED || kind == INTERRUPTED_BY_OWN_RULE ||
           kind == INTERRUPTED_BY_POOL_RULE || kind == INTERRUPTED_BY_EVICTION;
}

InterruptionKind interruption_kind(int64_t code, int64_t subcode, const char *reason)
{
    InterruptionKind kind = kind_of_code(code);
    if (!interruption_is_vague(kind) && code != REASON_OUT_OF_RESOURCES)
        return kind;
    if (subcode == SUBCODE_MEMORY || subcode == SUBCODE_DISK)
        return subcode == SUBCODE_MEMORY ? INTERRUPTED_FOR_MEMORY : INTERRUPTED_FOR_DISK;
    return kind_of_wording(reason ? reason : "", kind);
}

/* The size that `text` begins with, such as " (2 GB)"; or 0. A bare number is of `usual_mib`. */
static int64_t leading_size_mib(const char *text, double usual_mib)
{
    static const struct {
        const char *name;
        double mib;
    } units[] = {{"MB", 1}, {"MiB", 1}, {"mega", 1}, {"GB", KIB}, {"GiB", KIB}, {"giga", KIB}};
    text += strspn(text, " (:=");
    if (!ascii_is_digit(*text))
        return 0;
    char *end;
    double number = strtod(text, &end);
    double unit_mib = end[-1] == '.' || strchr(").;", *end) ? usual_mib : 0;
    end += strspn(end, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (str_starts_with_nocase(str_from(end), str_from(units[i].name)))
            unit_mib = units[i].mib;
    return (int64_t)MIN(number * unit_mib, 1 << 30);
}

/* "... over cgroup memory limit of 8192 megabytes." or "Memory usage 201 exceeded request 128" */
int64_t interruption_limit_mib(const char *reason)
{
    /* A request is in megabytes unless it says otherwise; a site's limit may be in anything. */
    static const struct {
        const char *words;
        double usual_mib;
    } leads[] = {{"limit of", 0},       {"limit", 0},         {"request of", 1}, {"request", 1},
                 {"request_memory", 1}, {"RequestMemory", 1}, {"requested", 1}};
    if (!reason || !MENTIONS(reason, "memory") || MENTIONS(reason, "disk"))
        return 0;
    for (size_t i = 0; i < COUNT_OF(leads); i++) {
        const char *found = strcasestr(reason, leads[i].words);
        int64_t mib =
            found ? leading_size_mib(found + strlen(leads[i].words), leads[i].usual_mib) : 0;
        if (mib)
            return mib;
    }
    return 0;
}

/* -1 if it was never held. */
static int64_t hold_code(const Ad *job)
{
    return ad_get_int(job, "HoldReasonCode", ad_get_int(job, "LastHoldReasonCode", -1));
}

InterruptionKind job_hold_kind(const Ad *job)
{
    bool now = ad_get_int(job, "HoldReasonCode", -1) >= 0 || ad_get_string(job, "HoldReason", NULL);
    InterruptionKind kind =
        interruption_kind(MAX(hold_code(job), 0),
                          ad_get_int(job, now ? "HoldReasonSubCode" : "LastHoldReasonSubCode", 0),
                          ad_get_string(job, now ? "HoldReason" : "LastHoldReason", NULL));
    bool for_memory =
        interruption_is_vague(kind) && hold_is_for_memory(job, now ? HOLD_PRESENT : HOLD_LAST);
    return for_memory ? INTERRUPTED_FOR_MEMORY : kind;
}

typedef struct {
    const Ad *job;
    Interruptions found;
    int64_t holds, runs_cut; /* accounted for so far */
} Tally;

static int64_t bounded(int64_t times)
{
    return MIN(MAX(times, 0), 1000000);
}

static void count(Tally *tally, InterruptionKind kind, const char *detail, int64_t times)
{
    if (times <= 0)
        return;
    if (kind != INTERRUPTED_AT_SUBMISSION && kind != INTERRUPTED_FOR_SPOOLING)
        tally->runs_cut += times;
    VEC_EACH(known, &tally->found)
        if (known->kind == kind && known->detail == detail) {
            known->times += (uint32_t)times;
            return;
        }
    VEC_PUSH_IN(tally->job->arena, &tally->found, (Interruption){kind, detail, (uint32_t)times});
}

static const Ad *nested_ad(const Ad *job, const Name *name)
{
    const Expr *expr = ad_lookup(job, name);
    return expr && expr->kind == EXPR_RECORD ? expr->record : NULL;
}

/* The code with that name in NumHoldsByReason, or -1. */
static int64_t code_named(Str name)
{
    if (str_is(name, "SubmittedOnHold") || str_is(name, "SpoolingInput"))
        return str_is(name, "SpoolingInput") ? CODE_SPOOLING : REASON_SUBMITTED_ON_HOLD;
    for (int code = 0; code <= REASON_EXECUTE_DURATION; code++)
        if (str_is(name, hold_code_name((ReasonCode)code)))
            return code;
    return -1;
}

static bool is_excess(InterruptionKind kind)
{
    return kind == INTERRUPTED_FOR_MEMORY || kind == INTERRUPTED_FOR_DISK ||
           kind == INTERRUPTED_FOR_TIME;
}

/* A pool of ours counts stops by rule. Returns how many of them may have been holds. */
static int64_t count_stops_by_rule(Tally *tally, const Ad *stops)
{
    int64_t retries = bounded(ad_get_int(tally->job, "PlimsollRetries", 0)), total = 0;
    InterruptionKind held = job_hold_kind(tally->job);
    AD_EACH(each, stops)
    {
        Str rule = each.attr->name->text;
        int64_t times = bounded(ad_get_int(stops, rule.ptr, 0));
        total += times;
        if (str_is(rule, "CGROUP_MEMORY_LIMIT_POLICY"))
            count(tally, INTERRUPTED_FOR_MEMORY, NULL, times);
        else if (str_starts_with(rule, STR("Allowed")))
            count(tally, INTERRUPTED_FOR_TIME, NULL, times);
        else if (str_is(rule, "Lost"))
            count(tally, retries ? INTERRUPTED_FOR_MEMORY : INTERRUPTED_BY_EVICTION, NULL, times);
        else if (stops->attrs.count == 1 && (retries || is_excess(held)))
            count(tally, retries ? INTERRUPTED_FOR_MEMORY : held, rule.ptr, times);
        else if (str_starts_with(rule, STR("Periodic")) || str_starts_with(rule, STR("OnExit")))
            count(tally, INTERRUPTED_BY_OWN_RULE, rule.ptr, times);
        else
            count(tally, INTERRUPTED_BY_POOL_RULE, rule.ptr, times);
    }
    return MAX(total - retries, 0);
}

static bool may_be_by_rule(int64_t code)
{
    InterruptionKind kind = kind_of_code(code);
    return kind == INTERRUPTED_BY_OWN_RULE || kind == INTERRUPTED_BY_POOL_RULE ||
           kind == INTERRUPTED_FOR_MEMORY || kind == INTERRUPTED_FOR_TIME;
}

/* HTCondor may count one hold several times over, but each run can run out only once. */
static int64_t times_possible(const Ad *job, InterruptionKind kind, int64_t times)
{
    int64_t starts = ad_get_int(job, "NumJobStarts", 0);
    if (!is_excess(kind) || starts <= 0)
        return times;
    bool last_run_finished = ad_get_int(job, "JobStatus", 0) == JOB_COMPLETED;
    return MIN(times, MAX(starts - last_run_finished, 1));
}

/* `by_rule` of the holds have been counted already. */
static void count_holds(Tally *tally, int64_t by_rule)
{
    const Ad *job = tally->job, *holds = nested_ad(job, NAME("NumHoldsByReason"));
    int64_t last_code = hold_code(job);
    bool was_held = last_code > 0 || ad_get_int(job, "JobStatus", 0) == JOB_HELD;
    bool last_is_counted = false;
    bool last_is_nameless =
        was_held && code_named(str_from(hold_code_name((ReasonCode)last_code))) == 0;
    for (AdCursor each = {.ad = holds}; holds && ad_next(&each);) {
        Str name = each.attr->name->text;
        int64_t code = code_named(name), times = bounded(ad_get_int(holds, name.ptr, 0));
        int64_t known = may_be_by_rule(code) ? MIN(times, by_rule) : 0;
        by_rule -= known;
        tally->holds += times;
        bool is_last = was_held && (code == last_code || (code <= 0 && last_is_nameless));
        last_is_counted |= is_last;
        InterruptionKind kind = is_last ? job_hold_kind(job) : kind_of_code(code);
        count(tally, kind, kind == INTERRUPTED_OTHERWISE ? name.ptr : NULL,
              times_possible(job, kind, times - known));
    }
    int64_t rest = bounded(ad_get_int(job, "NumHolds", 0)) - tally->holds;
    if (was_held && !last_is_counted && !(by_rule && may_be_by_rule(last_code)))
        count(tally, job_hold_kind(job), NULL,
              times_possible(job, job_hold_kind(job), MAX(rest, 1)));
    else if (!was_held)
        count(tally, INTERRUPTED_UNRECORDED, NULL, rest);
}

static InterruptionKind restart_kind(const Ad *job)
{
    if (ad_get_int(job, "RetryRequestMemoryIndex", 0) > 0 &&
        !ad_lookup(job, NAME("PlimsollGrowths")))
        return INTERRUPTED_FOR_MEMORY;
    int64_t code = ad_get_int(job, "VacateReasonCode", 0);
    return interruption_kind(code, ad_get_int(job, "VacateReasonSubCode", 0),
                             ad_get_string(job, "VacateReason", NULL));
}

Interruptions job_interruptions(const Ad *job)
{
    Tally tally = {job};
    const Ad *logged = nested_ad(job, NAME(ATTR_LOGGED_INTERRUPTIONS));
    if (logged) {
        for (InterruptionKind kind = 0; kind < INTERRUPTED_KIND_COUNT; kind++)
            count(&tally, kind, NULL, bounded(ad_get_int(logged, kinds[kind].key, 0)));
        return tally.found;
    }
    const Ad *stops = nested_ad(job, NAME("PlimsollStops"));
    count_holds(&tally, stops ? count_stops_by_rule(&tally, stops) : 0);
    int64_t restarts = bounded(ad_get_int(job, "NumJobStarts", 0)) - 1 - tally.runs_cut;
    if (restarts > 0)
        count(&tally, restart_kind(job), NULL, restarts);
    return tally.found;
}
