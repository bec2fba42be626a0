#include "listing/selection.h"

#include "classad/print.h"

const Expr *parse_argument(Arena *arena, Str text, Error *err)
{
    enum { QUOTED_BYTES = 200 };
    const Expr *expr = expr_parse(arena, text, err);
    if (!expr)
        error_add_context(err, NO_ORIGIN, "cannot parse '" STR_FMT "' at column %d",
                          STR_ARG(str_slice(text, 0, QUOTED_BYTES)), err->column);
    return expr;
}

void selection_add_id(Selection *selection, JobId id)
{
    JobId *kept = arena_copy(selection->arena, &id, sizeof id);
    selection->id_set.arena = selection->arena;
    map_put(&selection->id_set, MAP_KEY(*kept), kept);
    VEC_PUSH_IN(selection->arena, &selection->ids, id);
}

void selection_add_word(Selection *selection, const char *word)
{
    JobId id;
    Str text = str_from(word);
    if (job_id_parse(text, &id))
        selection_add_id(selection, id);
    else
        VEC_PUSH_IN(selection->arena, &selection->owners, text);
}

void selection_narrow(Selection *selection, const Expr *constraint)
{
    const Expr *before = selection->constraint;
    selection->constraint =
        before ? expr_binary(selection->arena, OP_AND, before, constraint) : constraint;
}

bool selection_constrain(Selection *selection, Str constraint, Error *err)
{
    const Expr *expr = parse_argument(selection->arena, constraint, err);
    if (!expr)
        return false;
    if (selection->constraint && selection->constraint->height >= EXPR_MAX_HEIGHT)
        return fail(err, "the constraints together chain more than %d operators", EXPR_MAX_HEIGHT);
    selection_narrow(selection, expr);
    return true;
}

void selection_require(Selection *selection, const char *constraint)
{
    Error err;
    const Expr *expr = expr_parse(selection->arena, str_from(constraint), &err);
    if (!expr)
        abort();
    selection_narrow(selection, expr);
}

int64_t int_of(const Ad *ad, const Name *name, int64_t fallback)
{
    value_to_int(eval_attr(&(Eval){.arena = ad->arena, .my = ad}, name), &fallback);
    return fallback;
}

Str text_of(const Ad *ad, const Name *name)
{
    Value value = eval_attr(&(Eval){.arena = ad->arena, .my = ad}, name);
    return value.type == VALUE_STRING ? value.string : STR("");
}

JobId job_id_of(const Ad *job)
{
    return (JobId){(int32_t)int_of(job, NAME("ClusterId"), -1),
                   (int32_t)int_of(job, NAME("ProcId"), -1)};
}

static bool names_job(const Selection *selection, JobId job)
{
    JobId cluster = {job.cluster, ANY_PROC};
    return map_get(&selection->id_set, MAP_KEY(job)) ||
           map_get(&selection->id_set, MAP_KEY(cluster));
}

static bool has_id(const Selection *selection, const Ad *ad)
{
    if (!selection->ids.count)
        return false;
    return names_job(selection, job_id_of(ad)) ||
           (selection->with_dag_nodes &&
            names_job(selection, (JobId){(int32_t)int_of(ad, NAME("DAGManJobId"), -1), 0}));
}

static const Name *owner_attribute(Str owner)
{
    return str_find_char(owner, '@') >= 0 ? NAME("User") : NAME("Owner");
}

static bool has_owner(const Selection *selection, const Ad *ad)
{
    VEC_EACH(owner, &selection->owners) {
        if (str_equal_nocase(*owner, text_of(ad, owner_attribute(*owner))))
            return true;
    }
    return false;
}

bool selection_matches(const Selection *selection, const Ad *ad)
{
    bool named = selection->ids.count || selection->owners.count;
    if (named && !has_id(selection, ad) && !has_owner(selection, ad))
        return false;
    Eval eval = {.arena = ad->arena, .my = ad};
    return !selection->constraint || value_is_true(expr_eval(&eval, selection->constraint));
}

const char *selection_names_text(const Selection *selection)
{
    AUTO_BUF Buf text = {0};
    VEC_EACH(id, &selection->ids) {
        buf_printf(&text, "%sClusterId == %d", text.len ? " || " : "", id->cluster);
        if (id->proc != ANY_PROC)
            buf_printf(&text, " && ProcId == %d", id->proc);
    }
    VEC_EACH(owner, &selection->owners) {
        buf_printf(&text, "%s%s == ", text.len ? " || " : "", owner_attribute(*owner)->text.ptr);
        value_print(&text, value_string(*owner), SYNTAX_OLD);
    }
    return text.len ? arena_cstr(selection->arena, buf_str(&text)) : NULL;
}

Str selection_text(const Selection *selection)
{
    const char *names = selection_names_text(selection);
    if (!selection->constraint)
        return str_from(names);
    const char *constraint = expr_text(selection->arena, selection->constraint);
    return str_from(names ? arena_printf(selection->arena, "(%s) && (%s)", names, constraint)
                          : constraint);
}

/* A function might look further, as eval does, or differ from call to call. */
static bool reads_only_ids(const Expr *expr)
{
    if (expr->kind == EXPR_ATTR)
        return (expr->scope == SCOPE_ANY || expr->scope == SCOPE_MY) &&
               (name_equal(expr->name, NAME("ClusterId")) ||
                name_equal(expr->name, NAME("ProcId")));
    bool only = expr->kind == EXPR_LITERAL || expr->kind == EXPR_PARENS ||
                expr->kind == EXPR_UNARY || expr->kind == EXPR_BINARY || expr->kind == EXPR_TERNARY;
    for (uint32_t i = 0; only && i < expr->count; i++)
        only = reads_only_ids(expr->children[i]);
    return only;
}

/* Both sides of && must be true for it to be. */
static const Expr *id_test_within(Arena *arena, const Expr *expr)
{
    if (expr->kind == EXPR_PARENS)
        return id_test_within(arena, expr->children[0]);
    if (expr->kind != EXPR_BINARY || expr->op != OP_AND)
        return reads_only_ids(expr) ? expr : NULL;
    const Expr *left = id_test_within(arena, expr->children[0]);
    const Expr *right = id_test_within(arena, expr->children[1]);
    return left && right ? expr_binary(arena, OP_AND, left, right) : left ? left : right;
}

const Expr *selection_id_test(const Selection *selection)
{
    return selection->constraint ? id_test_within(selection->arena, selection->constraint) : NULL;
}

JobId selection_scope(const Selection *selection)
{
    const JobId all = {0, ANY_PROC};
    if (!selection->ids.count || selection->owners.count || selection->with_dag_nodes)
        return all;
    JobId scope = selection->ids.items[0];
    VEC_EACH(id, &selection->ids) {
        if (id->cluster != scope.cluster)
            return all;
        if (id->proc != scope.proc)
            scope.proc = ANY_PROC;
    }
    return scope;
}
