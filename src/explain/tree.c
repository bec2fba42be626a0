#include "explain/tree.h"

#include "base/map.h"
#include "classad/print.h"
#include "policy/cause.h"

enum { MOST_LINES = 200, MOST_OPERANDS = 16, MOST_DEPTH = 24, VALUE_COLUMN = 15, NOTE_COLUMN = 60 };

typedef struct {
    Page *page;
    const SitePolicy *policy;
    const Ad *job;
    bool is_unevaluable;
    Buf rails; /* the lines that run down from the branches above */
    int depth, lines;
} Tree;

static bool has_branches(const Expr *expr)
{
    expr = expr_skip_parens(expr);
    return clause_is_chain(expr) || clause_is_conditional(expr);
}

static bool is_literal(const Expr *expr)
{
    return expr_skip_parens(expr)->kind == EXPR_LITERAL;
}

/* The values that the clause read, and for a comparison of sums the two results. */
static void print_figures(Tree *tree, Eval *eval, const Expr *clause)
{
    const char *values = clause_values(eval, &clause, 1);
    if (!values || clause->kind == EXPR_ATTR)
        return;
    page_tab(tree->page, NOTE_COLUMN);
    page_put(tree->page, TONE_FAINT, "%s", values);
    if (clause->kind != EXPR_BINARY || !operator_compares(clause->op))
        return;

    double sides[2];
    bool computed = false;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const Expr *side = expr_skip_parens(clause->children[i]);
        if (!value_to_real(expr_eval(eval, side), &sides[i]))
            return;
        computed |= side->count && !strstr(values, expr_text(eval->arena, side));
    }
    if (computed)
        page_put(tree->page, TONE_FAINT, "  (%.10g against %.10g)", sides[0], sides[1]);
}

static void print_note(Tree *tree, const char *note)
{
    if (!note)
        return;
    page_tab(tree->page, VALUE_COLUMN);
    page_put(tree->page, TONE_FAINT, "%s", buf_cstr(&tree->rails));
    page_line(tree->page, TONE_WARNING, "^ %s", note);
}

static void print_leaf(Tree *tree, Eval *eval, const Expr *clause, Value value)
{
    page_put(tree->page, TONE_PLAIN, "%s", expr_text(eval->arena, clause));
    print_figures(tree, eval, clause);
    page_end_line(tree->page);
    if (value.type > VALUE_ERROR)
        return;

    /* A standard attribute that is not there yet is no fault, while the rule as a whole has a
     * value. */
    Cause cause = cause_find(eval, tree->job, clause);
    if (tree->is_unevaluable || cause.missing || value.type == VALUE_ERROR) {
        print_note(tree, cause.text);
        print_note(tree, site_policy_hint(tree->policy, cause.missing, eval->arena));
    }
}

typedef struct {
    const char *label; /* NULL for a leaf */
    ExprVec children;
    const char *const *roles; /* a word before each child, or NULL */
    Eval eval;
} Branches;

static Branches one_branch(const Eval *eval, const char *label, const Expr *child)
{
    Branches branches = {.label = label, .eval = *eval};
    VEC_PUSH_IN(eval->arena, &branches.children, child);
    return branches;
}

/* Templates leave `|| false` behind them, and sites repeat what a template has already said. */
static ExprVec telling_operands(Arena *arena, const Expr *chain)
{
    ExprVec operands = clause_operands(arena, chain), telling = {0};
    Map seen = {.arena = arena};
    map_put(&seen, chain->op == OP_AND ? STR("true") : STR("false"), &seen);
    VEC_EACH(operand, &operands) {
        Str text = str_from(expr_text(arena, *operand));
        if (!map_get(&seen, text))
            VEC_PUSH_IN(arena, &telling, *operand);
        map_put(&seen, text, &seen);
    }
    return telling.count ? telling : operands;
}

/* Passes over brackets, and over chains that have only one operand to tell of. */
static const Expr *gist_of(Arena *arena, const Expr *expr)
{
    for (expr = expr_skip_parens(expr); clause_is_chain(expr);) {
        ExprVec operands = telling_operands(arena, expr);
        if (operands.count != 1)
            break;
        expr = operands.items[0];
    }
    return expr;
}

/* Of a long list, as of owners, only the operands that bear on its value are shown. */
static Branches branches_of_chain(const Eval *eval, const Expr *chain)
{
    bool is_and = chain->op == OP_AND;
    ExprVec operands = telling_operands(eval->arena, chain);
    Branches branches = {
        .label = is_and ? "all of" : "any of", .children = operands, .eval = *eval};
    if (operands.count <= MOST_OPERANDS)
        return branches;

    branches.children = (ExprVec){0};
    VEC_EACH(operand, &operands) {
        bool truth;
        if (!value_to_bool(expr_eval(&branches.eval, *operand), &truth) || truth != is_and)
            VEC_PUSH_IN(eval->arena, &branches.children, *operand);
    }
    branches.label = arena_printf(
        eval->arena, "%s %zu clauses, of which %zu are %s and not shown", branches.label,
        operands.count, operands.count - branches.children.count, is_and ? "true" : "false");
    return branches;
}

static Branches branches_of(const Eval *eval, const Expr *expr)
{
    static const char *const roles[] = {"if ", "then ", "else "};
    if (clause_is_chain(expr))
        return branches_of_chain(eval, expr);
    if (clause_is_conditional(expr)) {
        Branches branches = {.label = "a choice", .roles = roles, .eval = *eval};
        for (size_t i = 0; i < COUNT_OF(roles); i++)
            VEC_PUSH_IN(eval->arena, &branches.children, expr->children[i]);
        return branches;
    }
    if (expr->kind == EXPR_UNARY && expr->op == OP_NOT && has_branches(expr->children[0]))
        return one_branch(eval, "not", expr->children[0]);
    if (expr->kind == EXPR_BINARY && has_branches(expr->children[0]) &&
        is_literal(expr->children[1]))
        return one_branch(eval,
                          arena_printf(eval->arena, "(...) %s %s", operator_text(expr->op),
                                       expr_text(eval->arena, expr->children[1])),
                          expr->children[0]);

    Eval within;
    const Expr *definition =
        expr->kind == EXPR_ATTR ? clause_definition(eval, expr, &within) : NULL;
    if (definition && !is_literal(definition))
        return one_branch(&within, expr_text(eval->arena, expr), definition);
    return (Branches){0};
}

static void print_value(Tree *tree, Arena *arena, Value value)
{
    Tone tone = value.type <= VALUE_ERROR ? TONE_ALERT
                : value_is_true(value)    ? TONE_STRONG
                                          : TONE_FAINT;
    page_put(tree->page, tone, "    %s",
             value.type <= VALUE_INT ? value_text(arena, value) : value_type_name(value.type));
    page_tab(tree->page, VALUE_COLUMN);
}

/* `twig` joins the node to its parent, and `rail` continues below it. */
static void print_node(Tree *tree, Eval *eval, const Expr *expr, const char *twig, const char *rail,
                       const char *role)
{
    if (++tree->lines > MOST_LINES)
        return;
    expr = gist_of(eval->arena, expr);
    Value value = expr_eval(eval, expr);
    print_value(tree, eval->arena, value);
    page_put(tree->page, TONE_FAINT, "%s%s%s", buf_cstr(&tree->rails), twig, role);

    size_t rails_before = tree->rails.len;
    buf_add_cstr(&tree->rails, rail);
    Branches branches =
        ++tree->depth < MOST_DEPTH && !eval->trouble ? branches_of(eval, expr) : (Branches){0};
    if (branches.label)
        page_line(tree->page, TONE_FAINT, "%s", branches.label);
    else
        print_leaf(tree, eval, expr, value);
    for (size_t i = 0; i < branches.children.count; i++) {
        bool last = i + 1 == branches.children.count;
        print_node(tree, &branches.eval, branches.children.items[i], last ? "└─ " : "├─ ",
                   last ? "   " : "│  ", branches.roles ? branches.roles[i] : "");
    }
    tree->depth--;
    tree->rails.len = rails_before;
}

void tree_print(Page *page, const SitePolicy *policy, const Subject *subject, View view,
                const Expr *condition)
{
    AUTO_ARENA Arena scratch = {0};
    Eval eval = view_eval(subject, view, &scratch);
    Tree tree = {.page = page,
                 .policy = policy,
                 .job = subject->job,
                 .is_unevaluable = expr_eval(&eval, condition).type <= VALUE_ERROR};
    print_node(&tree, &eval, condition, "", "", "");
    if (tree.lines > MOST_LINES)
        page_line(page, TONE_FAINT, "    (the tree is cut at %d lines)", MOST_LINES);
    buf_free(&tree.rails);
}
