#include "schedd/retries.h"

#include "classad/eval.h"
#include "policy/guard_report.h"

/* clang-format off */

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
 * cgroup's (34). A site may choose any subcode and reason, but 102 is memory and 104 is disk.
 */
#define MAY_BE_FOR_MEMORY \
    "member(" CODE ", {3, 21, 26, 34}) && (" SUBCODE " =?= 102 || " SUBCODE " =!= 104 && (" \
    NAMES_MEMORY " || " CODE " != 3 && !" NAMES_OTHER_CAUSE "))"

/* A rule that names memory may act a little below the request; far below, it is about waste. */
#define FIGURES_AGREE \
    "(" CODE " == 34 || " SUBCODE " =?= 102 || MemoryUsage > (" NAMES_MEMORY " ? 0.75 : 1) * " \
    "min({TARGET.Had, MemoryProvisioned}))"

/* A cgroup can end a run before any usage is read, but its reason has the limit, as a wrapper's has. */
#define LIMIT_SEARCH "\"memory limit of ([0-9]+) megabytes\", " LATEST("HoldReason")

static const char outgrown[] =
    "max({" OR_ELSE(ATTR_GUARD_STOP ".Limit", "0") ", "
    "ifThenElse(isUndefined(" CODE "), 0, " OR_ELSE("MemoryUsage", "0") " - 1), "
    "ifThenElse(regexp(" LIMIT_SEARCH ") =?= true, int(regexps(" LIMIT_SEARCH ", \"\\1\")), 0)})";

static const char step[] =
    "min({quantize(" ATTR_OUTGROWN " + 1, " ATTR_LADDER "), " ATTR_LADDER "[size(" ATTR_LADDER ") - 1]})";

/*
 * A schedd gives a slot that it has claimed to job after job, however much too large it is, so a
 * lower request would free nothing. Here the job asks for more than such a slot has.
 */
static const char request[] =
    "(TARGET.DynamicSlot && TARGET.EnteredCurrentState < " ATTR_SHRUNK_AT " && "
    "TARGET.Memory > 1.5 * " ATTR_STEP_MIB ") =?= true ? TARGET.Memory + 1 : " ATTR_STEP_MIB;

/*
 * A run is released only into a larger slot, so there is an end. A schedd's rule compares usage with
 * the request, even in a static slot that is larger than any step; those runs are counted instead.
 */
static const char ladder_release[] =
    "(" MAY_BE_FOR_MEMORY " && RequestMemory == " ATTR_STEP_MIB " && " ATTR_STEP_MIB " > " ATTR_OUTGROWN
    " && NumHolds <= 8 * size(" ATTR_LADDER ") && (" ATTR_STEP_MIB " > MemoryProvisioned || "
    "member(HoldReasonCode, {3, 26}) && MemoryUsage > " ATTR_LADDER "[0] && "
    "NumJobStarts < size(" ATTR_LADDER "))) =?= true";

#define OF_THIS_RUN(record) "(" record ".Run == JobCurrentStartDate) =?= true"
#define FAILED "JobStatus == 2 && " OF_THIS_RUN(ATTR_GUARD_FAILURE)

static const char guard_release[] =
    "(HoldReasonCode == 3 && HoldReasonSubCode == 102 && " ATTR_GUARD_STOP ".Run == JobCurrentStartDate"
    " && RequestMemory > " ATTR_GUARD_STOP ".Limit) =?= true";

static const char stop_reason[] =
    "strcat(\"" STOP_REASON_BEFORE_LIMIT "\", " ATTR_GUARD_STOP ".Limit, \"" STOP_REASON_BEFORE_USAGE
    "\", " ATTR_GUARD_STOP ".Used, \"" STOP_REASON_AFTER_USAGE ", and may need more.\")";

/* clang-format on */

static void assign(Arena *arena, Assignments *to, const char *name, const char *value)
{
    VEC_PUSH_IN(arena, to, (Assignment){name, value});
}

static const char *either(Arena *arena, const char *ours, const char *own)
{
    return !own ? ours : !ours ? own : arena_printf(arena, "(%s) || (%s)", ours, own);
}

static const char *by_cause(Arena *arena, const char *stopped, const char *failed_to_run,
                            const char *own)
{
    return arena_printf(arena, ATTR_STOPPED_NOW " ? %s : " FAILED " ? %s : (%s)", stopped,
                        failed_to_run, own ? own : "undefined");
}

/*
 * A guard that has stopped its job stays until the shadow holds it. So a stop is no exit for
 * on_exit_* or max_retries, and no half-written output is fetched. PeriodicVacate would spare the
 * hold, but 23.0 lacks it, and a schedd may take five minutes to ask for a slot after it.
 */
static void assign_guard(Arena *arena, Assignments *to, OwnRules own)
{
    assign(arena, to, ATTR_STOPPED_NOW, "JobStatus == 2 && " OF_THIS_RUN(ATTR_GUARD_STOP));
    assign(arena, to, "PeriodicHold", either(arena, ATTR_STOPPED_NOW " || " FAILED, own.hold));
    assign(arena, to, "PeriodicHoldSubCode",
           by_cause(arena, "102", ATTR_GUARD_FAILURE ".Errno", own.hold_subcode));
    assign(arena, to, "PeriodicHoldReason",
           by_cause(arena, stop_reason, ATTR_GUARD_FAILURE ".Reason", own.hold_reason));
    assign(arena, to, "WantRemoteUpdates", "true");
}

void retries_assign(Arena *arena, Assignments *to, bool has_ladder, bool has_guard, OwnRules own)
{
    if (has_ladder) {
        assign(arena, to, ATTR_OUTGROWN, outgrown);
        assign(arena, to, ATTR_STEP_MIB, step);
        assign(arena, to, "RequestMemory", request);
    }
    if (has_guard)
        assign_guard(arena, to, own);
    const char *ours =
        either(arena, has_guard ? guard_release : NULL, has_ladder ? ladder_release : NULL);
    if (ours)
        assign(arena, to, "PeriodicRelease", either(arena, ours, own.release));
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
    VEC_EACH(mib, steps) {
        buf_add_cstr(&text, text.len ? ", " : "");
        buf_add_int(&text, *mib);
    }
    return arena_printf(arena, "{%s}", buf_cstr(&text));
}

Steps retries_steps_of(Arena *arena, const Ad *job)
{
    Steps steps = {0};
    const Expr *list = ad_lookup(job, NAME(ATTR_LADDER));
    if (!list || list->kind != EXPR_LIST)
        return steps;

    /* Whoever edits the request to a number has taken the job off its ladder. */
    const Expr *written = ad_lookup(job, NAME("RequestMemory"));
    for (uint32_t i = 0; written && written->kind != EXPR_LITERAL && i < list->count; i++) {
        int64_t mib;
        if (!value_to_int(expr_eval(&(Eval){.arena = arena, .my = job}, list->children[i]), &mib))
            return (Steps){0};
        VEC_PUSH_IN(arena, &steps, MIN(MAX(mib, 1), INT32_MAX));
    }
    return steps;
}

const Expr *hold_test_new(Arena *arena)
{
    return expr_parse_or_error(arena, STR(MAY_BE_FOR_MEMORY " && " FIGURES_AGREE), SYNTAX_OLD);
}

bool hold_test_blames_memory(const Expr *test, const Ad *job, int64_t had_mib)
{
    AUTO_ARENA Arena scratch = {0};
    Ad *run = ad_new(&scratch, NULL);
    ad_set_int(run, "Had", had_mib);
    Eval eval = {.arena = &scratch, .my = job, .target = run};
    return value_is_true(expr_eval(&eval, test));
}
