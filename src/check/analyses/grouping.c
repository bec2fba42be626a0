/* Operators that group otherwise than their writer meant, by themselves or once a macro is pasted.
 */
#include "check/analyses/analyses.h"
#include "check/model/linear.h"

static bool has_operator(const Expr *node)
{
    return node->kind == EXPR_UNARY || node->kind == EXPR_BINARY || node->kind == EXPR_TERNARY;
}

static const MacroLink *link_of_operator(Formula *formula, const Expr *node)
{
    size_t sign = operator_offset(formula, node);
    return spot_in(formula, sign, sign).via;
}

/* Whether (a INNER b) OUTER c is as good as a INNER (b OUTER c). */
static bool regroups_harmlessly(const Expr *outer, const Expr *inner)
{
    if (outer->kind != EXPR_BINARY || inner->kind != EXPR_BINARY)
        return false;
    const Expr *right = inner->children[1];
    bool tests_truth = (inner->op == OP_IS || inner->op == OP_EQUAL) &&
                       right->kind == EXPR_LITERAL && right->value.type == VALUE_BOOL &&
                       right->value.boolean;
    if (outer->op == OP_AND || outer->op == OP_OR)
        return inner->op == outer->op || tests_truth;
    return (inner->op == OP_ADD && (outer->op == OP_ADD || outer->op == OP_SUBTRACT)) ||
           (inner->op == OP_MULTIPLY && (outer->op == OP_MULTIPLY || outer->op == OP_DIVIDE)) ||
           (inner->op == OP_ELVIS && outer->op == OP_ELVIS);
}

static size_t chain_length(const MacroLink *link)
{
    size_t length = 0;
    for (; link; link = link->outer)
        length++;
    return length;
}

/* The outermost macro that holds `held` and not `other`, or NULL. */
static const MacroLink *macro_apart(const MacroLink *held, const MacroLink *other)
{
    const MacroLink *apart = NULL;
    for (size_t ours = chain_length(held), theirs = chain_length(other); held && held != other;) {
        if (theirs > ours) {
            other = other->outer;
            theirs--;
        } else {
            apart = held;
            held = held->outer;
            ours--;
        }
    }
    return apart;
}

static void report_template_argument(Checker *checker, Formula *formula, const MacroLink *link)
{
    Spot use = {.place = link->place, .formula = formula};
    report(checker, KIND_MACRO_PRECEDENCE, SEVERITY_WARNING, use,
           "the template pastes %s, without brackets, next to operators that take only part of it",
           link->name.ptr)
        ->advice = "bracket the macro's whole value";

    const MacroAssignment *macro = macro_find(&checker->scope, link->name);
    if (!macro)
        return;
    Spot value = spot_of_value(macro);
    Finding *finding =
        report(checker, KIND_UNBRACKETED_ARGUMENT, SEVERITY_WARNING, value,
               "%s needs outer brackets: without them, the template's WANT_SUSPEND is true "
               "when the first alternative is, which hides PREEMPT",
               link->name.ptr);
    propose(checker, finding, value, EDIT_CERTAIN, "(" STR_FMT ")", STR_ARG(macro->value.text));
}

/*
 * An operator within a macro should have only that macro's operators below it. If `inner` comes
 * from outside, it has torn an operand away from `outer`.
 */
static bool check_pasting(Checker *checker, Formula *formula, const Expr *outer, const Expr *inner)
{
    const MacroLink *held = link_of_operator(formula, outer),
                    *other = link_of_operator(formula, inner);
    if (held == other)
        return false;
    const MacroLink *link = regroups_harmlessly(outer, inner) ? NULL : macro_apart(held, other);
    if (!link || !link->place.source)
        return true;
    if (link->place.source->kind == SOURCE_TEMPLATE) {
        bool own_past = str_is(link->name, formula->name);
        if (!own_past && (outer->kind == EXPR_TERNARY || outer->op == OP_OR))
            report_template_argument(checker, formula, link);
        return true;
    }
    formula->regrouped = true;
    Spot spot = spot_of_reference(link->place);
    spot.via = link->outer;
    spot.formula = formula;
    Finding *finding =
        report(checker, KIND_MACRO_PRECEDENCE, SEVERITY_WARNING, spot,
               "%s is pasted without brackets and holds a bare %s, so the %s beside it takes only "
               "part of it: (" STR_FMT ")",
               link->name.ptr, outer->kind == EXPR_TERNARY ? "? :" : operator_text(outer->op),
               inner->kind == EXPR_TERNARY ? "?" : operator_text(inner->op),
               STR_ARG(str_slice(node_text(formula, inner), 0, 200)));
    propose(checker, finding, spot, EDIT_LIKELY, "(" STR_FMT ")", STR_ARG(spot_text(spot)));
    return true;
}

/* Reports that the text from `start` to `end` should have been in brackets. */
static void report_grouping(Checker *checker, Formula *formula, const Expr *node, size_t start,
                            size_t end, const char *explanation)
{
    Finding *finding = report(checker, KIND_OPERATOR_PRECEDENCE, SEVERITY_WARNING,
                              spot_of_node(formula, node), "in %s, %s", formula->name, explanation);
    if (end > start)
        propose(checker, finding, spot_in(formula, start, end), EDIT_LIKELY, "(" STR_FMT ")",
                STR_ARG(str_slice(formula->text.text, start, end)));
}

static bool is_number(const Checker *checker, const Expr *expr)
{
    return !(type_of(checker, expr) & ~(TypeSet)(TYPE_INT | TYPE_REAL));
}

static bool is_bit(const Expr *expr)
{
    return expr->kind == EXPR_LITERAL && expr->value.type == VALUE_INT &&
           (uint64_t)expr->value.integer <= 1;
}

/* Usage > isUndefined(Cap) ? 8000 : Cap */
static void check_conditional(Checker *checker, Formula *formula, const Expr *node)
{
    const Expr *test = node->children[0];
    while (is_operation(test, OP_AND) || is_operation(test, OP_OR))
        test = test->children[1];
    while (test->kind == EXPR_BINARY && operator_compares(test->op) && !is_ordering(test))
        test = test->children[0];
    bool yields_numbers =
        is_number(checker, node->children[1]) || is_number(checker, node->children[2]);
    if (test->kind != EXPR_BINARY || test->op == OP_ELVIS || !yields_numbers ||
        link_of_operator(formula, node->children[0]) != link_of_operator(formula, node) ||
        link_of_operator(formula, test) != link_of_operator(formula, node))
        return;
    bool wants_condition = is_used_as_condition(formula, node) &&
                           !(is_bit(node->children[1]) && is_bit(node->children[2]));
    bool swallows =
        type_of(checker, test->children[1]) == TYPE_BOOL || (wants_condition && is_ordering(test));
    if (swallows)
        report_grouping(checker, formula, node, test->children[1]->start, node->end,
                        "? : binds last, so all that comes before the ? is its condition, and the "
                        "result is a number");
}

static const Expr *first_conjunct(const Expr *node)
{
    while (is_operation(node, OP_AND))
        node = node->children[0];
    return expr_skip_parens(node);
}

static const Name *tested_for_equality(const Expr *node)
{
    bool tests = (is_operation(node, OP_EQUAL) || is_operation(node, OP_IS)) &&
                 node->children[0]->kind == EXPR_ATTR;
    return tests ? node->children[0]->name : NULL;
}

/* A bit for each measure of a run that it reads. */
static unsigned measures_of(const Expr *expr)
{
    static const char *const measures[] = {"MemoryUsage", "ResidentSetSize", "DiskUsage",
                                           "JobCurrentStartDate"};
    unsigned found = 0;
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        found |= find_attribute(expr, measures[i]) ? 1U << i : 0;
    return found;
}

/* Owner != "ops", or Exempt =!= true, among the conjuncts. */
static bool has_exemption(const Expr *node)
{
    node = expr_skip_parens(node);
    if (is_operation(node, OP_AND))
        return has_exemption(node->children[0]) || has_exemption(node->children[1]);
    if (!is_operation(node, OP_NOT_EQUAL) && !is_operation(node, OP_ISNT))
        return false;
    const Expr *value = node->children[1];
    return value->kind == EXPR_LITERAL &&
           (value->value.type == VALUE_STRING || value->value.type == VALUE_BOOL);
}

/* Whether `guarded` has a test of which jobs are meant, and `bare` measures a job without one. */
static bool escapes_guard(const Expr *guarded, const Expr *bare)
{
    unsigned within = measures_of(guarded), outside = measures_of(bare);
    bool is_higher_tier = within & outside;
    return within && outside &&
           ((find_attribute(guarded, "JobStatus") && !find_attribute(bare, "JobStatus")) ||
            (has_exemption(guarded) && !is_higher_tier &&
             !is_operation(expr_skip_parens(bare), OP_AND)));
}

/* Whether it is the whole rule, or one of the rule's alternatives. */
static bool is_alternative(const Formula *formula, const Expr *node)
{
    return alternative_of(formula, node) == node;
}

static void check_alternative(Checker *checker, Formula *formula, const Expr *node)
{
    const Expr *left = node->children[0], *right = node->children[1];
    const Name *tested = tested_for_equality(expr_skip_parens(left));
    const Name *also_tested =
        is_operation(right, OP_AND) ? tested_for_equality(first_conjunct(right)) : NULL;
    const Expr *bare = is_operation(left, OP_AND) ? right : left,
               *guarded = bare == right ? left : right;

    bool stops_whole_group = tested && is_alternative(formula, node) &&
                             role_info(formula->role)->stops_job &&
                             !str_ends_with_nocase(tested->text, STR("Code"));

    if (tested && right->kind == EXPR_LITERAL && right->value.type == VALUE_INT &&
        right->value.integer)
        report_grouping(checker, formula, node, 0, 0,
                        "the number after || is not compared with anything, and is always true");
    else if (tested && also_tested && name_equal(tested, also_tested) &&
             (formula->role == ROLE_RELEASE || stops_whole_group))
        report_grouping(checker, formula, node, 0, 0,
                        "&& binds before ||, so what follows it limits only the last value");
    else if (is_operation(guarded, OP_AND) &&
             link_of_operator(formula, guarded) == link_of_operator(formula, node) &&
             escapes_guard(guarded, bare))
        report_grouping(
            checker, formula, node, bare == right ? left->children[1]->start : 0,
            bare == right ? node->end : 0,
            "&& binds before ||, so the test of which jobs are meant guards only one alternative");
}

static void check_pair(Checker *checker, Formula *formula, const Expr *outer, const Expr *inner)
{
    double fallback;
    bool on_left = outer->children[0] == inner;
    if (is_ordering(outer) && is_ordering(inner))
        report_grouping(checker, formula, outer, 0, 0,
                        "comparisons do not chain: the second compares the true or false of the "
                        "first; join two with &&");
    else if (outer->kind == EXPR_BINARY && operator_compares(outer->op) && on_left &&
             is_operation(inner, OP_NOT) && is_number(checker, inner->children[0]))
        report_grouping(checker, formula, outer, inner->children[0]->start, outer->end,
                        "! applies to the number alone, not to the comparison");
    else if (outer->kind == EXPR_BINARY && outer->op >= OP_ADD && on_left &&
             is_operation(inner, OP_ELVIS) &&
             constant_value(checker, inner->children[1], &fallback) && fallback != 0)
        report_grouping(checker, formula, outer, inner->children[1]->start, outer->end,
                        "?: binds before arithmetic, so the arithmetic applies to the attribute as "
                        "well as to its fallback");
}

void check_grouping(Checker *checker, Formula *formula, const Expr *node, const Expr *parent)
{
    if (!has_operator(node))
        return;
    if (parent && has_operator(parent) && !check_pasting(checker, formula, parent, node))
        check_pair(checker, formula, parent, node);
    if (node->kind == EXPR_TERNARY)
        check_conditional(checker, formula, node);
    else if (node->op == OP_OR)
        check_alternative(checker, formula, node);
}
