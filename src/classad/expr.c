#include "classad/ad.h"
#include "classad/node.h"

static const struct {
    const char *text;
    int precedence;
} operators[] = {
    [OP_NONE] = {"", 0},
    [OP_OR] = {"||", 1},
    [OP_AND] = {"&&", 2},
    [OP_BIT_OR] = {"|", 3},
    [OP_BIT_XOR] = {"^", 4},
    [OP_BIT_AND] = {"&", 5},
    [OP_EQUAL] = {"==", 6},
    [OP_NOT_EQUAL] = {"!=", 6},
    [OP_IS] = {"=?=", 6},
    [OP_ISNT] = {"=!=", 6},
    [OP_LESS] = {"<", 7},
    [OP_LESS_EQUAL] = {"<=", 7},
    [OP_GREATER] = {">", 7},
    [OP_GREATER_EQUAL] = {">=", 7},
    [OP_SHIFT_LEFT] = {"<<", 8},
    [OP_SHIFT_RIGHT] = {">>", 8},
    [OP_SHIFT_RIGHT_UNSIGNED] = {">>>", 8},
    [OP_ADD] = {"+", 9},
    [OP_SUBTRACT] = {"-", 9},
    [OP_MULTIPLY] = {"*", 10},
    [OP_DIVIDE] = {"/", 10},
    [OP_MODULO] = {"%", 10},
    [OP_PLUS] = {"+", 11},
    [OP_MINUS] = {"-", 11},
    [OP_NOT] = {"!", 11},
    [OP_BIT_NOT] = {"~", 11},
    [OP_ELVIS] = {"?:", 12},
};

const char *operator_text(Operator op)
{
    return operators[op].text;
}

int operator_precedence(Operator op)
{
    return operators[op].precedence;
}

Expr *node_new(Arena *arena, ExprKind kind, const Expr *const *children, size_t count)
{
    Expr *node = arena_alloc(arena, sizeof *node + count * sizeof(const Expr *));
    const Expr **own = (const Expr **)(node + 1);
    memset(node, 0, sizeof *node);
    node->kind = kind;
    node->count = (uint32_t)count;
    node->children = own;
    for (size_t i = 0; i < count; i++) {
        own[i] = children[i];
        node->height = MAX(node->height, children[i]->height + 1);
    }
    return node;
}

Expr *node_literal(Arena *arena, Value value)
{
    Expr *node = node_new(arena, EXPR_LITERAL, NULL, 0);
    node->value = value;
    return node;
}

Expr *node_record(Arena *arena, const Ad *record)
{
    Expr *node = node_new(arena, EXPR_RECORD, NULL, 0);
    node->record = record;
    AD_EACH(each, record)
    {
        uint32_t height = attr_expr(each.owner, each.attr)->height + 1;
        node->height = MAX(node->height, height);
    }
    return node;
}

/* Whether `operand` must be in parentheses to stay on that side of `op`. */
static bool needs_parens(const Expr *operand, Operator op, bool on_right)
{
    if (operand->kind == EXPR_TERNARY || (operand->op == OP_ELVIS && operand->is_spaced))
        return true;
    if (operand->kind != EXPR_BINARY && operand->kind != EXPR_UNARY)
        return false;
    int lead = operator_precedence(operand->op) - operator_precedence(op);
    bool groups_rightwards = op == OP_ELVIS;
    return lead < 0 || (lead == 0 && on_right != groups_rightwards);
}

const Expr *expr_from_value(Arena *arena, Value value)
{
    if (value.type == VALUE_LIST)
        return value.list;
    if (value.type == VALUE_AD)
        return node_record(arena, value.ad);
    if (value.type == VALUE_STRING)
        value.string = arena_str(arena, value.string);
    return node_literal(arena, value);
}

const Expr *expr_binary(Arena *arena, Operator op, const Expr *left, const Expr *right)
{
    const Expr *operands[] = {left, right};
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        if (needs_parens(operands[i], op, i == 1))
            operands[i] = node_new(arena, EXPR_PARENS, &operands[i], 1);
    }
    Expr *node = node_new(arena, EXPR_BINARY, operands, COUNT_OF(operands));
    node->op = op;
    return node;
}

const Expr *expr_list(Arena *arena, const Expr *const *items, size_t count)
{
    return node_new(arena, EXPR_LIST, items, count);
}

const Expr *expr_copy(Arena *arena, const Expr *expr)
{
    Expr *copy = arena_copy(arena, expr, sizeof *expr);
    const Expr **children = ARENA_ARRAY(arena, const Expr *, expr->count);
    for (size_t i = 0; i < expr->count; i++)
        children[i] = expr_copy(arena, expr->children[i]);
    copy->children = children;

    if (expr->kind == EXPR_RECORD)
        copy->record = ad_flatten(arena, expr->record);
    else if (expr->kind == EXPR_LITERAL && expr->value.type == VALUE_STRING)
        copy->value.string = arena_str(arena, expr->value.string);
    return copy;
}

void expr_walk(const Expr *expr, bool (*visit)(const Expr *node, void *context), void *context)
{
    if (!visit(expr, context))
        return;
    for (size_t i = 0; i < expr->count; i++)
        expr_walk(expr->children[i], visit, context);
    if (expr->kind == EXPR_RECORD) {
        AD_EACH(each, expr->record)
        expr_walk(attr_expr(each.owner, each.attr), visit, context);
    }
}
