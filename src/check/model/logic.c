#include "check/model/logic.h"

static void split_into(Arena *arena, Test test, Operator op, Tests *parts)
{
    const Expr *expr = expr_skip_parens(test.expr);
    if (is_operation(expr, OP_NOT)) {
        split_into(arena, (Test){expr->children[0], !test.holds}, op, parts);
    } else if (is_operation(expr, test.holds == (op == OP_AND) ? OP_AND : OP_OR)) {
        split_into(arena, (Test){expr->children[0], test.holds}, op, parts);
        split_into(arena, (Test){expr->children[1], test.holds}, op, parts);
    } else {
        VEC_PUSH_IN(arena, parts, (Test){expr, test.holds});
    }
}

Tests test_split(Arena *arena, Test test, Operator op)
{
    Tests parts = {0};
    split_into(arena, test, op, &parts);
    return parts;
}

const Expr *test_expr(Arena *arena, Test test)
{
    if (test.holds)
        return test.expr;
    Expr negation = {.kind = EXPR_UNARY,
                     .op = OP_NOT,
                     .height = test.expr->height + 1,
                     .count = 1,
                     .children = arena_copy(arena, (const void *)&test.expr, sizeof(void *))};
    return arena_copy(arena, &negation, sizeof negation);
}
