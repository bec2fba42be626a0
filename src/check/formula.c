#include "base/units.h"
#include "check/analyses.h"
#include "check/comparison.h"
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
        [ROLE_ATTRIBUTE] = {IN_BOTH, IN_BOTH, TYPE_ANY, false},
        [ROLE_CONSTANT] = {IN_BOTH, IN_BOTH, TYPE_NUMBER, false},
    };
    return &roles[role];
}

Formula *formula_expand(Checker *checker, MacroAssignment *assignment, Role role, bool is_policy)
{
    Formula *formula = ARENA_NEW(checker->arena, Formula);
    *formula = (Formula){.name = arena_cstr(checker->arena, name_without_daemon(assignment->name)),
                         .assignment = assignment,
                         .role = role,
                         .is_policy = is_policy,
                         .text = {.text = STR("")}};
    Error err;
    if (!checker_has_room(checker)) {
        if (!checker->incomplete)
            report(checker, KIND_NOT_READ, SEVERITY_NOTE, spot_of_name(assignment),
                   "the file's expressions are too large to check from here on");
        checker->incomplete = true;
    } else if (!macro_expand_assignment(&checker->scope, assignment, checker->arena, &formula->text,
                                        &err))
        report(checker, KIND_MALFORMED_MACRO, SEVERITY_ERROR, spot_of_formula(formula),
               "%s cannot be expanded: %s", formula->name, err.message);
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

void formula_parse(Checker *checker, Formula *formula)
{
    Error err;
    bool needs_parse = str_trim(formula->text.text).len > 0 &&
                       !(checker->is_submit && is_submit_shorthand(formula));
    if (needs_parse)
        formula->expr = expr_parse(checker->arena, formula->text.text, &err);
    explain_syntax(checker, formula, needs_parse && !formula->expr ? &err : NULL);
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
    check_outcomes(checker, formula);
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
