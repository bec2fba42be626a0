#include "classad/evaluator.h"
#include "classad/function.h"
#include "classad/functions/call.h"
#include "classad/operators.h"
#include "classad/print.h"

#include <time.h>

struct Frame {
    const Frame *waiting;
    const Expr *expr;
    const Scope *scope;
    int depth;
};

/* A longer cycle is caught by EVAL_MAX_DEPTH. */
enum { LONGEST_CYCLE = 64 };

/* So that work on long strings counts for what it costs. */
enum { STRING_BYTES_PER_STEP = 32 };

/* Kept out of line, so that the usual nodes pay for no large stack frame. */
#define RARE __attribute__((noinline))

static const Scope my_scope, target_scope;

static const Ad *ad_of(const Evaluator *run, const Scope *scope)
{
    if (scope->ad)
        return scope->ad;
    return scope == &my_scope ? run->eval->my : run->eval->target;
}

static const Scope *outermost(const Scope *scope)
{
    while (scope->outer)
        scope = scope->outer;
    return scope;
}

static const Scope *opposite(const Scope *scope)
{
    return outermost(scope) == &my_scope ? &target_scope : &my_scope;
}

static Value scope_value(const Evaluator *run, const Scope *scope)
{
    const Ad *ad = scope ? ad_of(run, scope) : NULL;
    return ad ? (Value){.type = VALUE_AD, .ad = ad, .scope = scope} : UNDEFINED_VALUE;
}

Value evaluator_give_up(Evaluator *run, EvalTrouble trouble)
{
    if (!run->eval->trouble)
        run->eval->trouble = trouble;
    return ERROR_VALUE;
}

bool evaluator_spend_steps(Evaluator *run, size_t steps)
{
    run->steps += steps;
    if (run->steps > EVAL_MAX_STEPS)
        evaluator_give_up(run, EVAL_TOO_LONG);
    return !run->eval->trouble;
}

bool evaluator_spend_bytes(Evaluator *run, size_t bytes)
{
    run->bytes += bytes;
    if (run->bytes > EVAL_MAX_BYTES)
        evaluator_give_up(run, EVAL_TOO_LARGE);
    return !run->eval->trouble;
}

int64_t evaluator_now(Evaluator *run)
{
    run->eval->read_clock = true;
    return run->eval->now ? run->eval->now : time(NULL);
}

Value evaluator_nest(Evaluator *run, const Scope *outer, const Ad *ad)
{
    if (!evaluator_spend_bytes(run, sizeof(Scope)))
        return ERROR_VALUE;
    return scope_value(run, arena_copy(run->eval->arena, &(Scope){ad, outer}, sizeof(Scope)));
}

void list_add(ListBuilder *list, Value item)
{
    /* A list or an ad is shared, but counts in full, since printing the result repeats it. */
    AUTO_BUF Buf printed = {0};
    if (!list->run->eval->trouble && (item.type == VALUE_LIST || item.type == VALUE_AD))
        value_print(&printed, item, SYNTAX_OLD);
    size_t bytes = item.type == VALUE_STRING ? item.string.len : printed.len;
    Arena *arena = list->run->eval->arena;
    if (evaluator_spend_bytes(list->run, 2 * sizeof(Expr) + bytes))
        VEC_PUSH_IN(arena, &list->items, expr_from_value(arena, item));
}

Value list_finish(const ListBuilder *list)
{
    evaluator_spend_bytes(list->run, sizeof(Expr));
    const Expr *expr = expr_list(list->run->eval->arena, list->items.items, list->items.count);
    if (expr->height > EXPR_MAX_HEIGHT)
        return evaluator_give_up(list->run, EVAL_TOO_DEEP);
    return (Value){.type = VALUE_LIST, .list = expr, .scope = list->scope};
}

const Expr *scope_lookup(Evaluator *run, const Scope **scope, const Name *name)
{
    for (const Scope *each = *scope; each; each = each->outer, run->steps++) {
        const Expr *expr = ad_lookup(ad_of(run, each), name);
        if (expr) {
            *scope = each;
            return expr;
        }
    }
    return NULL;
}

static Value evaluate_literal(Evaluator *run, const Expr *expr)
{
    if (expr->value.type == VALUE_STRING)
        run->steps += expr->value.string.len / STRING_BYTES_PER_STEP;
    return expr->value;
}

/* Evaluates an attribute or an item, which is how an expression can come back to itself. */
static Value evaluate_found(Evaluator *run, const Scope *scope, const Expr *expr)
{
    if (expr->kind == EXPR_LITERAL)
        return evaluate_literal(run, expr);
    const Frame *waiting = run->frame;
    for (int i = 0; waiting && i < LONGEST_CYCLE; i++, waiting = waiting->waiting) {
        if (waiting->expr == expr && waiting->scope == scope)
            return evaluator_give_up(run, EVAL_CYCLE);
    }
    Frame frame = {run->frame, expr, scope, run->frame ? run->frame->depth + 1 : 1};
    run->frame = &frame;
    Value value = evaluate(run, scope, expr);
    run->frame = frame.waiting;
    return value;
}

Value evaluate_item(Evaluator *run, Value list, size_t index)
{
    if (!evaluator_spend_steps(run, 1))
        return ERROR_VALUE;
    return evaluate_found(run, list.scope, list.list->children[index]);
}

/* The names that every ad has, unless it defines them. */
RARE static Value implicit_attr(Evaluator *run, const Scope *scope, const Name *name)
{
    if (name_equal(name, NAME("CurrentTime")))
        return value_int(evaluator_now(run));
    if (name_equal(name, NAME("MY")) || name_equal(name, NAME("self")))
        return scope_value(run, scope);
    if (name_equal(name, NAME("TARGET")) || name_equal(name, NAME("other")))
        return scope_value(run, opposite(scope));
    if (name_equal(name, NAME("parent")))
        return scope_value(run, scope->outer);
    if (name_equal(name, NAME("toplevel")) || name_equal(name, NAME("root")))
        return scope_value(run, outermost(scope));
    return UNDEFINED_VALUE;
}

static Value evaluate_name(Evaluator *run, const Scope *scope, const Name *name)
{
    const Expr *expr = scope_lookup(run, &scope, name);
    return expr ? evaluate_found(run, scope, expr) : implicit_attr(run, scope, name);
}

/* Of a list, it is the list of each item's. */
RARE static Value evaluate_select(Evaluator *run, Value base, const Name *name)
{
    if (base.type == VALUE_AD)
        return evaluate_name(run, base.scope, name);
    if (base.type != VALUE_LIST)
        return base.type == VALUE_UNDEFINED ? base : ERROR_VALUE;
    if (run->depth >= EVAL_MAX_DEPTH)
        return evaluator_give_up(run, EVAL_TOO_DEEP);
    ListBuilder members = {.run = run, .scope = base.scope};
    run->depth++;
    for (size_t i = 0; i < base.list->count && !run->eval->trouble; i++)
        list_add(&members, evaluate_select(run, evaluate_item(run, base, i), name));
    run->depth--;
    return list_finish(&members);
}

RARE static Value evaluate_any_attr(Evaluator *run, const Scope *scope, const Expr *reference)
{
    const Scope *home = scope;
    /* MY and TARGET are names like any other, which an ad may define. */
    const Expr *defined = reference->prefix ? scope_lookup(run, &home, reference->prefix) : NULL;
    if (defined)
        return evaluate_select(run, evaluate_found(run, home, defined), reference->name);
    if (reference->scope == SCOPE_TARGET)
        home = opposite(scope);
    else if (reference->scope == SCOPE_ROOT)
        home = outermost(scope);

    Lookup lookup = {.reference = reference, .depth = run->frame ? run->frame->depth : 0};
    lookup.expr = scope_lookup(run, &home, reference->name);
    if (!lookup.expr && (reference->scope != SCOPE_TARGET || ad_of(run, home)))
        lookup.value = implicit_attr(run, home, reference->name);
    if (!lookup.expr && lookup.value.type == VALUE_UNDEFINED && reference->scope == SCOPE_ANY &&
        !scope->outer) {
        home = opposite(scope);
        lookup.expr = scope_lookup(run, &home, reference->name);
    }
    if (lookup.expr) {
        lookup.ad = ad_of(run, home);
        lookup.value = evaluate_found(run, home, lookup.expr);
    }
    if (run->eval->observe)
        run->eval->observe(run->eval->context, &lookup);
    return lookup.value;
}

/* Most references are a bare name that the nearest ad has, and nobody is watching. */
static Value evaluate_attr(Evaluator *run, const Scope *scope, const Expr *reference)
{
    bool is_bare = reference->scope == SCOPE_ANY && !reference->prefix && !run->eval->observe;
    const Expr *found = is_bare ? ad_lookup(ad_of(run, scope), reference->name) : NULL;
    return found ? evaluate_found(run, scope, found) : evaluate_any_attr(run, scope, reference);
}

RARE static Value evaluate_subscript(Evaluator *run, const Scope *scope, const Expr *expr)
{
    Value base = evaluate(run, scope, expr->children[0]);
    Value index = evaluate(run, scope, expr->children[1]);
    if (base.type == VALUE_ERROR || index.type == VALUE_ERROR)
        return ERROR_VALUE;
    if (base.type == VALUE_UNDEFINED || index.type == VALUE_UNDEFINED)
        return UNDEFINED_VALUE;
    if (base.type == VALUE_AD && index.type == VALUE_STRING) {
        const Name *name = name_find(index.string);
        const Expr *member = name ? ad_lookup(base.ad, name) : NULL;
        return member ? evaluate_found(run, base.scope, member) : UNDEFINED_VALUE;
    }
    if (base.type == VALUE_LIST && index.type == VALUE_INT &&
        (uint64_t)index.integer < base.list->count)
        return evaluate_item(run, base, (size_t)index.integer);
    return ERROR_VALUE;
}

static Value evaluate_binary(Evaluator *run, const Scope *scope, const Expr *expr)
{
    Value left = evaluate(run, scope, expr->children[0]);
    const Expr *second = expr->children[1];
    if (left.type == VALUE_INT && second->kind == EXPR_LITERAL && second->value.type == VALUE_INT) {
        run->steps++;
        return operate_on_ints(expr->op, left.integer, second->value.integer);
    }
    bool truth;
    if ((expr->op == OP_AND || expr->op == OP_OR) && value_to_bool(left, &truth) &&
        truth == (expr->op == OP_OR))
        return value_bool(truth);
    if (expr->op == OP_ELVIS && left.type != VALUE_UNDEFINED)
        return left;
    Value right = evaluate(run, scope, second);
    if (left.type == VALUE_INT && right.type == VALUE_INT)
        return operate_on_ints(expr->op, left.integer, right.integer);
    return operate_binary(expr->op, left, right);
}

Value evaluate_choice(Evaluator *run, const Scope *scope, const Expr *expr)
{
    Value condition = evaluate(run, scope, expr->children[0]);
    bool truth;
    if (value_to_bool(condition, &truth))
        return evaluate(run, scope, expr->children[truth ? 1 : 2]);
    return condition.type == VALUE_UNDEFINED ? condition : ERROR_VALUE;
}

static Value evaluate_node(Evaluator *run, const Scope *scope, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_LITERAL:
        return evaluate_literal(run, expr);
    case EXPR_ATTR:
        return evaluate_attr(run, scope, expr);
    case EXPR_SELECT:
        return evaluate_select(run, evaluate(run, scope, expr->children[0]), expr->name);
    case EXPR_SUBSCRIPT:
        return evaluate_subscript(run, scope, expr);
    case EXPR_PARENS:
        return evaluate(run, scope, expr->children[0]);
    case EXPR_UNARY:
        return operate_unary(expr->op, evaluate(run, scope, expr->children[0]));
    case EXPR_BINARY:
        return evaluate_binary(run, scope, expr);
    case EXPR_TERNARY:
        return evaluate_choice(run, scope, expr);
    case EXPR_CALL:
        return call_function(run, scope, expr);
    case EXPR_LIST:
        return (Value){.type = VALUE_LIST, .list = expr, .scope = scope};
    case EXPR_RECORD:
        return evaluator_nest(run, scope, expr->record);
    }
    return ERROR_VALUE;
}

static void step_out(Evaluator **run)
{
    (*run)->depth--;
}

Value evaluate(Evaluator *run, const Scope *scope, const Expr *expr)
{
    if (!evaluator_spend_steps(run, 1))
        return ERROR_VALUE;
    if (run->depth >= EVAL_MAX_DEPTH)
        return evaluator_give_up(run, EVAL_TOO_DEEP);
    if (expr->kind == EXPR_LITERAL)
        return evaluate_literal(run, expr);
    /* Stepping back at scope exit lets the result go straight to the caller, with no copy. */
    __attribute__((cleanup(step_out))) Evaluator *inside = run;
    inside->depth++;
    return evaluate_node(run, scope, expr);
}

static Evaluator begin(Eval *eval)
{
    eval->trouble = EVAL_FINISHED;
    return (Evaluator){.eval = eval};
}

/* Trouble spoils the whole result, even one that came through isError(). */
static Value conclude(const Eval *eval, Value value)
{
    return eval->trouble ? ERROR_VALUE : value;
}

Value expr_eval(Eval *eval, const Expr *expr)
{
    Evaluator run = begin(eval);
    return conclude(eval, evaluate(&run, &my_scope, expr));
}

Value eval_attr(Eval *eval, const Name *name)
{
    Evaluator run = begin(eval);
    return conclude(eval, evaluate_name(&run, &my_scope, name));
}

Value eval_item(Eval *eval, Value list, size_t index)
{
    Evaluator run = begin(eval);
    return conclude(eval, evaluate_item(&run, list, index));
}

Value eval_member(Eval *eval, Value ad, const Name *name)
{
    Evaluator run = begin(eval);
    return conclude(eval, evaluate_select(&run, ad, name));
}

const char *eval_trouble_text(EvalTrouble trouble)
{
    static const char *const texts[] = {
        [EVAL_FINISHED] = "the evaluation finished",
        [EVAL_CYCLE] = "an attribute refers to itself",
        [EVAL_TOO_DEEP] = "its references are nested too deeply",
        [EVAL_TOO_LONG] = "it takes too long to evaluate",
        [EVAL_TOO_LARGE] = "it needs too much memory to evaluate",
    };
    return texts[trouble];
}
