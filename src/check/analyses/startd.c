/* How the startd's knobs work together: only PREEMPT starts an eviction, and WANT_SUSPEND can hide
 * it. */
#include "check/analyses/analyses.h"
#include "check/model/comparison.h"

/* A knob that is not set is false. One that does not parse could be meant as anything. */
static bool may_hold(const Checker *checker, const char *name)
{
    const Formula *knob = formula_named(checker, name);
    const Formula *vanilla =
        formula_named(checker, arena_printf(checker->arena, "%s_VANILLA", name));
    World anything = {.checker = checker, .lawless = true};
    return (knob && (!knob->expr || may_be_true(&anything, knob->expr))) ||
           (vanilla && (!vanilla->expr || may_be_true(&anything, vanilla->expr)));
}

/* `leader` is the knob that decides whether this one is consulted. Unset, it may be set elsewhere.
 */
static void report_inert(Checker *checker, Formula *knob, const char *leader, const char *why)
{
    bool is_seen = formula_named(checker, leader) && !formula_named(checker, leader)->partial;
    bool limits_memory =
        find_memory_overuse(knob) && !formula_named(checker, leader) && !checker->has_unread;
    report(checker, KIND_INERT_SETTING,
           is_seen || limits_memory ? SEVERITY_WARNING : unless_unseen(checker, SEVERITY_WARNING),
           spot_of_formula(knob), "%s does nothing: %s", knob->name, why);
}

static void check_followers(Checker *checker, const Formula *preempt)
{
    Formula *want_hold = formula_named(checker, "WANT_HOLD"),
            *kill = formula_named(checker, "KILL");
    Formula *suspend = formula_named(checker, "SUSPEND");
    bool evicts = may_hold(checker, "PREEMPT");
    bool ignores_memory =
        !evicts || (preempt && preempt->expr && !preempt->faulty && !find_memory_overuse(preempt) &&
                    !find_attribute(preempt->expr, "WANT_HOLD") &&
                    !find_attribute(preempt->expr, "MemoryUsage"));
    if (may_hold(checker, "WANT_HOLD") && want_hold &&
        (!evicts || (ignores_memory && find_memory_overuse(want_hold))))
        report_inert(
            checker, want_hold, "PREEMPT",
            evicts
                ? "it is consulted only once PREEMPT is true, and PREEMPT does not look at memory"
                : "it is consulted only once PREEMPT is true, and PREEMPT never is");

    /* KILL also ends evictions that are ordered from outside, so a plain time limit has a use. */
    if (kill && kill->expr && may_hold(checker, "KILL") && ignores_memory &&
        (find_memory_overuse(kill) || (!evicts && kill->comparisons.count &&
                                       !find_attribute(kill->expr, "EnteredCurrentActivity"))))
        report_inert(checker, kill, "PREEMPT",
                     "it only cuts short an eviction under way, and PREEMPT starts none for this");
    if (suspend && may_hold(checker, "SUSPEND") && !may_hold(checker, "WANT_SUSPEND"))
        report_inert(checker, suspend, "WANT_SUSPEND",
                     "it is consulted only while WANT_SUSPEND is true, and that never is");
}

static void check_hiding(Checker *checker, const Formula *preempt)
{
    Formula *want_suspend = formula_named(checker, "WANT_SUSPEND");
    World world =
        find_memory_overuse(preempt) ? world_of_usage(checker, 1000) : (World){.checker = checker};
    if (!want_suspend || !want_suspend->expr || may_hold(checker, "SUSPEND") ||
        formula_named(checker, "WANT_SUSPEND_VANILLA") || !may_be_true(&world, preempt->expr) ||
        !is_surely_true(&world, want_suspend->expr))
        return;
    report(checker, KIND_HIDDEN_PREEMPT,
           formula_named(checker, "SUSPEND") ? SEVERITY_ERROR : error_if_whole(checker),
           spot_of_formula(want_suspend),
           "WANT_SUSPEND is true for the jobs that PREEMPT is meant for, so PREEMPT is never "
           "consulted; and SUSPEND is false, so they run on");
}

/* The subcode as it was written: in the knob, or as the second argument of a template. */
static Spot spot_of_subcode(Formula *subcode, const Expr *literal)
{
    Spot spot = spot_of_node(subcode, literal);
    MacroPlace use = macro_place_written(spot.place);
    if (use.source == spot.place.source)
        return spot;
    Str line = macro_place_line(use),
        rest = str_skip(line, (size_t)(use.source->text.ptr + use.offset - line.ptr));
    Str argument = {0};
    str_cut(rest, ',', &argument, &rest);
    if (!str_next_token(&rest, ", \t", &argument) ||
        !str_equal(argument, node_text(subcode, literal)))
        return spot;
    use.offset = (uint32_t)(argument.ptr - use.source->text.ptr);
    return (Spot){.place = use, .length = argument.len, .whole = true};
}

static void check_subcode(Checker *checker, Formula *want_hold)
{
    Formula *subcode = formula_named(checker, "WANT_HOLD_SUBCODE");
    const Expr *chosen = subcode && subcode->expr ? expr_skip_parens(subcode->expr) : NULL;
    for (; chosen && is_choice(chosen); chosen = expr_skip_parens(chosen->children[2])) {
        const Expr *test = chosen->children[0];
        if (find_attribute(test, "MemoryUsage") || find_attribute(test, "ResidentSetSize") ||
            find_attribute(test, "ImageSize")) {
            chosen = chosen->children[1];
            break;
        }
    }
    double value = 0;
    if ((subcode && (!chosen || !constant_value(checker, chosen, &value))) ||
        value == SUBCODE_MEMORY)
        return;
    Spot spot = subcode ? spot_of_subcode(subcode, chosen) : spot_of_formula(want_hold);
    Finding *finding =
        report(checker, KIND_RETRY_SUBCODE, SEVERITY_NOTE, spot,
               "this memory hold has subcode %g%s; HTCondor applies retry_request_memory only "
               "after 102, though plimsoll does after any",
               value, value == 137 ? ", which is a label and not an exit status" : "");
    if (subcode)
        propose(checker, finding, spot, EDIT_LIKELY, "102");
    else
        finding->advice = "set WANT_HOLD_SUBCODE = 102";
}

static void check_aftermath(Checker *checker, Formula *preempt)
{
    Formula *want_hold = formula_named(checker, "WANT_HOLD");
    if (want_hold && may_hold(checker, "WANT_HOLD")) {
        if (find_memory_overuse(want_hold))
            check_subcode(checker, want_hold);
        return;
    }
    World healthy = world_of_usage(checker, 0.4);
    bool evicts_all =
        find_memory_overuse(preempt)->allowance && is_surely_true(&healthy, preempt->expr);
    report(checker, KIND_RESTART_LOOP, evicts_all ? SEVERITY_WARNING : SEVERITY_NOTE,
           spot_of_formula(preempt),
           "a job that PREEMPT evicts goes back to idle and asks for the same memory: HTCondor "
           "restarts it for ever, and plimsoll holds it after PLIMSOLL_MAX_EVICTIONS")
        ->advice = "use POLICY : WANT_HOLD_IF(NAME, 102, TEXT) holds it instead";
}

static void check_cache(Checker *checker)
{
    Formula *ignores = formula_named(checker, "CGROUP_IGNORE_CACHE_MEMORY");
    double value;
    if (!ignores || !ignores->expr || !constant_value(checker, ignores->expr, &value) || value != 0)
        return;
    const Formula *enforcer = NULL;
    VEC_EACH(each, &checker->formulas)
        if (role_info((*each)->role)->stops_job && find_memory_overuse(*each))
            enforcer = *each;
    Finding *finding = report(
        checker, KIND_PAGE_CACHE, enforcer ? SEVERITY_WARNING : SEVERITY_NOTE,
        spot_of_formula(ignores),
        "HTCondor now counts file cache in MemoryUsage, so %s stops a job that only reads large "
        "files; plimsoll never counts it",
        enforcer ? enforcer->name : "any rule on it");
    propose(checker, finding, spot_of_value(ignores->assignment), EDIT_LIKELY, "true");
}

void check_startd(Checker *checker)
{
    Formula *preempt = formula_named(checker, "PREEMPT");
    check_followers(checker, preempt);
    check_cache(checker);
    if (!preempt || !preempt->expr)
        return;
    check_hiding(checker, preempt);
    if (find_memory_overuse(preempt))
        check_aftermath(checker, preempt);
}
