#include "check/model/linear.h"

#include "base/units.h"
#include "classad/eval.h"

enum { MAX_HEIGHT = 32 };

static const Linear unknown = {.partial = true};

const Expr *own_attribute(const Checker *checker, const Expr *reference)
{
    const Formula *formula = map_get(&checker->attributes, reference->name->text);
    return formula && formula->expr && !formula->guessed ? expr_skip_parens(formula->expr) : NULL;
}

const AttrInfo *standard_attribute(const Checker *checker, const Expr *reference)
{
    const Formula *formula = map_get(&checker->attributes, reference->name->text);
    const AttrInfo *info = catalogue_find(reference->name->text);
    return formula && formula->expr && info && info->ads != IN_JOB ? NULL : info;
}

double bytes_per_unit(const AttrInfo *attribute)
{
    AttrUnit unit = attribute->unit;
    return unit == UNIT_MIB ? (double)MIB : unit == UNIT_KIB ? (double)KIB : unit == UNIT_BYTES;
}

static bool is_closed(const Expr *expr)
{
    bool closed = expr->kind != EXPR_ATTR && !is_call(expr, "random");
    for (uint32_t i = 0; i < expr->count && closed; i++)
        closed = is_closed(expr->children[i]);
    return closed;
}

bool constant_value(const Checker *checker, const Expr *expr, double *value)
{
    const Expr *defined = expr->kind == EXPR_ATTR && !standard_attribute(checker, expr)
                              ? own_attribute(checker, expr)
                              : NULL;
    expr = defined ? defined : expr;
    Eval eval = {.arena = checker->arena};
    return is_closed(expr) && value_to_real(expr_eval(&eval, expr), value) && !eval.read_clock;
}

void linear_scale(Linear *linear, double factor)
{
    for (size_t i = 0; i < linear->count; i++)
        linear->terms[i].factor *= factor;
    linear->constant *= factor;
}

static bool is_constant(const Linear *linear)
{
    return linear->count == 0 && !linear->divisor.attribute && !linear->partial;
}

static bool add_term(Linear *sum, Term term)
{
    for (size_t i = 0; i < sum->count; i++) {
        if (sum->terms[i].attribute == term.attribute) {
            sum->terms[i].factor += term.factor;
            return true;
        }
    }
    if (sum->count == MAX_TERMS)
        return false;
    sum->terms[sum->count++] = term;
    return true;
}

static bool add(Linear *sum, Linear other)
{
    if (other.divisor.attribute) {
        Linear swapped = *sum;
        *sum = other;
        other = swapped;
    }
    if (sum->divisor.attribute && is_constant(&other)) {
        Term scaled = sum->divisor;
        scaled.factor *= other.constant;
        return add_term(sum, scaled);
    }
    if (other.divisor.attribute)
        return false;
    if (sum->divisor.attribute)
        *sum = unknown;
    sum->partial |= other.partial;
    sum->constant += other.constant;
    for (size_t i = 0; i < other.count; i++)
        if (!add_term(sum, other.terms[i]))
            return false;
    return true;
}

static bool is_whole(const Expr *expr)
{
    bool whole =
        !(expr->kind == EXPR_LITERAL && expr->value.type == VALUE_REAL) && !is_call(expr, "real");
    for (uint32_t i = 0; i < expr->count && whole; i++)
        whole = is_whole(expr->children[i]);
    return whole;
}

static bool divide(Linear *result, const Linear *right, const Expr *node)
{
    if (is_constant(right) && right->constant != 0) {
        linear_scale(result, 1 / right->constant);
        return true;
    }
    if (right->count != 1 || right->constant != 0 || right->partial || right->divisor.attribute ||
        result->divisor.attribute)
        return false;
    result->divisor = right->terms[0];
    if (result->count == 1 && result->terms[0].attribute->type == TYPE_INT &&
        result->divisor.attribute->type == TYPE_INT && is_whole(node))
        result->truncated = node;
    return true;
}

static bool combine(Linear *result, Operator op, Linear right, const Expr *node)
{
    if (op == OP_SUBTRACT)
        linear_scale(&right, -1);
    if (op == OP_ADD || op == OP_SUBTRACT)
        return add(result, right);
    if (op == OP_DIVIDE)
        return divide(result, &right, node);
    if (op != OP_MULTIPLY || !(is_constant(result) || is_constant(&right)))
        return false;
    double factor = is_constant(result) ? result->constant : right.constant;
    *result = is_constant(result) ? right : *result;
    linear_scale(result, factor);
    return true;
}

static void push(Alternatives *all, Linear one)
{
    if (all->count < MAX_ALTERNATIVES)
        all->items[all->count++] = one;
}

static Alternatives combine_all(const Checker *checker, const Expr *left, Operator op,
                                const Expr *right, const Expr *node)
{
    Alternatives lefts = linear_forms(checker, left), rights = linear_forms(checker, right),
                 all = {0};
    for (size_t i = 0; i < lefts.count; i++) {
        for (size_t j = 0; j < rights.count; j++) {
            Linear result = lefts.items[i];
            push(&all, combine(&result, op, rights.items[j], node) ? result : unknown);
        }
    }
    return all;
}

/* Beside an attribute, a constant is a fallback or a bound, and says nothing of the attribute. */
static Alternatives choose_among(const Checker *checker, const Expr *const *choices, size_t count)
{
    Alternatives varying = {0}, constants = {0};
    for (size_t i = 0; i < count; i++) {
        Alternatives forms = linear_forms(checker, choices[i]);
        for (size_t j = 0; j < forms.count; j++)
            if (forms.items[j].count || !forms.items[j].partial)
                push(is_constant(&forms.items[j]) ? &constants : &varying, forms.items[j]);
    }
    return varying.count ? varying : constants.count ? constants : (Alternatives){{unknown}, 1};
}

Alternatives linear_forms(const Checker *checker, const Expr *expr)
{
    Alternatives one = {.count = 1};
    expr = expr_skip_parens(expr);
    if (expr->height > MAX_HEIGHT)
        return (Alternatives){{unknown}, 1};
    if (constant_value(checker, expr, &one.items[0].constant))
        return one;
    const AttrInfo *attribute = expr->kind == EXPR_ATTR ? standard_attribute(checker, expr)
                                : is_call(expr, "time") ? catalogue_find(STR("CurrentTime"))
                                                        : NULL;
    if (attribute) {
        one.items[0] = (Linear){.terms = {{attribute, expr, 1}}, .count = 1};
        return one;
    }
    if (is_choice(expr))
        return choose_among(checker, expr->children + 1, 2);
    if (is_operation(expr, OP_ELVIS))
        return choose_among(checker, expr->children, 2);
    if ((is_call(expr, "max") || is_call(expr, "min")) && expr->count == 1 &&
        expr->children[0]->kind == EXPR_LIST)
        return choose_among(checker, expr->children[0]->children, expr->children[0]->count);
    if (only_rounds(expr) || (is_call(expr, "quantize") && expr->count))
        return linear_forms(checker, expr->children[0]);
    if (expr->kind == EXPR_BINARY)
        return combine_all(checker, expr->children[0], expr->op, expr->children[1], expr);
    return (Alternatives){{unknown}, 1};
}

Alternatives linear_difference(const Checker *checker, const Expr *left, const Expr *right)
{
    return combine_all(checker, left, OP_SUBTRACT, right, NULL);
}
