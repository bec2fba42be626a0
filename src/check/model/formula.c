#include "base/units.h"
#include "check/analyses/analyses.h"
#include "check/model/comparison.h"
#include "check/model/splice.h"
#include "macro/expand.h"

const RoleInfo *role_info(Role role)
{
    static const RoleInfo roles[] = {
        [ROLE_HOLD] = {IN_JOB, 0, TYPE_BOOL, true},
        [ROLE_REMOVE] = {IN_JOB, 0, TYPE_BOOL, true},
        [ROLE_VACATE] = {IN_JOB, 0, TYPE_BOOL, true},
        [ROLE_RELEASE] = {IN_JOB, 0, TYPE_BOOL, false},
        [ROLE_EXIT_HOLD] = {IN_JOB, 0, TYPE_BOOL, true},
        [ROLE_JOB_TEST] = {IN_JOB, 0, TYPE_BOOL, false},
        [ROLE_JOB_REASON] = {IN_JOB, 0, TYPE_STRING, false},
        [ROLE_JOB_NUMBER] = {IN_JOB, 0, TYPE_NUMBER, false},
        [ROLE_ADMISSION] = {IN_JOB, IN_JOB, TYPE_BOOL, false},
        [ROLE_ADMISSION_REASON] = {IN_JOB, IN_JOB, TYPE_STRING, false},
        [ROLE_PREEMPT] = {IN_MACHINE, IN_JOB, TYPE_BOOL, true},
        [ROLE_WANT_HOLD] = {IN_MACHINE, IN_JOB, TYPE_BOOL, false},
        [ROLE_KILL] = {IN_MACHINE, IN_JOB, TYPE_BOOL, false},
        [ROLE_SLOT_TEST] = {IN_MACHINE, IN_JOB, TYPE_BOOL, false},
        [ROLE_SLOT_REASON] = {IN_MACHINE, IN_JOB, TYPE_STRING, false},
        [ROLE_SLOT_NUMBER] = {IN_MACHINE, IN_JOB, TYPE_NUMBER, false},
        [ROLE_REQUIREMENTS] = {IN_JOB, IN_MACHINE, TYPE_BOOL, false},
        [ROLE_MEMORY] = {IN_JOB, IN_MACHINE, TYPE_NUMBER, false},
        [ROLE_DISK] = {IN_JOB, IN_MACHINE, TYPE_NUMBER, false},
        [ROLE_COUNT] = {IN_JOB, IN_MACHINE, TYPE_NUMBER, false},
        [ROLE_RETRY] = {IN_JOB, 0, TYPE_NUMBER, false},
        [ROLE_RANK] = {IN_JOB, IN_MACHINE, TYPE_NUMBER, false},
        [ROLE_MATCH] = {IN_MACHINE, IN_JOB, TYPE_BOOL, false},
        [ROLE_DAEMON_TEST] = {IN_BOTH, IN_BOTH, TYPE_BOOL, false},
        [ROLE_DAEMON_NUMBER] = {IN_BOTH, IN_BOTH, TYPE_NUMBER, false},
        [ROLE_DAEMON_VALUE] = {IN_BOTH, IN_BOTH, TYPE_ANY, false},
        [ROLE_ATTRIBUTE] = {IN_BOTH, IN_BOTH, TYPE_ANY, false},
        [ROLE_CONSTANT] = {IN_BOTH, IN_BOTH, TYPE_NUMBER, false},
    };
    return &roles[role];
}

Formula *formula_new(Checker *checker, const MacroAssignment *assignment, const char *name,
                     Role role)
{
    Formula *formula = ARENA_NEW(checker->arena, Formula);
    *formula = (Formula){.name = name,
                         .assignment = assignment,
                         .role = role,
                         .of_job = checker->is_submit,
                         .text = {.text = STR("")}};
    VEC_PUSH_IN(checker->arena, &checker->expanded, formula);
    if (!checker->out_of_room && !checker_has_room(checker)) {
        report(checker, KIND_NOT_READ, SEVERITY_NOTE, spot_of_name(assignment),
               "the file's expressions are too large to check from here on");
        checker->out_of_room = true;
        checker->extent = EXTENT_FRAGMENT;
    }
    return formula;
}

Formula *formula_expand(Checker *checker, MacroAssignment *assignment, Role role, bool is_policy)
{
    Formula *formula =
        formula_new(checker, assignment,
                    arena_cstr(checker->arena, name_without_daemon(assignment->name)), role);
    formula->is_policy = is_policy;
    Error err;
    if (checker->out_of_room ||
        macro_expand_assignment(&checker->scope, assignment, checker->arena, &formula->text, &err))
        return formula;

    /* A function fails on a macro that is set elsewhere; nothing mends a cycle. */
    bool is_function = err.message[0] == '$' && strstr(err.message, "does not evaluate");
    report(checker, KIND_MALFORMED_MACRO,
           is_function ? unless_unseen(checker, SEVERITY_ERROR) : SEVERITY_ERROR,
           spot_of_formula(formula), "%s cannot be expanded: %s", formula->name, err.message);
    return formula;
}

/* A submit file may give a size with its unit, or as "auto". */
static bool is_submit_shorthand(Formula *formula)
{
    Str text = str_trim(formula->text.text);
    Role role = formula->role;
    return (role == ROLE_MEMORY || role == ROLE_RETRY || role == ROLE_DISK) &&
           (str_is(text, "auto") ||
            size_parse(text, role == ROLE_DISK ? KIB : MIB, &formula->size));
}

static bool has_value(const Formula *formula)
{
    return formula->broken || str_trim(formula->text.text).len > 0;
}

static void parse_as_it_stands(Checker *checker, Formula *formula)
{
    Error err;
    bool needs_parse = str_trim(formula->text.text).len > 0 &&
                       !(checker->is_submit && is_submit_shorthand(formula));
    if (needs_parse)
        formula->expr = expr_parse_as(checker->arena, formula->text.text, formula->syntax, &err);
    explain_syntax(checker, formula, needs_parse && !formula->expr ? &err : NULL);
}

/* The rest of a rule can be judged without the macros that are set elsewhere. */
static bool parse_with_stand_ins(Checker *checker, Formula *formula)
{
    MacroText filled;
    bool as_operands;
    Error err;
    if (!has_unseen_macros(checker, formula) ||
        !splice_stand_ins(checker->arena, &formula->text, &filled, &as_operands))
        return false;
    const Expr *expr = expr_parse_as(checker->arena, filled.text, formula->syntax, &err);
    bool explained = explain_unseen_macros(checker, formula, !expr);
    formula->partial = true;
    formula->text = filled;
    formula->expr = expr;
    if (!expr && as_operands && !explained)
        explain_syntax(checker, formula, &err);
    return true;
}

void formula_parse(Checker *checker, Formula *formula)
{
    if (!parse_with_stand_ins(checker, formula))
        parse_as_it_stands(checker, formula);
    VEC_PUSH_IN(checker->arena, &checker->formulas, formula);
    if (has_value(formula) && !formula_named(checker, formula->name))
        map_put(&checker->formulas_by_name, str_from(formula->name), formula);
}

static void analyse(Checker *checker, Formula *formula)
{
    if (formula->role == ROLE_CONSTANT) {
        check_result_type(checker, formula);
        return;
    }
    if (formula->role != ROLE_ATTRIBUTE)
        splice_definitions(checker, formula);
    formula_visit(checker, formula, check_function);
    formula_visit(checker, formula, check_attribute);
    formula_visit(checker, formula, check_grouping);
    if (!formula->regrouped)
        formula_visit(checker, formula, check_operand_types);
    check_result_type(checker, formula);
    comparisons_collect(checker, formula);
    if (formula->guessed)
        return;
    check_limits(checker, formula);
    check_clocks(checker, formula);
    if (!formula->narrowed)
        check_outcomes(checker, formula);
    if (!formula->faulty)
        check_contradictions(checker, formula);
}

void formulas_analyse(Checker *checker)
{
    /* A macro's fault is told once, so tell it of the rule that acts on it. */
    for (int stopping = 1; stopping >= 0; stopping--)
        VEC_EACH(formula, &checker->formulas)
            if ((*formula)->expr && role_info((*formula)->role)->stops_job == stopping)
                analyse(checker, *formula);
    VEC_EACH(formula, &checker->formulas)
        check_request(checker, *formula);
}

void formula_note_void(Checker *checker, Formula *formula, const Expr *node, bool is_error)
{
    enum { MAX_VOID_PARTS = 100 };
    if (formula->void_parts.count < MAX_VOID_PARTS)
        VEC_PUSH_IN(checker->arena, &formula->void_parts, (VoidPart){node, is_error});
}

bool formula_works(const Checker *checker, const Formula *formula)
{
    if (!formula->broken)
        return true;
    if (!formula->expr || formula->role == ROLE_CONSTANT)
        return false;
    World anything = {.checker = checker, .lawless = true}, faulty = anything;
    faulty.voided = formula;
    Range range = range_of(&faulty, formula->expr);
    if (role_info(formula->role)->type != TYPE_BOOL)
        return range.number || range.other;

    /* One that is switched off, as by `false && ...`, does what it is meant to. */
    Range sound = range_of(&anything, formula->expr);
    return range_may_be_true(range) ||
           (!range_may_be_true(sound) && !sound.undefined && !sound.other);
}

const Expr *alternative_of(const Formula *formula, const Expr *node)
{
    const Expr *part = expr_skip_parens(formula->expr);
    while (part != node && is_operation(part, OP_OR))
        part = expr_skip_parens(part->children[!node_holds(part->children[0], node)]);
    return part;
}

bool is_used_as_condition(const Formula *formula, const Expr *node)
{
    bool is_condition = role_info(formula->role)->type == TYPE_BOOL;
    for (const Expr *part = formula->expr; part != node && part->count;) {
        uint32_t index = 0;
        while (index + 1 < part->count && !node_holds(part->children[index], node))
            index++;
        if (is_operation(part, OP_AND) || is_operation(part, OP_OR) || is_operation(part, OP_NOT))
            is_condition = true;
        else if (part->kind != EXPR_PARENS)
            is_condition = is_choice(part) && (index == 0 || is_condition);
        part = part->children[index];
    }
    return is_condition;
}

Formula *formula_named(const Checker *checker, const char *name)
{
    return map_get(&checker->formulas_by_name, str_from(name));
}

Formula *formula_with_role(const Checker *checker, Role role)
{
    VEC_EACH(formula, &checker->formulas)
        if ((*formula)->role == role && has_value(*formula))
            return *formula;
    return NULL;
}

const Expr *find_attribute(const Expr *expr, const char *name)
{
    const Expr *found = expr->kind == EXPR_ATTR && str_is(expr->name->text, name) ? expr : NULL;
    for (uint32_t i = 0; i < expr->count && !found; i++)
        found = find_attribute(expr->children[i], name);
    return found;
}

static void visit_from(Checker *checker, Formula *formula, Visit *visit, const Expr *node,
                       const Expr *parent)
{
    visit(checker, formula, node, parent);
    for (uint32_t i = 0; i < node->count; i++)
        visit_from(checker, formula, visit, node->children[i], node);
}

void formula_visit(Checker *checker, Formula *formula, Visit *visit)
{
    visit_from(checker, formula, visit, formula->expr, NULL);
}
