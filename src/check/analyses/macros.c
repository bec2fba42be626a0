/* References to macros that expand to nothing, or are not references at all. */
#include "check/analyses/analyses.h"
#include "check/model/resemble.h"
#include "submit/commands.h"

static bool is_read_by_htcondor(const Checker *checker, Str name)
{
    return checker->is_submit ? submit_command_find(name) != NULL
                              : vocabulary_find_knob(name) != NULL;
}

/* A macro that has a use of its own was meant only if the two names are all but the same. */
static Str nearest_macro(Checker *checker, const Formula *formula, Str name)
{
    Resemblance nearest = {.typed = name};
    const MacroScope *scope = &checker->scope;
    for (size_t i = 0; i < scope->live_count; i++)
        resemblance_offer(&nearest, scope->live[i].name, LIKENESS_RECALL);
    VEC_EACH(each, &scope->set->assignments) {
        const MacroAssignment *macro = *each;
        Resemblance offer = {.typed = name};
        if (macro == formula->assignment || macro->previous ||
            !macro_place_written(macro->place).line || macro->place.source->kind == SOURCE_TEMPLATE)
            continue;
        resemblance_offer(&offer, macro->name, LIKENESS_RECALL);
        if (offer.best.len && !is_read_by_htcondor(checker, macro->name) &&
            (offer.distance <= 1 || !name_is_mentioned(checker, macro->name)))
            resemblance_offer(&nearest, macro->name, LIKENESS_RECALL);
    }
    return nearest.best;
}

/* By the user's word, or by a default or a template of HTCondor's that plimsoll does not have. */
static bool is_set_elsewhere(const Checker *checker, Str name)
{
    const KnownName *known = checker->is_submit ? NULL : vocabulary_find(VOCABULARY_KNOBS, name);
    return name_is_declared(checker, name) ||
           (known && known->flags & (HAS_DEFAULT | SET_BY_TEMPLATE));
}

static bool is_set_on_another_host(const Checker *checker, Str name)
{
    VEC_EACH(host, &checker->pool)
        if (*host != checker && macro_find(&(*host)->scope, name))
            return true;
    return false;
}

static bool parses(const Checker *checker, const Formula *formula)
{
    Error ignored;
    return !str_trim(formula->text.text).len ||
           expr_parse(checker->arena, formula->text.text, &ignored);
}

static Spot spot_of_flaw(Formula *formula, const MacroFlaw *flaw)
{
    return (Spot){flaw->place, flaw->written.len, true, flaw->via, formula};
}

static bool is_quoted(const Formula *formula, const MacroFlaw *flaw)
{
    return flaw->at < formula->text.text.len && is_in_string(formula->text.text, flaw->at);
}

static bool refers_to_own_past(const Formula *formula, const MacroFlaw *flaw)
{
    return str_equal_nocase(flaw->name, flaw->via ? flaw->via->name : str_from(formula->name));
}

static void report_first_append(Checker *checker, Formula *formula, const MacroFlaw *flaw)
{
    if (is_set_elsewhere(checker, flaw->name))
        return;
    Spot spot = spot_of_flaw(formula, flaw);
    Finding *finding =
        report(checker, KIND_UNDEFINED_MACRO, unless_unseen(checker, SEVERITY_ERROR), spot,
               "%s has no earlier value here to add to, and without one %s does not parse",
               flaw->name.ptr, formula->name);
    Str after = str_skip(formula->text.text, flaw->at), sign = {0};
    str_next_token(&after, ") \t", &sign);
    bool conjunction = str_starts_with(sign, STR("&&"));
    if (conjunction || str_starts_with(sign, STR("||")))
        propose(checker, finding, spot, EDIT_CERTAIN, "$(%s:%s)", flaw->name.ptr,
                conjunction ? "true" : "false");
}

static void report_undefined(Checker *checker, Formula *formula, const MacroFlaw *flaw,
                             Severity severity, const char *consequence)
{
    enum { MOST_GUESSES = 100 };
    Str name = flaw->name;
    bool is_knob = !checker->is_submit && vocabulary_find_knob(name);
    if (is_set_elsewhere(checker, name) || (is_knob && severity == SEVERITY_NOTE))
        return;
    Spot spot = spot_of_flaw(formula, flaw);
    Str meant = checker->findings.count < MOST_GUESSES && !is_knob
                    ? nearest_macro(checker, formula, name)
                    : STR("");
    const AttrInfo *attribute = checker->is_submit || is_knob ? NULL : catalogue_find(name);
    if (attribute && attribute->ads & IN_JOB && attribute->defined < DEFINED_IF_SUBMITTED &&
        severity > SEVERITY_NOTE && !is_quoted(formula, flaw)) {
        propose(checker,
                report(checker, KIND_UNDEFINED_MACRO, severity, spot,
                       "%s is an attribute and no macro, so this expands to nothing", name.ptr),
                spot, EDIT_LIKELY, "%s", name.ptr);
        return;
    }
    note_mention(checker, meant);
    bool of_other_host = severity > SEVERITY_NOTE && is_set_on_another_host(checker, name);
    severity = MAX(unless_unseen(checker, severity),
                   meant.len || of_other_host ? SEVERITY_WARNING : SEVERITY_NOTE);
    Finding *finding = report(checker, KIND_UNDEFINED_MACRO, severity, spot,
                              "%s is %s, so it expands to nothing and %s %s", name.ptr,
                              of_other_host                     ? "set only on another host"
                              : checker->extent == EXTENT_WHOLE ? "never set"
                                                                : "not set in these files",
                              formula->name, consequence);
    if (meant.len)
        propose(checker, finding, spot, EDIT_LIKELY, "$(" STR_FMT ")", STR_ARG(meant));
    else
        finding->advice =
            checker->is_submit
                ? "set it, unless the command line or a DAG's VARS will"
                : "set it, check this file together with the one that does, or --declare it";
}

static void report_malformed(Checker *checker, Formula *formula, const MacroFlaw *flaw,
                             Severity severity)
{
    Spot spot = spot_of_flaw(formula, flaw);
    Str inner = str_trim(str_slice(flaw->written, 2, flaw->written.len - 1)), name, fallback;
    bool bracketed =
        str_starts_with(flaw->written, STR("$(")) && str_ends_with(flaw->written, STR(")"));
    bool has_fallback =
        bracketed && str_cut(inner, ':', &name, &fallback) && str_equal(name, flaw->name);
    Finding *finding =
        report(checker, KIND_MALFORMED_MACRO, severity, spot,
               "%s is not a macro reference: it stays in %s as written%s", flaw->written.ptr,
               formula->name, severity == SEVERITY_ERROR ? ", which then does not parse" : "");
    Str meant = bracketed ? inner : flaw->name;
    note_mention(checker, meant);
    if (has_fallback)
        finding->advice = "a default cannot hold operators or quotes; give it a macro of its own";
    else if (macro_is_defined(&checker->scope, meant))
        propose(checker, finding, spot, severity == SEVERITY_ERROR ? EDIT_CERTAIN : EDIT_LIKELY,
                "$(" STR_FMT ")", STR_ARG(meant));
    else if (bracketed)
        propose(checker, finding, spot, EDIT_LIKELY, "(" STR_FMT ")", STR_ARG(inner));
}

static bool numbers_jobs(Str name)
{
    return str_is(name, "Cluster") || str_is(name, "ClusterId") || str_is(name, "Process") ||
           str_is(name, "ProcId");
}

/* In text, $NAME and ${NAME} may be meant for a shell, but not with a name of this file. */
static bool names_own_macro(const Checker *checker, const MacroFlaw *flaw)
{
    const MacroAssignment *named = macro_find(&checker->scope, flaw->name);
    return macro_find_live(&checker->scope, flaw->name) ||
           (checker->is_submit && numbers_jobs(flaw->name)) ||
           (named && str_equal(named->name, flaw->name));
}

bool explain_flaws(Checker *checker, Formula *formula, bool fatal)
{
    bool explained = false, emptied = str_trim(formula->text.text).len == 0;
    VEC_EACH(flaw, &formula->text.flaws) {
        if (flaw->kind == FLAW_MALFORMED && fatal && !is_quoted(formula, flaw))
            report_malformed(checker, formula, flaw, SEVERITY_ERROR);
        else if (flaw->kind == FLAW_MALFORMED && names_own_macro(checker, flaw))
            report_malformed(checker, formula, flaw, SEVERITY_WARNING);
        else if (flaw->kind == FLAW_MALFORMED || (refers_to_own_past(formula, flaw) && !fatal))
            continue;
        else if (refers_to_own_past(formula, flaw))
            report_first_append(checker, formula, flaw);
        else if (fatal)
            report_undefined(checker, formula, flaw, SEVERITY_ERROR, "does not parse");
        else
            report_undefined(checker, formula, flaw,
                             formula->role == ROLE_ATTRIBUTE ? SEVERITY_NOTE : SEVERITY_WARNING,
                             emptied ? "is left at its default" : "goes without it");
        explained = true;
    }
    return explained;
}

bool has_unseen_macros(const Checker *checker, const Formula *formula)
{
    if (checker->extent != EXTENT_WHOLE)
        return true;
    VEC_EACH(flaw, &formula->text.flaws)
        if (flaw->kind == FLAW_UNDEFINED && is_set_elsewhere(checker, flaw->name))
            return true;
    return false;
}

bool explain_unseen_macros(Checker *checker, Formula *formula, bool fatal)
{
    bool explained = false;
    VEC_EACH(flaw, &formula->text.flaws) {
        bool breaks = fatal && !is_quoted(formula, flaw);
        if (flaw->kind == FLAW_MALFORMED && (breaks || names_own_macro(checker, flaw))) {
            report_malformed(checker, formula, flaw, breaks ? SEVERITY_ERROR : SEVERITY_WARNING);
            explained |= breaks;
        } else if (flaw->kind == FLAW_UNDEFINED && !refers_to_own_past(formula, flaw)) {
            report_undefined(checker, formula, flaw,
                             formula->role == ROLE_ATTRIBUTE ? SEVERITY_NOTE : SEVERITY_WARNING,
                             "goes without it");
        } else if (flaw->kind == FLAW_UNDEFINED && !parses(checker, formula)) {
            report_first_append(checker, formula, flaw);
        }
    }
    return explained;
}

/* host.(UID_DOMAIN), out.(Process) */
static void check_lost_dollars(Checker *checker, Formula *setting)
{
    Str text = setting->text.text, name, after;
    for (size_t at = 0; at < text.len; at++) {
        if (text.ptr[at] != '(' ||
            (at && (text.ptr[at - 1] == '$' || ascii_is_alpha(text.ptr[at - 1]))) ||
            !str_cut(str_slice(text, at + 1, at + sizeof(KnownName)), ')', &name, &after))
            continue;
        bool is_macro = checker->is_submit ? numbers_jobs(name)
                                           : str_find_char(name, '_') > 0 &&
                                                 (macro_find(&checker->scope, name) ||
                                                  vocabulary_find(VOCABULARY_KNOBS, name));
        Spot spot = spot_in(setting, at, at + name.len + 2);
        if (is_macro)
            propose(checker,
                    report(checker, KIND_MALFORMED_MACRO, SEVERITY_WARNING, spot,
                           "without its $ this is not a macro reference: it stays in %s as written",
                           setting->name),
                    spot, EDIT_LIKELY, "$(" STR_FMT ")", STR_ARG(name));
    }
}

void check_macros_of_text(Checker *checker, Formula *setting)
{
    check_lost_dollars(checker, setting);
    VEC_EACH(flaw, &setting->text.flaws) {
        if (flaw->kind == FLAW_UNDEFINED && !refers_to_own_past(setting, flaw))
            report_undefined(checker, setting, flaw, SEVERITY_NOTE, "goes without it");
        if (flaw->kind == FLAW_MALFORMED && names_own_macro(checker, flaw) &&
            !str_is(str_from(setting->name), "shell"))
            report_malformed(checker, setting, flaw, SEVERITY_WARNING);
    }
}
