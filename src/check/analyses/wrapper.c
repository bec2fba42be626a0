/* Settings that undo the lines of `plimsoll wrapper-config`, so that a job is not stopped or held.
 */
#include "check/analyses/analyses.h"
#include "check/inputs/knob_roles.h"
#include "macro/expand.h"

/* The first of those lines. */
#define PROGRAM_KNOB "PLIMSOLL_PROGRAM"

static bool speaks_of_plimsoll(Str text)
{
    for (; text.len; text = str_skip(text, 1))
        if (str_starts_with_nocase(text, STR("PLIMSOLL")))
            return true;
    return false;
}

static bool keeps_wrappers_part(const MacroText *text)
{
    VEC_EACH(piece, &text->pieces)
        for (const MacroLink *link = piece->via; link; link = link->outer)
            if (speaks_of_plimsoll(link->name))
                return true;
    return speaks_of_plimsoll(text->text);
}

/* The wrapper's test decides PREEMPT and WANT_HOLD by ||, and WANT_SUSPEND by &&. */
static bool overrules(Checker *checker, Str knob, Str text)
{
    Error ignored;
    const Expr *expr = expr_parse(checker->arena, text, &ignored);
    Operator overruling = str_is(knob, "WANT_SUSPEND") ? OP_OR : OP_AND;
    bool is_test =
        str_is(knob, "WANT_SUSPEND") || str_is(knob, "PREEMPT") || str_is(knob, "WANT_HOLD");
    return is_test && expr && is_operation(expr_skip_parens(expr), overruling);
}

/* Whether the assignment is the one that the daemon in question goes by, for some slot or job. */
static bool is_consulted(const Checker *checker, const MacroAssignment *assignment, Str knob)
{
    Str daemon, rest;
    bool has_daemon = str_cut(assignment->name, '.', &daemon, &rest);
    bool of_starter = str_is(knob, "USER_JOB_WRAPPER");
    if (has_daemon ? !str_is(daemon, of_starter ? "STARTER" : "STARTD") : of_starter)
        return false;
    return macro_find(&checker->scope, assignment->name) == assignment;
}

void check_wrapper(Checker *checker)
{
    const MacroAssignment *first = macro_find(&checker->scope, STR(PROGRAM_KNOB));
    while (first && first->previous)
        first = first->previous;
    if (!first)
        return;
    Map needed = {.ignore_case = true, .arena = checker->arena};
    VEC_EACH(each, &checker->scope.set->assignments)
        if ((*each)->index > first->index && (*each)->place.source == first->place.source &&
            (*each)->conditional && speaks_of_plimsoll((*each)->value.text) &&
            !speaks_of_plimsoll((*each)->name))
            map_put(&needed, knob_without_prefixes((*each)->name), *each);

    VEC_EACH(each, &checker->scope.set->assignments) {
        Str knob = knob_without_prefixes((*each)->name);
        MacroText text;
        Error ignored;
        bool adds_to_list =
            str_is(knob, "STARTD_ATTRS") && str_starts_with_nocase((*each)->name, STR("SLOT"));
        if (!map_get(&needed, knob) || adds_to_list || !is_consulted(checker, *each, knob) ||
            !macro_expand_assignment(&checker->scope, *each, checker->arena, &text, &ignored))
            continue;
        bool is_kept = keeps_wrappers_part(&text);
        if (is_kept && !overrules(checker, knob, text.text))
            continue;
        report(checker, KIND_DEFEATED_WRAPPER, SEVERITY_WARNING, spot_of_name(*each),
               "this %s the " STR_FMT " of plimsoll's wrapper, so a job over its limit may %s",
               is_kept ? "can overrule" : "takes the place of", STR_ARG(knob),
               str_is(knob, "USER_JOB_WRAPPER") ? "run on" : "not be held as it should be")
            ->advice = "put the lines of `plimsoll wrapper-config` last, and set this knob before "
                       "them, with no prefix";
    }
}
