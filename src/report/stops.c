/* Holds and retries, by the rule that caused them, or by HTCondor's name for the kind of cause. */
#include "report/html.h"
#include "report/sections.h"

enum { MOST_ROWS = 100 };

typedef struct {
    Str name;
    size_t times;
    size_t jobs;
    size_t by_status[JOB_STATUS_COUNT]; /* what has become of them */
} Rule;

typedef struct {
    Stops *stops;
    JobStatus status;
    int64_t counted; /* of this job's stops */
} Tallying;

static void count(Tallying *job, Str name, int64_t times)
{
    if (times <= 0)
        return;
    times = MIN(times, INT32_MAX);
    Rule *rule = map_get(&job->stops->rules, name);
    if (!rule) {
        rule = ARENA_NEW(&job->stops->arena, Rule);
        rule->name = arena_str(&job->stops->arena, name);
        map_put(&job->stops->rules, rule->name, rule);
    }
    rule->times += (size_t)times;
    rule->jobs++;
    rule->by_status[job->status]++;
    job->counted += times;
}

static const Ad *nested_ad(const Ad *job, const Name *name)
{
    const Expr *expr = ad_lookup(job, name);
    return expr && expr->kind == EXPR_RECORD ? expr->record : NULL;
}

/* Such a hold is also in PlimsollStops, under its rule's own name. */
static bool is_hold_by_rule(Str reason)
{
    static const ReasonCode codes[] = {REASON_JOB_POLICY,    REASON_STARTD_HELD,
                                       REASON_SYSTEM_POLICY, REASON_OUT_OF_RESOURCES,
                                       REASON_JOB_DURATION,  REASON_EXECUTE_DURATION};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (str_is(reason, hold_code_name(codes[i])))
            return true;
    return false;
}

static void count_each(Tallying *job, const Ad *counts, bool but_holds_by_rule)
{
    AD_EACH(each, counts)
    {
        Str name = each.attr->name->text;
        if (!but_holds_by_rule || !is_hold_by_rule(name))
            count(job, name, ad_get_int(counts, name.ptr, 0));
    }
}

void stops_add(Stops *stops, const Ad *job)
{
    const Ad *by_rule = nested_ad(job, NAME("PlimsollStops"));
    const Ad *holds = nested_ad(job, NAME("NumHoldsByReason"));
    int64_t status = ad_get_int(job, "JobStatus", 0);
    Tallying tallying = {stops, status > 0 && status < JOB_STATUS_COUNT ? (JobStatus)status : 0};

    if (by_rule)
        count_each(&tallying, by_rule, false);
    if (holds)
        count_each(&tallying, holds, by_rule);
    int64_t code = ad_get_int(job, "HoldReasonCode", ad_get_int(job, "LastHoldReasonCode", 0));
    if (!tallying.counted && code > 0 && code != REASON_SUBMITTED_ON_HOLD)
        count(&tallying, str_from(hold_code_name((ReasonCode)code)),
              ad_get_int(job, "NumHolds", 1));
    count(&tallying, STR("Restarted, cause not recorded"),
          MAX(ad_get_int(job, "NumJobStarts", 0), 0) - 1 - tallying.counted);
    count(&tallying, STR("Grew in place, with no restart"), ad_get_int(job, "PlimsollGrowths", 0));
}

static int compare_rules(const void *first, const void *second)
{
    const Rule *a = first, *b = second;
    return a->times != b->times ? (a->times < b->times ? 1 : -1) : str_compare(a->name, b->name);
}

void section_stops(Buf *out, const Stops *stops)
{
    AUTO_VEC VEC(Rule) rules = {0};
    MAP_EACH(entry, &stops->rules)
        VEC_PUSH(&rules, *(const Rule *)entry->value);
    if (!rules.count)
        return;
    VEC_SORT(&rules, compare_rules);

    html_open_section(out, "stops", "Holds and retries",
                      "What interrupted jobs, and what has become of those jobs since.");
    html_open_table(out,
                    (const char *[]){"Rule or cause", "Times", "Jobs", "Completed", "Held",
                                     "Removed", "Idle or running", NULL},
                    1);
    size_t shown = MIN(rules.count, MOST_ROWS);
    for (const Rule *rule = rules.items; rule < rules.items + shown; rule++) {
        static const JobStatus ends[] = {JOB_COMPLETED, JOB_HELD, JOB_REMOVED};
        size_t others = rule->jobs;
        html_open_row(out, rule->name);
        html_count_cell(out, rule->times);
        html_count_cell(out, rule->jobs);
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            html_count_cell(out, rule->by_status[ends[i]]);
            others -= rule->by_status[ends[i]];
        }
        html_count_cell(out, others);
    }
    html_close_table(out, shown, rules.count);
    html_close_section(out);
}

void stops_free(Stops *stops)
{
    map_free(&stops->rules);
    arena_free(&stops->arena);
}
