#include "schedd/retries.h"

#include "classad/eval.h"
#include "policy/guard_report.h"

#define ATTR_SUSPECTED "PlimsollHoldSuggestsMemory"

/* Not `?:`, which a negotiator can turn into ERROR as it simplifies a job's Requirements. */
#define OR_ELSE(value, fallback) "ifThenElse(isUndefined(" value "), " fallback ", " value ")"

/* A release renames the three attributes of a hold. */
#define LATEST(name) "ifThenElse(isUndefined(HoldReasonCode), Last" name ", " name ")"
#define CODE LATEST("HoldReasonCode")
#define SUBCODE LATEST("HoldReasonSubCode")

/* The name of the machine, with which a startd's reason begins, is no evidence. */
#define REASON_HAS(words)                                                                          \
    "regexp(\"^(Error from [^:]*:)?+.*(" words ")\", " LATEST("HoldReason") ", \"i\")"

#define NAMES_MEMORY REASON_HAS("memory|resident|(?<![a-z])(mem|ram|rss|oom)(?![a-z])")
#define NAMES_OTHER_CAUSE                                                                          \
    REASON_HAS("disk|scratch|quota|time|duration|long|hour|day|minute|cpu|core|gpu|start|exit|"    \
               "expression")

/*
 * Only policy holds a job for memory: the job's own (3), a startd's (21), a schedd's (26) or a
 * cgroup's (34). A site may choose any subcode and reason, but 102 is memory and 104 is disk. This
 * test reads no figures, so its answer does not change when the job runs again.
 */
/* clang-format off */
static const char suspected[] =
    "(member(" CODE ", {3, 21, 26, 34}) && (" SUBCODE " =?= 102 || " SUBCODE " =!= 104 && ("
    NAMES_MEMORY " || " CODE " != 3 && !" NAMES_OTHER_CAUSE "))) =?= true";
/* clang-format on */

/* A rule that names memory may act a little below the request; far below, it is about waste. */
static const char *confirmed_text(Arena *arena, const char *had)
{
    return arena_printf(arena,
                        "(" CODE " == 34 || " SUBCODE " =?= 102 || (MemoryUsage ?: 0) > "
                        "(" NAMES_MEMORY
                        " ? 0.75 : 1) * min({%s, MemoryProvisioned ?: 1000000000}))",
                        had);
}

#define HOLDS(kind) OR_ELSE("NumHoldsByReason." kind, "0")
#define SITE_HOLDS                                                                                 \
    HOLDS("StartdHeldJob") " + " HOLDS("SystemPolicy") " + " HOLDS("JobOutOfResources")
#define STEP "(" ATTR_CLIMBED " - " OR_ELSE(ATTR_LADDER_FOOT, "0") ")"
#define ITEM(index) ATTR_LADDER "[max({0, min({" index ", size(" ATTR_LADDER ") - 1})})]"

/*
 * A schedd gives a slot that it has claimed to job after job, however much too large it is, so a
 * lower request would free nothing. Here the job asks for more than such a slot has.
 */
#define SLOT_IS_FROM_BEFORE                                                                        \
    "(TARGET.DynamicSlot && TARGET.EnteredCurrentState < " ATTR_SHRUNK_AT " && "                   \
    "TARGET.Memory > 1.5 * " ATTR_STEP_MIB ") =?= true"

#define OF_THIS_RUN(record) "(" record ".Run == JobCurrentStartDate) =?= true"
#define HAS_GROWN "(RequestMemory > " ATTR_GUARD_STOP ".Limit) =?= true"
#define FAILED "JobStatus == 2 && " OF_THIS_RUN(ATTR_GUARD_FAILURE)

static void assign(Arena *arena, Assignments *to, const char *name, const char *value)
{
    VEC_PUSH_IN(arena, to, (Assignment){name, value});
}

static const char *either(Arena *arena, const char *ours, const char *own)
{
    return !own ? ours : !ours ? own : arena_printf(arena, "(%s) || (%s)", ours, own);
}

/* Returns when to release. A guard's holds are the job's own, and it counts those itself. */
static const char *assign_ladder(Arena *arena, Assignments *to, bool has_guard)
{
    assign(arena, to, ATTR_SUSPECTED, suspected);
    assign(arena, to, ATTR_CLIMBED,
           has_guard ? OR_ELSE(ATTR_GUARD_STOP ".Steps", "0") " + (" ATTR_SUSPECTED " ? " SITE_HOLDS
                       " : 0)"
                     : ATTR_SUSPECTED " ? " SITE_HOLDS " + " HOLDS("JobPolicy") " : 0");
    assign(arena, to, ATTR_STEP_MIB, ITEM(STEP));
    assign(arena, to, "RequestMemory", SLOT_IS_FROM_BEFORE " ? TARGET.Memory + 1 : " ATTR_STEP_MIB);
    return arena_printf(arena, "%s" ATTR_SUSPECTED " && " STEP " < size(" ATTR_LADDER ") && %s",
                        has_guard ? "HoldReasonCode =!= 3 && " : "",
                        confirmed_text(arena, ITEM(STEP " - 1")));
}

/*
 * A guard that has stopped its job stays until the shadow applies these. So a stop is an eviction:
 * it is no exit for on_exit_* or max_retries, and no half-written output is fetched. A schedd from
 * before PeriodicVacate holds the job, and releases it. Returns when to release.
 */
static const char *assign_guard(Arena *arena, Assignments *to, OwnRules own)
{
    assign(arena, to, ATTR_STOPPED_NOW, "JobStatus == 2 && " OF_THIS_RUN(ATTR_GUARD_STOP));
    assign(arena, to, "PeriodicVacate",
           either(arena, ATTR_STOPPED_NOW " && " ATTR_GUARD_STOP ".Retry =?= 1", own.vacate));
    assign(arena, to, "PeriodicHold", either(arena, ATTR_STOPPED_NOW " || " FAILED, own.hold));
    assign(arena, to, "PeriodicHoldSubCode",
           arena_printf(
               arena, ATTR_STOPPED_NOW " ? 102 : " FAILED " ? " ATTR_GUARD_FAILURE ".Errno : (%s)",
               own.hold_subcode ? own.hold_subcode : "undefined"));
    assign(arena, to, "PeriodicHoldReason",
           arena_printf(arena,
                        ATTR_STOPPED_NOW
                        " ? strcat(\"" STOP_REASON_BEFORE_LIMIT "\", " ATTR_GUARD_STOP
                        ".Limit, \"" STOP_REASON_BEFORE_USAGE "\", " ATTR_GUARD_STOP
                        ".Used, \"" STOP_REASON_AFTER_USAGE ", and may need more.\") : " FAILED
                        " ? " ATTR_GUARD_FAILURE ".Reason : (%s)",
                        own.hold_reason ? own.hold_reason : "undefined"));
    assign(arena, to, "WantRemoteUpdates", "true");
    return "HoldReasonCode =?= 3 && HoldReasonSubCode =?= 102 && " OF_THIS_RUN(
        ATTR_GUARD_STOP) " && " HAS_GROWN;
}

void retries_assign(Arena *arena, Assignments *to, bool has_ladder, GuardState guard, OwnRules own)
{
    const char *by_ladder = has_ladder ? assign_ladder(arena, to, guard != GUARD_NONE) : NULL;
    const char *by_guard = guard == GUARD_UNANSWERED ? assign_guard(arena, to, own) : NULL;
    if (by_ladder || by_guard)
        assign(arena, to, "PeriodicRelease",
               either(arena, either(arena, by_guard, by_ladder), own.release));
}

static bool note_stop_test(const Expr *node, void *found)
{
    *(bool *)found |= node->kind == EXPR_ATTR && str_is(node->name->text, ATTR_STOPPED_NOW);
    return true;
}

bool retries_answer_stops(const Expr *periodic_hold)
{
    bool found = false;
    expr_walk(periodic_hold, note_stop_test, &found);
    return found;
}

const char *retries_list_text(Arena *arena, const Steps *steps)
{
    AUTO_BUF Buf text = {0};
    VEC_EACH(step, steps) {
        buf_add_cstr(&text, text.len ? ", " : "");
        buf_add_int(&text, *step);
    }
    return arena_printf(arena, "{%s}", buf_cstr(&text));
}

Steps retries_steps_of(Arena *arena, const Ad *job)
{
    Steps steps = {0};
    const Expr *list = ad_lookup(job, NAME(ATTR_LADDER)), *request;
    if (!list || list->kind != EXPR_LIST)
        return steps;

    /* Whoever edits the request to a number has taken the job off its ladder. */
    request = ad_lookup(job, NAME("RequestMemory"));
    for (uint32_t i = 0; request && request->kind != EXPR_LITERAL && i < list->count; i++) {
        int64_t mib;
        if (!value_to_int(expr_eval(&(Eval){.arena = arena, .my = job}, list->children[i]), &mib))
            return (Steps){0};
        VEC_PUSH_IN(arena, &steps, MIN(MAX(mib, 1), INT32_MAX));
    }
    return steps;
}

HoldTest hold_test_new(Arena *arena)
{
    return (HoldTest){
        expr_parse_or_error(arena, str_from(suspected), SYNTAX_OLD),
        expr_parse_or_error(arena, str_from(confirmed_text(arena, "TARGET.Had")), SYNTAX_OLD),
    };
}

bool hold_test_blames_memory(const HoldTest *test, const Ad *job, int64_t had_mib)
{
    AUTO_ARENA Arena scratch = {0};
    Ad *run = ad_new(&scratch, NULL);
    ad_set_int(run, "Had", had_mib);
    Eval eval = {.arena = &scratch, .my = job, .target = run};
    return value_is_true(expr_eval(&eval, test->suspected)) &&
           value_is_true(expr_eval(&eval, test->confirmed));
}
