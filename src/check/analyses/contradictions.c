/* Tests of one attribute that cannot all hold, or cannot all fail, wherever in a rule they lie. */
#include "check/analyses/analyses.h"
#include "check/model/linear.h"
#include "check/model/logic.h"

#include <math.h>

enum { MAX_OPERANDS = 100 };

/* What a test leaves of an attribute's values: one string, or the numbers from `low` to `high`. */
typedef struct {
    const Expr *attribute;
    Str string;
    double low, high;
} Allowed;

static Operator opposite(Operator op)
{
    static const Operator pairs[][2] = {{OP_EQUAL, OP_NOT_EQUAL},
                                        {OP_IS, OP_ISNT},
                                        {OP_LESS, OP_GREATER_EQUAL},
                                        {OP_GREATER, OP_LESS_EQUAL}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (op == pairs[i][0] || op == pairs[i][1])
            return pairs[i][op == pairs[i][0]];
    return OP_NONE;
}

/* Where the test comes out as `holds`. False if that is not so simple. */
static bool find_allowed(const Checker *checker, const Expr *test, bool holds, Allowed *allowed)
{
    if (test->kind != EXPR_BINARY || !operator_compares(test->op))
        return false;
    bool mirrored = expr_skip_parens(test->children[0])->kind != EXPR_ATTR;
    const Expr *value = expr_skip_parens(test->children[!mirrored]);
    Operator op = holds ? test->op : opposite(test->op);
    bool equals = op == OP_EQUAL || op == OP_IS;
    double number;
    *allowed =
        (Allowed){expr_skip_parens(test->children[mirrored]), .low = -INFINITY, .high = INFINITY};
    if (allowed->attribute->kind != EXPR_ATTR || op == OP_NOT_EQUAL || op == OP_ISNT ||
        name_is_declared(checker, allowed->attribute->name->text))
        return false;
    if (value->kind == EXPR_LITERAL && value->value.type == VALUE_STRING) {
        allowed->string = value->value.string;
        return equals && !name_is_declared(checker, allowed->string);
    }
    if (value->kind == EXPR_ATTR || !constant_value(checker, value, &number))
        return false;
    bool is_open = op == OP_LESS || op == OP_GREATER;
    bool is_floor = (op >= OP_GREATER) != mirrored;
    if (equals || is_floor)
        allowed->low = is_open ? nextafter(number, INFINITY) : number;
    if (equals || !is_floor)
        allowed->high = is_open ? nextafter(number, -INFINITY) : number;
    return true;
}

static bool exclude_each_other(const Allowed *a, const Allowed *b)
{
    if (!name_equal(a->attribute->name, b->attribute->name) ||
        a->attribute->scope != b->attribute->scope)
        return false;
    if (a->string.ptr || b->string.ptr)
        return a->string.ptr && b->string.ptr && !str_equal_nocase(a->string, b->string);
    return a->low > b->high || b->low > a->high;
}

static void check_together(Checker *checker, Formula *formula, Tests tests, bool all_must_hold)
{
    Allowed allowed[MAX_OPERANDS];
    size_t count = 0;
    for (size_t i = 0; i < MIN(tests.count, MAX_OPERANDS); i++) {
        if (!find_allowed(checker, tests.items[i].expr, tests.items[i].holds == all_must_hold,
                          &allowed[count]))
            continue;
        for (size_t earlier = 0; earlier < count; earlier++) {
            /* `x < 5 || x >= 5` is a way to ask whether x is there. */
            bool is_split = !all_must_hold && allowed[count].low != allowed[count].high &&
                            !allowed[count].string.ptr;
            if (is_split || !exclude_each_other(&allowed[earlier], &allowed[count]))
                continue;
            report(checker, all_must_hold ? KIND_NEVER_FIRES : KIND_ALWAYS_FIRES, SEVERITY_WARNING,
                   spot_of_node(formula, tests.items[i].expr),
                   "no value of %s %s both this test and an earlier one, so this part of %s is "
                   "never %s",
                   allowed[count].attribute->name->text.ptr, all_must_hold ? "passes" : "fails",
                   formula->name, all_must_hold ? "true" : "false")
                ->advice = all_must_hold ? "is || meant?" : "is && meant?";
            return;
        }
        count++;
    }
}

static void check_within(Checker *checker, Formula *formula, Test test)
{
    Tests parts = test_split(checker->arena, test, OP_AND);
    bool all_must_hold = parts.count > 1;
    if (!all_must_hold)
        parts = test_split(checker->arena, test, OP_OR);
    if (parts.count > 1) {
        check_together(checker, formula, parts, all_must_hold);
        VEC_EACH(part, &parts)
            check_within(checker, formula, *part);
        return;
    }
    const Expr *leaf = parts.items[0].expr;
    for (uint32_t i = 0; i < leaf->count; i++)
        if (leaf->children[i]->height > 1)
            check_within(checker, formula, (Test){leaf->children[i], true});
}

void check_contradictions(Checker *checker, Formula *formula)
{
    check_within(checker, formula, (Test){formula->expr, true});
}
