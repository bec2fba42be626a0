/* The expressions within transforms and routes. Every branch is checked, since jobs choose them. */
#include "check/analyses/analyses.h"
#include "check/inputs/inputs.h"
#include "check/model/splice.h"
#include "config/knobs.h"
#include "macro/expand.h"
#include "transform/step.h"

typedef struct {
    Checker *checker;
    const MacroAssignment *assignment;
    Str name;
    bool is_route;
    bool narrowed; /* it has requirements, or the step is within an `if` */
} Body;

bool is_transform_knob(Str name)
{
    return !str_ends_with_nocase(name, STR("_NAMES")) &&
           (knob_pattern_covers("JOB_TRANSFORM_*", name) ||
            knob_pattern_covers("JOB_ROUTER_ROUTE_*", name) ||
            knob_pattern_covers("JOB_ROUTER_TRANSFORM_*", name) ||
            str_is(name, "JOB_ROUTER_ENTRIES") || str_is(name, "JOB_ROUTER_DEFAULTS"));
}

static MacroText part_of(const Checker *checker, const MacroText *text, Str part)
{
    size_t start = (size_t)(part.ptr - text->text.ptr);
    MacroText slice = macro_text_slice(checker->arena, text, start, start + part.len);
    slice.text = arena_str(checker->arena, slice.text);
    return slice;
}

static Spot spot_of_part(const MacroText *text, Str part)
{
    size_t start = (size_t)(part.ptr - text->text.ptr);
    return spot_in_text(text, start, start + part.len);
}

/* A route's job goes elsewhere, and its older syntax sees the job as TARGET. */
static Formula *formula_of_step(const Body *body, const TransformStep *step, bool is_ad,
                                MacroPlace place)
{
    Checker *checker = body->checker;
    bool selects = step->verb == VERB_REQUIREMENTS;
    const SubmitCommand *command =
        selects || step->verb == VERB_EVALMACRO ? NULL : command_of_attribute(step->subject);
    Role role =
        selects ? (is_ad || body->is_route ? ROLE_DAEMON_TEST : ROLE_JOB_TEST) : ROLE_DAEMON_VALUE;
    bool is_evaluated = step->verb == VERB_EVALSET;
    Role of_command;
    if (command && !(is_ad && is_evaluated) && command_role(command, &of_command) &&
        (!is_evaluated || role_info(of_command)->type == TYPE_NUMBER))
        role = of_command;
    else if (step->verb == VERB_SET || step->verb == VERB_DEFAULT)
        role = ROLE_ATTRIBUTE;
    Formula *formula =
        formula_new(checker, body->assignment,
                    arena_printf(checker->arena, STR_FMT "'s " STR_FMT, STR_ARG(body->name),
                                 STR_ARG(selects ? STR("REQUIREMENTS") : step->subject)),
                    role);
    formula->place = place;
    formula->of_job = true;
    formula->narrowed = body->narrowed || body->is_route || is_evaluated;
    formula->syntax = is_ad ? SYNTAX_NEW : SYNTAX_OLD;
    if (role == ROLE_ATTRIBUTE && !body->is_route)
        formula->published_in = IN_JOB;
    return formula;
}

static void note_target(Checker *checker, const TransformStep *step)
{
    Str name = step->verb == VERB_COPY || step->verb == VERB_RENAME ? step->operand : step->subject;
    if (name.len && step->verb != VERB_DELETE && step->verb != VERB_EVALMACRO)
        map_put(&checker->transformed, name, checker);
}

static void check_self_reference(Checker *checker, Formula *formula, const TransformStep *step)
{
    const Expr *own = formula->expr && step->verb == VERB_SET
                          ? find_attribute(formula->expr, arena_cstr(checker->arena, step->subject))
                          : NULL;
    if (own && own->scope != SCOPE_TARGET)
        report(checker, KIND_UNDEFINED_POISONING, SEVERITY_WARNING, spot_of_node(formula, own),
               "SET stores the expression, so %s refers to itself and has no value", formula->name)
            ->advice =
            "EVALSET works out the value first; $(MY.NAME) pastes the earlier expression";
}

static void load_ad(Body *body, const MacroText *text, const Ad *ad)
{
    Checker *checker = body->checker;
    body->narrowed = ad_has(ad, "Requirements");
    VEC_EACH(attr, &ad->attrs) {
        TransformStep step;
        const Expr *expr = attr_expr(ad, attr);
        if (!transform_step_of_attribute(attr->name->text, &step))
            step = (TransformStep){.verb = VERB_EVALSET, .subject = attr->name->text};
        if (step.verb == VERB_COPY && expr->kind == EXPR_LITERAL &&
            expr->value.type == VALUE_STRING)
            step.operand = expr->value.string;
        note_target(checker, &step);
        if (step.verb >= VERB_COPY)
            continue;
        Formula *formula = formula_of_step(body, &step, true, macro_text_place(text, expr->start));
        formula->text = part_of(checker, text, str_slice(text->text, expr->start, expr->end));
        formula->partial = str_find(formula->text.text, STR(STAND_IN)) >= 0;
        formula_parse(checker, formula);
        check_self_reference(checker, formula, &step);
    }
}

/* The length of the first ad, with any comments before it; all of the text if it never ends. */
static size_t length_of_ad(Str text)
{
    int depth = 0;
    for (size_t at = 0; at < text.len; at++) {
        Str rest = str_skip(text, at);
        if (rest.ptr[0] == '"') {
            for (at++; at < text.len && text.ptr[at] != '"'; at++)
                at += text.ptr[at] == '\\';
        } else if (str_starts_with(rest, STR("/*")) || str_starts_with(rest, STR("//"))) {
            ptrdiff_t end = str_find(rest, rest.ptr[1] == '*' ? STR("*/") : STR("\n"));
            at = end < 0 ? text.len : at + (size_t)end + (rest.ptr[1] == '*');
        } else if (rest.ptr[0] == '[' || rest.ptr[0] == ']') {
            depth += rest.ptr[0] == '[' ? 1 : -1;
            if (depth == 0)
                return at + 1;
        }
    }
    return text.len;
}

static void load_ads(Body *body, MacroAssignment *assignment)
{
    enum { LAST_SERIES = 2508 };
    Checker *checker = body->checker;
    if (!body->is_route)
        check_version(checker, spot_of_name(assignment),
                      &(KnownName){"transforms in the form of an ad", .last_series = LAST_SERIES});
    Formula *whole = formula_expand(checker, assignment, ROLE_ATTRIBUTE, false);
    MacroText text = whole->text;
    bool as_operands = true;
    bool is_partial = splice_stand_ins(checker->arena, &whole->text, &text, &as_operands);
    for (Str rest = text.text; str_find_char(rest, '[') >= 0;) {
        Str one = str_slice(rest, 0, length_of_ad(rest));
        rest = str_skip(rest, one.len);
        Formula *ad = formula_new(checker, assignment, whole->name, ROLE_ATTRIBUTE);
        Error err;
        ad->text = part_of(checker, &text, one);
        ad->syntax = SYNTAX_NEW;
        const Expr *expr = expr_parse_as(checker->arena, ad->text.text, SYNTAX_NEW, &err);
        if (expr && expr->kind == EXPR_RECORD)
            load_ad(body, &ad->text, expr->record);
        else if (!expr && (!is_partial || str_find(one, STR(STAND_IN)) < 0))
            explain_syntax(checker, ad, &err);
    }
}

/* What a transform sets for itself, or for those after it, is not known until it meets a job. */
static void declare_own_macros(Checker *checker, Str text)
{
    TransformStep step;
    Error ignored;
    for (Str line, name; str_next_line(&text, &line);) {
        if (!transform_is_step(line) && str_next_token(&line, " \t=@", &name))
            map_put(&checker->transform_macros, name, checker);
        else if (transform_step_parse(line, &step, &ignored) && step.verb == VERB_EVALMACRO)
            map_put(&checker->transform_macros, step.subject, checker);
    }
}

static bool is_own_macro(const Checker *checker, Str name)
{
    return str_starts_with_nocase(name, STR("MY.")) || str_starts_with_nocase(name, STR("Is")) ||
           map_get(&checker->transform_macros, name);
}

/* False if the job decides even the shape of the text. */
static bool expand_operand(Checker *checker, Formula *formula, const MacroText *operand)
{
    Error ignored;
    MacroText expanded;
    bool as_operands;
    if (!macro_expand_text(&checker->scope, operand, checker->arena, &expanded, &ignored))
        return false;
    formula->text = expanded;
    formula->text.flaws = (__typeof__(expanded.flaws)){0};
    bool has_own = false;
    VEC_EACH(flaw, &expanded.flaws) {
        has_own |= is_own_macro(checker, flaw->name);
        if (!is_own_macro(checker, flaw->name))
            VEC_PUSH_IN(checker->arena, &formula->text.flaws, *flaw);
    }
    if (!has_own)
        return true;
    (void)explain_unseen_macros(checker, formula, false);
    formula->partial = splice_stand_ins(checker->arena, &expanded, &formula->text, &as_operands);
    VEC_EACH(piece, &expanded.pieces)
        as_operands &= !piece->computed || expanded.text.len == 0;
    return as_operands || expr_parse(checker->arena, formula->text.text, &ignored);
}

static void load_step(const Body *body, const MacroText *text, const TransformStep *step)
{
    Checker *checker = body->checker;
    if (step->verb >= VERB_SET && !step->is_pattern)
        note_target(checker, step);
    ptrdiff_t group = step->is_pattern ? str_find_char(step->operand, '\\') : -1;
    if (group > 0)
        VEC_PUSH_IN(checker->arena, &checker->declared,
                    str_from(arena_printf(checker->arena, "%.*s*", (int)group, step->operand.ptr)));
    if (step->verb != VERB_REQUIREMENTS && (step->verb < VERB_SET || step->verb >= VERB_COPY))
        return;
    MacroText operand = part_of(checker, text, step->operand);
    Formula *formula = formula_of_step(body, step, false, macro_text_place(&operand, 0));
    ptrdiff_t reference = str_find(operand.text, STR("$("));
    if (step->verb == VERB_REQUIREMENTS && !body->is_route && reference >= 0) {
        report(checker, KIND_MALFORMED_MACRO,
               is_in_string(operand.text, (size_t)reference) ? SEVERITY_WARNING : SEVERITY_ERROR,
               spot_of_reference(macro_text_place(&operand, (size_t)reference)),
               "a schedd does not expand macros in a transform's REQUIREMENTS")
            ->advice = "write the value out, or put the steps within an `if`";
        return;
    }
    if (checker->out_of_room || !expand_operand(checker, formula, &operand))
        return;
    formula_parse(checker, formula);
    check_self_reference(checker, formula, step);
}

static bool is_expanded_in(Str text, Str name)
{
    for (ptrdiff_t at; (at = str_find_char(text, '(')) >= 0;) {
        text = str_skip(text, (size_t)at + 1);
        if (str_starts_with_nocase(text, name) && text.len > name.len &&
            strchr("):,", text.ptr[name.len]))
            return true;
    }
    return false;
}

/* `REQUIREMENTS = x` makes a macro, and `RequestMemory = 2048` does not reach the job. */
static void check_assignment(const Body *body, const MacroText *text, Str line)
{
    Checker *checker = body->checker;
    Str name = {0};
    str_next_token(&line, " \t=@", &name);
    const AttrInfo *attribute = catalogue_find(str_skip(name, str_starts_with(name, STR("+"))));
    bool selects = str_is(name, "REQUIREMENTS");
    if (!attribute || !(attribute->ads & IN_JOB) || (body->is_route && !selects) ||
        is_expanded_in(text->text, name))
        return;
    report(checker, KIND_INERT_SETTING, SEVERITY_WARNING, spot_of_part(text, name),
           "with = this sets a macro that nothing uses, so %s",
           selects ? "the transform applies to every job" : "the job is not changed")
        ->advice = selects ? "leave out the ="
                           : arena_printf(checker->arena, "write SET %s ...", attribute->name);
}

static void load_steps(Body *body, const MacroText *text)
{
    Checker *checker = body->checker;
    TransformStep step;
    Error err;
    bool has_requirements = false;
    for (Str rest = text->text, line; str_next_line(&rest, &line);)
        has_requirements |= transform_is_step(line) && transform_step_parse(line, &step, &err) &&
                            step.verb == VERB_REQUIREMENTS;
    int depth = 0;
    Str block_end = {0}, first = {0};
    for (Str rest = text->text, line; str_next_line(&rest, &line);) {
        Str words = line = str_trim(line);
        if (block_end.len || !str_next_token(&words, " \t", &first)) {
            block_end.len *= !str_equal(str_skip(line, 1), block_end);
            continue;
        }
        depth += str_is(first, "if") - str_is(first, "endif");
        body->narrowed = has_requirements || depth > 0;
        if (!transform_is_step(line)) {
            ptrdiff_t block = str_find(line, STR("@="));
            block_end = block < 0 ? block_end : str_trim(str_skip(line, (size_t)block + 2));
            check_assignment(body, text, line);
        } else if (transform_step_parse(line, &step, &err)) {
            load_step(body, text, &step);
        } else if (line.ptr[0] != '$') {
            report(checker, KIND_SYNTAX_ERROR, SEVERITY_ERROR, spot_of_part(text, line),
                   "%s, so " STR_FMT " fails on every job", err.message, STR_ARG(body->name));
        }
    }
    if (depth)
        report(checker, KIND_SYNTAX_ERROR, SEVERITY_ERROR, spot_of_name(body->assignment),
               "the `if` and `endif` lines of " STR_FMT " do not pair up", STR_ARG(body->name));
}

void transform_load_formulas(Checker *checker, MacroAssignment *assignment, Str name)
{
    Body body = {checker, assignment, name,
                 .is_route = str_starts_with_nocase(name, STR("JOB_ROUTER_"))};
    if (checker->transform_macros.count == 0) {
        map_put(&checker->transform_macros, STR(""), checker);
        VEC_EACH(each, &checker->scope.set->assignments)
            if (is_transform_knob(name_without_daemon((*each)->name)))
                declare_own_macros(checker, (*each)->value.text);
    }
    size_t earlier = checker->findings.count;
    if (transform_is_ad(assignment->value.text) || str_is(name, "JOB_ROUTER_ENTRIES") ||
        str_is(name, "JOB_ROUTER_DEFAULTS"))
        load_ads(&body, assignment);
    else
        load_steps(&body, &assignment->value);
    /* As with a schedd, a broken transform refuses the jobs that it meets, and the pool runs. */
    for (size_t i = earlier; i < checker->findings.count; i++)
        checker->findings.items[i].stops_pool = false;
}
