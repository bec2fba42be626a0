#include "policy/clause.h"

#include "classad/print.h"

enum { MOST_CLAUSES = 8, MOST_VALUES = 12, LONGEST_VALUE = 80 };

bool clause_is_chain(const Expr *expr)
{
    return expr->kind == EXPR_BINARY && (expr->op == OP_AND || expr->op == OP_OR);
}

static void add_operands(Arena *arena, ExprVec *operands, const Expr *expr, Operator op)
{
    const Expr *inner = expr_skip_parens(expr);
    if (inner->kind == EXPR_BINARY && inner->op == op) {
        add_operands(arena, operands, inner->children[0], op);
        add_operands(arena, operands, inner->children[1], op);
    } else {
        VEC_PUSH_IN(arena, operands, inner);
    }
}

ExprVec clause_operands(Arena *arena, const Expr *chain)
{
    ExprVec operands = {0};
    add_operands(arena, &operands, chain, chain->op);
    return operands;
}

bool clause_is_conditional(const Expr *expr)
{
    return expr->kind == EXPR_TERNARY || (expr->kind == EXPR_CALL && expr->count == 3 &&
                                          name_equal(expr->name, NAME("ifThenElse")));
}

const Expr *clause_definition(const Eval *eval, const Expr *reference, Eval *within)
{
    *within = *eval;
    const Expr *found = NULL;
    if (eval->my && reference->scope != SCOPE_TARGET)
        found = ad_lookup(eval->my, reference->name);
    if (found || !eval->target ||
        (reference->scope != SCOPE_ANY && reference->scope != SCOPE_TARGET))
        return found;
    within->my = eval->target;
    within->target = eval->my;
    return ad_lookup(eval->target, reference->name);
}

typedef struct {
    Buf *out;
    Eval eval;
    const char *shown[MOST_VALUES];
    size_t count;
} ValueList;

static void show_value(ValueList *list, const Expr *expr, Value value)
{
    bool is_bare = expr->kind == EXPR_ATTR && expr->scope == SCOPE_ANY;
    const char *label = is_bare ? expr->name->text.ptr : expr_text(list->eval.arena, expr);
    for (size_t i = 0; i < list->count; i++)
        if (str_is(str_from(label), list->shown[i]))
            return;
    if (list->count == MOST_VALUES)
        return;

    buf_add_cstr(list->out, list->count ? ", " : "");
    buf_add_cstr(list->out, label);
    buf_add_cstr(list->out, " = ");
    size_t start = list->out->len;
    value_print(list->out, value, SYNTAX_OLD);
    if (list->out->len - start > LONGEST_VALUE) {
        list->out->len = start;
        buf_printf(list->out, "a long %s", value_type_name(value.type));
    }
    list->shown[list->count++] = label;
}

static bool is_clock(const Expr *expr)
{
    expr = expr_skip_parens(expr);
    return (expr->kind == EXPR_CALL && name_equal(expr->name, NAME("time"))) ||
           (expr->kind == EXPR_ATTR && name_equal(expr->name, NAME("CurrentTime")));
}

/* Nobody can subtract two epochs by eye, so `time() - X` is shown as its value. */
static bool visit_for_values(const Expr *node, void *context)
{
    ValueList *list = context;
    bool is_age =
        node->kind == EXPR_BINARY && node->op == OP_SUBTRACT && is_clock(node->children[0]);
    if (!is_age && node->kind != EXPR_ATTR && !(node->kind == EXPR_CALL && is_clock(node)))
        return node->kind != EXPR_RECORD;

    Value value = expr_eval(&list->eval, node);
    if (is_age && value.type <= VALUE_ERROR)
        expr_walk(node->children[1], visit_for_values, list);
    else
        show_value(list, node, value);
    return false;
}

const char *clause_values(const Eval *eval, const Expr *const *clauses, size_t count)
{
    AUTO_BUF Buf text = {0};
    ValueList list = {.out = &text, .eval = *eval};
    for (size_t i = 0; i < count; i++)
        expr_walk(clauses[i], visit_for_values, &list);
    return text.len ? arena_cstr(eval->arena, buf_str(&text)) : NULL;
}

/* `X =!= undefined` and `!isUndefined(X)` only guard the clause that matters. */
static bool is_guard(const Expr *expr)
{
    if (expr->kind == EXPR_UNARY && expr->op == OP_NOT) {
        const Expr *call = expr_skip_parens(expr->children[0]);
        return call->kind == EXPR_CALL && name_equal(call->name, NAME("isUndefined"));
    }
    return expr->kind == EXPR_BINARY && expr->op == OP_ISNT &&
           expr->children[1]->kind == EXPR_LITERAL &&
           expr->children[1]->value.type == VALUE_UNDEFINED;
}

typedef struct {
    Eval eval;
    ExprVec clauses;
    const Expr *guard;
} Search;

static void find_deciding(Search *search, const Expr *expr, bool truth);

static void find_in_chain(Search *search, const Expr *chain, bool truth)
{
    bool one_decides = truth == (chain->op == OP_OR);
    ExprVec operands = clause_operands(search->eval.arena, chain);
    VEC_EACH(operand, &operands) {
        bool value;
        if (!value_to_bool(expr_eval(&search->eval, *operand), &value) || value != truth)
            continue;
        find_deciding(search, *operand, truth);
        if (one_decides)
            return;
    }
}

static void find_deciding(Search *search, const Expr *expr, bool truth)
{
    expr = expr_skip_parens(expr);
    if (expr->kind == EXPR_LITERAL || search->clauses.count == MOST_CLAUSES)
        return;

    if (clause_is_chain(expr)) {
        find_in_chain(search, expr, truth);
    } else if (clause_is_conditional(expr)) {
        bool condition = value_is_true(expr_eval(&search->eval, expr->children[0]));
        const Expr *branch = expr_skip_parens(expr->children[condition ? 1 : 2]);
        if (branch->kind != EXPR_LITERAL)
            find_deciding(search, branch, truth);
        else if (condition == truth)
            find_deciding(search, expr->children[0], truth);
        else
            VEC_PUSH_IN(search->eval.arena, &search->clauses, expr);
    } else if (truth && is_guard(expr)) {
        search->guard = expr;
    } else {
        VEC_PUSH_IN(search->eval.arena, &search->clauses, expr);
    }
}

Clause clause_deciding(const Eval *eval, const Expr *condition)
{
    Search search = {.eval = *eval};
    bool truth = value_is_true(expr_eval(&search.eval, condition));
    find_deciding(&search, condition, truth);
    if (!search.clauses.count && !search.guard)
        return (Clause){0};
    if (!search.clauses.count)
        VEC_PUSH_IN(eval->arena, &search.clauses, search.guard);

    AUTO_BUF Buf text = {0};
    VEC_EACH(clause, &search.clauses) {
        if (text.len)
            buf_add_cstr(&text, truth ? " && " : " || ");
        expr_print(&text, *clause, SYNTAX_OLD);
    }
    return (Clause){arena_cstr(eval->arena, buf_str(&text)),
                    clause_values(eval, search.clauses.items, search.clauses.count)};
}

const char *clause_sentence(Arena *arena, const char *sentence, Clause clause)
{
    if (clause.values)
        return arena_printf(arena, "%s: %s (%s)", sentence, clause.text, clause.values);
    return clause.text ? arena_printf(arena, "%s: %s", sentence, clause.text) : sentence;
}
