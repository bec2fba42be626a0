#include "policy/cause.h"

#include "classad/catalogue.h"
#include "classad/print.h"
#include "policy/clause.h"

/* Attributes may share definitions, so the nodes to visit are not bounded by the tree's size. */
enum { MOST_CAUSES = 3, MOST_VISITS = 2000 };

typedef struct {
    const Ad *job;
    const char *causes[MOST_CAUSES];
    size_t count;
    int visits;
    const Name *missing;
} Inquiry;

static void add_cause(Inquiry *inquiry, const char *cause)
{
    for (size_t i = 0; i < inquiry->count; i++)
        if (str_is(str_from(cause), inquiry->causes[i]))
            return;
    if (inquiry->count < MOST_CAUSES)
        inquiry->causes[inquiry->count++] = cause;
}

static bool is_unusable(Value value)
{
    return value.type == VALUE_UNDEFINED || value.type == VALUE_ERROR;
}

static bool is_only_awaited(const Inquiry *inquiry, const AttrInfo *info)
{
    if (!(info->ads & IN_JOB))
        return false;
    return info->defined == DEFINED_ONCE_MEASURED ||
           (info->defined == DEFINED_ONCE_STARTED && !ad_get_int(inquiry->job, "NumJobStarts", 0));
}

static void blame_attribute(Inquiry *inquiry, const Eval *eval, const Expr *reference)
{
    const AttrInfo *info = catalogue_find(reference->name->text);
    const Ad *named = reference->scope == SCOPE_TARGET ? eval->target : eval->my;
    bool sees_job = reference->scope == SCOPE_ANY || named == inquiry->job;
    if (info && named && is_only_awaited(inquiry, info) && (sees_job || info->ads == IN_BOTH))
        return;

    const char *detail = "";
    if (!eval->target && (!named || (info && info->ads == IN_MACHINE)))
        detail = ": this rule sees the job's ad only, not the machine's";
    else if (info && info->ads == IN_JOB && !sees_job)
        detail = ": it is in the job's ad, not the machine's";
    else if (info && info->ads == IN_MACHINE && reference->scope != SCOPE_ANY && sees_job)
        detail = ": it is in the machine's ad, not the job's";
    else if (info && info->ads & IN_JOB && info->defined != DEFINED_ONCE_STARTED &&
             attr_undefined_when(info->defined))
        detail = arena_printf(eval->arena, " %s", attr_undefined_when(info->defined));
    if (!info && !inquiry->missing)
        inquiry->missing = reference->name;
    add_cause(inquiry, arena_printf(eval->arena, "%s is undefined%s",
                                    expr_text(eval->arena, reference), detail));
}

/* Blames the call itself, if no arguments could make it work. */
static bool blame_call(Inquiry *inquiry, Arena *arena, const Expr *call)
{
    const Function *function = call->function;
    const char *name = call->name->text.ptr;
    if (!function)
        add_cause(inquiry, arena_printf(arena, "%s is not a ClassAd function", name));
    else if ((int)call->count < function->least_args || (int)call->count > function->most_args)
        add_cause(inquiry, arena_printf(arena, "%s cannot take %u argument%s", name, call->count,
                                        call->count == 1 ? "" : "s"));
    else
        return false;
    return true;
}

/* `X == undefined` is always UNDEFINED, and is never meant to be. */
static bool compares_with_undefined(const Expr *expr)
{
    if (expr->kind != EXPR_BINARY || (expr->op != OP_EQUAL && expr->op != OP_NOT_EQUAL))
        return false;
    for (size_t i = 0; i < expr->count; i++)
        if (expr->children[i]->kind == EXPR_LITERAL &&
            expr->children[i]->value.type == VALUE_UNDEFINED)
            return true;
    return false;
}

/* For a node whose operands are all there, but of no use to it. */
static void blame_operation(Inquiry *inquiry, Eval *eval, const Expr *expr, Value value)
{
    AUTO_BUF Buf text = {0};
    expr_print(&text, expr, SYNTAX_OLD);
    buf_add_cstr(&text, value.type == VALUE_ERROR ? " is an error" : " is undefined");
    if (expr->kind == EXPR_BINARY) {
        Value left = expr_eval(eval, expr->children[0]), right = expr_eval(eval, expr->children[1]);
        double divisor;
        if ((expr->op == OP_DIVIDE || expr->op == OP_MODULO) && value_to_real(right, &divisor) &&
            divisor == 0)
            buf_add_cstr(&text, ": it divides by zero");
        else
            buf_printf(&text, ": it applies %s to types %s and %s", operator_text(expr->op),
                       value_type_name(left.type), value_type_name(right.type));
    }
    add_cause(inquiry, arena_cstr(eval->arena, buf_str(&text)));
}

static void blame(Inquiry *inquiry, Eval *eval, const Expr *expr, Value value);

/* Blames the operands whose value is of `type`. Evaluation ends at an error, and so does this. */
static bool blame_operands(Inquiry *inquiry, Eval *eval, const Expr *expr, ValueType type)
{
    ExprVec chain = clause_is_chain(expr) ? clause_operands(eval->arena, expr) : (ExprVec){0};
    const Expr *const *operands = chain.count ? chain.items : expr->children;
    size_t count = chain.count ? chain.count : expr->count;

    bool found = false;
    for (size_t i = 0; i < count && !(found && type == VALUE_ERROR); i++) {
        Value operand = expr_eval(eval, operands[i]);
        if (operand.type == type) {
            blame(inquiry, eval, operands[i], operand);
            found = true;
        }
    }
    /* Some functions make an error of an undefined argument. */
    return found || (expr->kind == EXPR_CALL && type == VALUE_ERROR &&
                     blame_operands(inquiry, eval, expr, VALUE_UNDEFINED));
}

/* The child whose value a conditional takes on, or NULL if it is of its own making. */
static const Expr *chosen_child(Eval *eval, const Expr *conditional)
{
    Value condition = expr_eval(eval, conditional->children[0]);
    bool truth;
    if (value_to_bool(condition, &truth))
        return conditional->children[truth ? 1 : 2];
    return is_unusable(condition) ? conditional->children[0] : NULL;
}

static void blame(Inquiry *inquiry, Eval *eval, const Expr *expr, Value value)
{
    expr = expr_skip_parens(expr);
    if (++inquiry->visits > MOST_VISITS)
        return;

    const Expr *next = NULL;
    Eval within = *eval;
    if (expr->kind == EXPR_LITERAL) {
        if (value.type == VALUE_ERROR)
            add_cause(inquiry, "it comes to the literal error");
    } else if (expr->kind == EXPR_ATTR) {
        next = clause_definition(eval, expr, &within);
        if (next && next->kind == EXPR_LITERAL && value.type == VALUE_ERROR)
            add_cause(inquiry, arena_printf(eval->arena, "%s is an error", expr->name->text.ptr));
        else if (!next || next->kind == EXPR_LITERAL)
            blame_attribute(inquiry, eval, expr);
        else
            blame(inquiry, &within, next, value);
    } else if (clause_is_conditional(expr) && (next = chosen_child(eval, expr))) {
        blame(inquiry, eval, next, expr_eval(eval, next));
    } else if (compares_with_undefined(expr)) {
        add_cause(inquiry, arena_printf(eval->arena, "%s is always undefined: use =?= or =!=",
                                        expr_text(eval->arena, expr)));
    } else if (expr->kind == EXPR_CALL && blame_call(inquiry, eval->arena, expr)) {
        return;
    } else if (!blame_operands(inquiry, eval, expr, value.type)) {
        blame_operation(inquiry, eval, expr, value);
    }
}

Cause cause_find(const Eval *eval, const Ad *job, const Expr *expr)
{
    Eval own = *eval;
    Value value = expr_eval(&own, expr);
    if (own.trouble)
        return (Cause){.text = eval_trouble_text(own.trouble)};
    if (!is_unusable(value))
        return (Cause){.text = arena_printf(own.arena, "its value is of type %s",
                                            value_type_name(value.type))};

    Inquiry inquiry = {.job = job};
    blame(&inquiry, &own, expr, value);

    const char *text = inquiry.causes[0];
    for (size_t i = 1; i < inquiry.count; i++)
        text = arena_printf(own.arena, "%s; %s", text, inquiry.causes[i]);
    return (Cause){text, inquiry.missing};
}
