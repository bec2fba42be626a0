#include "check/model/comparison.h"

/* Each is judged against the rest of its formula, so their number is bounded. */
enum { MAX_COMPARISONS = 500 };

/* How the truth of a node bears on the truth of the formula. */
typedef enum { SENSE_OPPOSED = -1, SENSE_UNKNOWN, SENSE_SAME } Sense;

typedef struct {
    Checker *checker;
    Formula *formula;
} Collector;

bool term_is(const Term *term, const char *name)
{
    return str_starts_with(str_from(term->attribute->name), str_from(name));
}

static bool is_usage(const Term *term)
{
    return term_is(term, "MemoryUsage") || term_is(term, "ResidentSetSize") ||
           term_is(term, "ProportionalSetSize") || term_is(term, "ImageSize") ||
           term_is(term, "DiskUsage");
}

static void find_sizes(Arena *arena, Comparison *comparison)
{
    Linear *excess = &comparison->excess;
    const Term *found[2] = {0};
    double for_one_core = 0;
    for (size_t i = 0; i < excess->count; i++) {
        const Term *term = &excess->terms[i];
        if (term->attribute->unit == UNIT_CORES)
            for_one_core += term->factor;
        else if (bytes_per_unit(term->attribute) == 0 || term->factor == 0 || found[is_usage(term)])
            return;
        else
            found[is_usage(term)] = arena_copy(arena, term, sizeof *term);
    }
    excess->constant += for_one_core;
    comparison->per_core = for_one_core != 0;
    comparison->allowance = found[false];
    comparison->usage = found[true];
}

static void add_comparison(const Collector *collector, const Expr *node, Sense sense,
                           const Guard *guards)
{
    Arena *arena = collector->checker->arena;
    bool greater = node->op == OP_GREATER || node->op == OP_GREATER_EQUAL;
    Alternatives forms =
        linear_difference(collector->checker, node->children[0], node->children[1]);
    for (size_t i = 0; i < forms.count && collector->formula->comparisons.count < MAX_COMPARISONS;
         i++) {
        Comparison comparison = {node, sense != SENSE_UNKNOWN, forms.items[i], .guards = guards};
        if (greater == (sense == SENSE_OPPOSED))
            linear_scale(&comparison.excess, -1);
        find_sizes(arena, &comparison);
        VEC_PUSH_IN(arena, &collector->formula->comparisons, comparison);
    }
}

static const Guard *guarded_by(const Collector *collector, const Expr *test, bool must_hold,
                               const Guard *next)
{
    return arena_copy(collector->checker->arena, &(Guard){test, must_hold, next}, sizeof(Guard));
}

/* SENSE_SAME for the literal true, and SENSE_OPPOSED for false. */
static Sense sense_of_literal(const Expr *expr)
{
    expr = expr_skip_parens(expr);
    if (expr->kind != EXPR_LITERAL || expr->value.type != VALUE_BOOL)
        return SENSE_UNKNOWN;
    return expr->value.boolean ? SENSE_SAME : SENSE_OPPOSED;
}

static Sense sense_of_child(const Expr *node, uint32_t index)
{
    if (is_choice(node) && index == 0)
        return sense_of_literal(node->children[1]) ?: (Sense)-sense_of_literal(node->children[2]);
    if (is_choice(node) || node->kind == EXPR_PARENS || is_operation(node, OP_AND) ||
        is_operation(node, OP_OR) || is_operation(node, OP_ELVIS))
        return SENSE_SAME;
    if (is_operation(node, OP_EQUAL) || is_operation(node, OP_IS))
        return sense_of_literal(node->children[1 - index]);
    if (is_operation(node, OP_NOT_EQUAL) || is_operation(node, OP_ISNT))
        return (Sense)-sense_of_literal(node->children[1 - index]);
    return is_operation(node, OP_NOT) ? SENSE_OPPOSED : SENSE_UNKNOWN;
}

static void collect(const Collector *collector, const Expr *node, Sense sense, const Guard *guards)
{
    if (is_ordering(node))
        add_comparison(collector, node, sense, guards);
    for (uint32_t i = 0; i < node->count; i++) {
        const Guard *inner = guards;
        if (is_choice(node) && i > 0)
            inner = guarded_by(collector, node->children[0], i == 1, guards);
        else if (is_operation(node, sense == SENSE_OPPOSED ? OP_OR : OP_AND))
            inner = guarded_by(collector, node->children[1 - i], sense != SENSE_OPPOSED, guards);
        collect(collector, node->children[i], (Sense)(sense * sense_of_child(node, i)), inner);
    }
}

void comparisons_collect(Checker *checker, Formula *formula)
{
    bool is_condition = role_info(formula->role)->type == TYPE_BOOL;
    collect(&(Collector){checker, formula}, formula->expr,
            is_condition ? SENSE_SAME : SENSE_UNKNOWN, NULL);
}

bool comparison_may_count(const Comparison *comparison, const World *world)
{
    for (const Guard *guard = comparison->guards; guard; guard = guard->next) {
        Range range = range_of(world, guard->test);
        if (!(guard->must_hold ? range_may_be_true(range) : range_may_be_false(range)))
            return false;
    }
    return true;
}

bool comparisons_act_together(const Comparison *comparison, const Comparison *other)
{
    const Guard *guard = comparison->guards;
    while (guard && !node_holds(guard->test, other->node))
        guard = guard->next;
    return guard || other->node == comparison->node;
}

bool weighs_run(const Comparison *comparison)
{
    bool found = comparison->usage || comparison->allowance;
    for (size_t i = 0; i < comparison->excess.count; i++) {
        AttrUnit unit = comparison->excess.terms[i].attribute->unit;
        found |= unit == UNIT_EPOCH || unit == UNIT_SECONDS;
    }
    return found;
}

const Comparison *find_memory_overuse(const Formula *formula)
{
    VEC_EACH(comparison, &formula->comparisons)
        if (tests_overuse(comparison) && !term_is(comparison->usage, "DiskUsage"))
            return comparison;
    return NULL;
}
