/* Values of the wrong type: strings for numbers, numbers for conditions, == with UNDEFINED. */
#include "base/units.h"
#include "check/analyses.h"
#include "check/linear.h"

static TypeSet type_of_operation(const Checker *checker, const Expr *expr)
{
    if (expr->op == OP_ELVIS)
        return type_of(checker, expr->children[0]) | type_of(checker, expr->children[1]);
    if (operator_compares(expr->op) || expr->op == OP_AND || expr->op == OP_OR ||
        expr->op == OP_NOT)
        return TYPE_BOOL;
    return TYPE_INT | TYPE_REAL;
}

TypeSet type_of(const Checker *checker, const Expr *expr)
{
    expr = expr_skip_parens(expr);
    if (is_choice(expr))
        return type_of(checker, expr->children[1]) | type_of(checker, expr->children[2]);
    const Expr *defined = expr->kind == EXPR_ATTR ? own_attribute(checker, expr) : NULL;
    if (defined && defined->kind == EXPR_LITERAL)
        expr = defined;
    const AttrInfo *info = expr->kind == EXPR_ATTR ? standard_attribute(checker, expr) : NULL;
    if (info)
        return info->type;
    if (expr->kind == EXPR_LITERAL && expr->value.type > VALUE_ERROR)
        return 1U << expr->value.type;
    if (expr->kind == EXPR_UNARY || expr->kind == EXPR_BINARY)
        return type_of_operation(checker, expr);
    if (expr->kind == EXPR_CALL && expr->function && expr->function->result)
        return expr->function->result;
    return expr->kind == EXPR_LIST ? TYPE_LIST : TYPE_ANY;
}

static bool is_undefined_literal(const Expr *expr)
{
    expr = expr_skip_parens(expr);
    return expr->kind == EXPR_LITERAL && expr->value.type == VALUE_UNDEFINED;
}

/* Offers what a quoted value would be without its quotes; a size loses its unit unless it is alone.
 */
static void propose_unquoted(Checker *checker, Finding *finding, Formula *formula,
                             const Expr *string)
{
    static const char *const states[] = {"", "Idle", "Running", "Removed", "Completed", "Held"};
    string = expr_skip_parens(string);
    if (string->kind != EXPR_LITERAL)
        return;
    Str text = string->value.string;
    Spot spot = spot_of_node(formula, string);
    int64_t number;
    for (size_t state = 1; state < COUNT_OF(states); state++)
        if (str_is(text, states[state]))
            propose(checker, finding, spot, EDIT_LIKELY, "%zu", state);
    bool is_size = size_parse(text, MIB, &number), alone = string == formula->expr;
    if (str_to_int(text, &number) || (alone && is_size && checker->is_submit))
        propose(checker, finding, spot, certain_unless_shared(spot), "%s", text.ptr);
    else if (alone && !is_size)
        propose(checker, finding, spot, EDIT_LIKELY, "%s", text.ptr);
}

/* A quoted value is blamed where it was written, which may be in a macro or an attribute. */
static Spot spot_of_string(const Checker *checker, Formula *formula, const Expr *string,
                           const Expr *operation)
{
    string = expr_skip_parens(string);
    Formula *own =
        string->kind == EXPR_ATTR ? map_get(&checker->attributes, string->name->text) : NULL;
    Spot spot = own && own->expr
                    ? spot_of_node(own, own->expr)
                    : spot_of_node(formula, string->kind == EXPR_LITERAL ? string : operation);
    spot.formula = formula;
    return spot;
}

/* Activity == Busy */
static void check_bare_word(Checker *checker, Formula *formula, const Expr *word)
{
    static const char *const values[] = {"Busy",    "Idle",      "Suspended", "Retiring",
                                         "Claimed", "Unclaimed", "Running",   "Held",
                                         "LINUX",   "WINDOWS",   "X86_64"};
    for (size_t i = 0; i < COUNT_OF(values) && word->kind == EXPR_ATTR; i++)
        if (str_is(word->name->text, values[i]) &&
            !macro_is_defined(&checker->scope, word->name->text))
            report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot_of_node(formula, word),
                   "%s is read as the name of an attribute, which is UNDEFINED",
                   word->name->text.ptr)
                ->advice = "a string needs quotes, and JobStatus is a number";
}

/* RequestMemory * (3 / 2) */
static void check_fraction(Checker *checker, Formula *formula, const Expr *division)
{
    const Expr *top = division->children[0], *bottom = division->children[1];
    if (top->kind != EXPR_LITERAL || bottom->kind != EXPR_LITERAL || top->value.type != VALUE_INT ||
        bottom->value.type != VALUE_INT || bottom->value.integer <= 0)
        return;
    int64_t quotient = top->value.integer / bottom->value.integer;
    if (quotient >= 10 || top->value.integer % bottom->value.integer == 0)
        return;
    Finding *finding =
        report(checker, KIND_INTEGER_DIVISION, SEVERITY_WARNING, spot_of_node(formula, division),
               "whole numbers divide to a whole number, so this is %lld", (long long)quotient);
    propose(checker, finding, spot_of_node(formula, top), EDIT_LIKELY, "%lld.0",
            (long long)top->value.integer);
}

static void report_undefined_comparison(Checker *checker, Formula *formula, const Expr *node)
{
    size_t sign = operator_offset(formula, node);
    Finding *finding =
        report(checker, KIND_UNDEFINED_COMPARISON, SEVERITY_ERROR, spot_of_node(formula, node),
               "%s against undefined is itself always UNDEFINED, so this test in %s is never true",
               operator_text(node->op), formula->name);
    propose(checker, finding, spot_in(formula, sign, sign + 2), EDIT_CERTAIN, "%s",
            operator_text(node->op == OP_EQUAL ? OP_IS : OP_ISNT));
}

static void check_comparison(Checker *checker, Formula *formula, const Expr *node)
{
    const Expr *left = node->children[0], *right = node->children[1];
    if ((node->op == OP_EQUAL || node->op == OP_NOT_EQUAL) &&
        (is_undefined_literal(left) || is_undefined_literal(right))) {
        report_undefined_comparison(checker, formula, node);
        return;
    }
    if (left->kind == EXPR_ATTR && standard_attribute(checker, left))
        check_bare_word(checker, formula, right);
    TypeSet left_type = type_of(checker, left), right_type = type_of(checker, right);
    TypeSet other = left_type == TYPE_STRING ? right_type : left_type;
    if ((left_type != TYPE_STRING && right_type != TYPE_STRING) || (other & ~(TypeSet)TYPE_NUMBER))
        return;
    bool strict = node->op == OP_IS || node->op == OP_ISNT;
    Finding *finding =
        report(checker, KIND_TYPE_MISMATCH, strict ? SEVERITY_WARNING : SEVERITY_ERROR,
               spot_of_string(checker, formula, left_type == TYPE_STRING ? left : right, node),
               "this compares a string with a number, so in %s it is always %s", formula->name,
               !strict             ? "ERROR"
               : node->op == OP_IS ? "false"
                                   : "true");
    propose_unquoted(checker, finding, formula, left_type == TYPE_STRING ? left : right);
}

void check_operand_types(Checker *checker, Formula *formula, const Expr *node, const Expr *parent)
{
    (void)parent;
    if ((node->kind != EXPR_BINARY && node->kind != EXPR_UNARY) || node->op == OP_ELVIS)
        return;
    if (operator_compares(node->op)) {
        check_comparison(checker, formula, node);
        return;
    }
    if (node->op == OP_DIVIDE)
        check_fraction(checker, formula, node);
    for (uint32_t i = 0; i < node->count; i++) {
        if (type_of(checker, node->children[i]) != TYPE_STRING)
            continue;
        Finding *finding = report(checker, KIND_TYPE_MISMATCH, SEVERITY_ERROR,
                                  spot_of_string(checker, formula, node->children[i], node),
                                  "%s cannot be applied to a string, so in %s this is ERROR",
                                  operator_text(node->op), formula->name);
        if (node->op == OP_ADD)
            finding->advice = "strings are joined by strcat()";
        propose_unquoted(checker, finding, formula, node->children[i]);
        return;
    }
}

/* A choice is judged by each of its branches. */
static void check_result(Checker *checker, Formula *formula, const Expr *result)
{
    const Expr *bare = expr_skip_parens(result);
    if (is_choice(bare)) {
        check_result(checker, formula, bare->children[1]);
        check_result(checker, formula, bare->children[2]);
        return;
    }
    TypeSet wanted = role_info(formula->role)->type, given = type_of(checker, bare);
    Spot spot = spot_of_node(formula, bare);
    if (wanted == TYPE_STRING && !(given & TYPE_STRING)) {
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot,
               "%s must be a string, so the default text is used instead", formula->name);
    } else if (wanted != TYPE_STRING && given == TYPE_STRING) {
        Finding *finding = report(checker, KIND_TYPE_MISMATCH, SEVERITY_ERROR, spot,
                                  "this is a string, and %s must be a %s", formula->name,
                                  wanted == TYPE_BOOL ? "condition" : "number");
        propose_unquoted(checker, finding, formula, bare);
    } else if (wanted == TYPE_BOOL && !(given & TYPE_BOOL) && bare->kind != EXPR_LITERAL &&
               !formula->faulty) {
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot,
               "this is not a condition: %s takes any number but 0 for true", formula->name);
    }
}

/* +AccountingGroup = physics.ada */
static void check_quoting(Checker *checker, Formula *formula)
{
    Str name = str_from(formula->name);
    const AttrInfo *info = str_starts_with_nocase(name, STR("MY."))
                               ? catalogue_find(str_skip(name, strlen("MY.")))
                               : NULL;
    const Expr *word = formula->expr;
    while (word->kind == EXPR_SELECT)
        word = word->children[0];
    if (!info || info->type != TYPE_STRING || formula->faulty || formula->guessed ||
        word->kind != EXPR_ATTR || word->scope != SCOPE_ANY || catalogue_find(word->name->text) ||
        map_get(&checker->attributes, word->name->text))
        return;
    Spot spot = spot_of_node(formula, formula->expr);
    propose(checker,
            report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot,
                   "without quotes this is the name of an attribute, so %s is UNDEFINED",
                   info->name),
            spot, EDIT_LIKELY, "\"" STR_FMT "\"", STR_ARG(node_text(formula, formula->expr)));
}

void check_result_type(Checker *checker, Formula *formula)
{
    double value;
    if (formula->role == ROLE_CONSTANT && !constant_value(checker, formula->expr, &value))
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_ERROR, spot_of_node(formula, formula->expr),
               "%s must be a number or a boolean, and this evaluates to neither", formula->name);
    else if (formula->role == ROLE_ATTRIBUTE)
        check_quoting(checker, formula);
    else
        check_result(checker, formula, formula->expr);
}
