/* Running transforms on one job. The macro reader goes through a body, and hands over its steps. */
#include "base/job_id.h"
#include "classad/eval.h"
#include "classad/ownership.h"
#include "classad/print.h"
#include "macro/expand.h"
#include "macro/read.h"
#include "transform/step.h"
#include "transform/transform.h"

typedef struct {
    const Transforms *transforms;
    const Transform *current;
    Arena *arena;
    int64_t now;
    MacroSet macros; /* the transforms' own, which last from one to the next */
    Ad *job;         /* as it stands */
    Map deleted;
    Transformed *result;
} Run;

static const Expr *look_up(const Run *run, Str name)
{
    return map_get(&run->deleted, name) ? NULL
                                        : ad_get_expr(run->job, arena_cstr(run->arena, name));
}

/* $(MY.Owner) is the job's attribute, without its quotes. Any other name is the config's. */
static bool find_default(void *context, Str name, Str *value)
{
    const Run *run = context;
    if (str_starts_with_nocase(name, STR("MY."))) {
        const Expr *expr = look_up(run, str_skip(name, strlen("MY.")));
        bool is_string = expr && expr->kind == EXPR_LITERAL && expr->value.type == VALUE_STRING;
        *value = is_string ? expr->value.string : str_from(expr ? expr_text(run->arena, expr) : "");
        return expr != NULL;
    }
    if (str_is(name, "IsClusterAd") || str_is(name, "IsFactory") || str_is(name, "IsLinux")) {
        *value = str_is(name, "IsLinux") ? STR("true") : STR("0");
        return true;
    }
    MacroSet *config = run->transforms->config;
    MacroScope scope = {.set = config};
    MacroAssignment *assignment = macro_find(&scope, name);
    if (!assignment)
        return config->find_default && config->find_default(config->default_context, name, value);
    AUTO_BUF Buf text = {0};
    Error ignored;
    bool found = macro_append_raw(&scope, assignment, &text, &ignored);
    *value = arena_str(run->arena, buf_str(&text));
    return found;
}

static void skip(Run *run, Str subject, const char *why)
{
    VEC_PUSH_IN(run->arena, &run->result->skipped,
                str_from(arena_printf(run->arena, "JOB_TRANSFORM_%s does not set " STR_FMT ": %s",
                                      run->current->name, STR_ARG(subject), why)));
}

/* `expr` is NULL to delete. */
static void put(Run *run, Str name, const Expr *expr)
{
    bool holds = expr && str_is(name, "JobStatus") && expr->kind == EXPR_LITERAL &&
                 expr->value.type == VALUE_INT && expr->value.integer == JOB_HELD;
    if (!name_is_plain(name)) {
        skip(run, name, "that is not a name");
    } else if (attr_setter(name) > SET_AT_SUBMIT && !holds) {
        skip(run, name, "only the pool may");
    } else {
        ad_put_expr(run->job, name_intern(name),
                    expr ?: expr_from_value(run->arena, UNDEFINED_VALUE));
        if (expr)
            map_remove(&run->deleted, name);
        else
            map_put(&run->deleted, name, run);
    }
}

static Value evaluate(const Run *run, const Expr *expr, const Ad *target)
{
    return expr_eval(
        &(Eval){.arena = run->arena, .my = run->job, .target = target, .now = run->now}, expr);
}

static void assign(Run *run, const TransformStep *step, const Expr *expr)
{
    if (step->verb == VERB_DEFAULT && look_up(run, step->subject))
        return;
    if (step->verb == VERB_SET || step->verb == VERB_DEFAULT) {
        put(run, step->subject, expr);
        return;
    }
    Value value = evaluate(run, expr, run->current->ad);
    if (step->verb == VERB_EVALSET)
        put(run, step->subject, expr_from_value(run->arena, value));
    else
        macro_assign(&run->macros, step->subject,
                     value.type == VALUE_STRING ? value.string
                                                : str_from(value_text(run->arena, value)),
                     "EVALMACRO");
}

static void move(Run *run, Verb verb, Str from, Str to)
{
    const Expr *expr = look_up(run, from);
    if (expr && verb != VERB_DELETE)
        put(run, to, expr);
    if (expr && (verb == VERB_DELETE || (verb == VERB_RENAME && !str_equal_nocase(from, to))))
        put(run, from, NULL);
}

static void move_matching(Run *run, const TransformStep *step, Str replacement)
{
    Ad *match = ad_new(run->arena, NULL);
    ad_set_str(match, "Pattern", step->subject);
    ad_set_str(match, "Replacement", replacement);
    ad_set_text(match, "NewName",
                "regexp(Pattern, Name, \"i\") ? regexps(Pattern, Name, Replacement, \"i\") : 0");
    StrVec names = {0};
    AD_EACH(each, run->job)
    VEC_PUSH_IN(run->arena, &names, each.attr->name->text);
    VEC_EACH(name, &names) {
        ad_set_str(match, "Name", *name);
        Value renamed = eval_attr(&(Eval){.arena = run->arena, .my = match}, NAME("NewName"));
        if (renamed.type == VALUE_STRING)
            move(run, step->verb, *name, arena_str(run->arena, renamed.string));
    }
}

static bool run_step(void *context, const MacroText *line, MacroLines *rest, Error *err)
{
    (void)rest;
    Run *run = context;
    TransformStep step;
    AUTO_BUF Buf expanded = {0};
    if (!transform_step_parse(line->text, &step, err))
        return false;
    if (step.verb < VERB_SET)
        return true;
    if (!macro_append_text(&(MacroScope){.set = &run->macros}, step.operand, &expanded, err))
        return false;
    Str operand = arena_str(run->arena, str_trim(buf_str(&expanded)));
    Error fault;
    const Expr *expr;
    if (step.is_pattern)
        move_matching(run, &step, operand);
    else if (step.verb >= VERB_COPY)
        move(run, step.verb, step.subject, operand);
    else if ((expr = expr_parse(run->arena, operand, &fault)))
        assign(run, &step, expr);
    else
        skip(run, step.subject, arena_printf(run->arena, "'%s' does not parse", operand.ptr));
    return true;
}

static int compare_attrs(const void *a, const void *b)
{
    return str_compare_nocase((*(const Attr *const *)a)->name->text,
                              (*(const Attr *const *)b)->name->text);
}

/* The steps of an ad have no order of their own, so they go by verb and then by name. */
static void run_ad(Run *run, const Ad *ad)
{
    static const Verb order[] = {VERB_COPY, VERB_DELETE, VERB_SET, VERB_EVALSET};
    VEC(const Attr *) attrs = {0};
    VEC_EACH(attr, &ad->attrs)
        VEC_PUSH_IN(run->arena, &attrs, attr);
    if (attrs.count > 1)
        qsort((void *)attrs.items, attrs.count, sizeof(void *), compare_attrs);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        VEC_EACH(attr, &attrs) {
            TransformStep step;
            Str name = (*attr)->name->text;
            if (!transform_step_of_attribute(name, &step) || step.verb != order[i])
                continue;
            if (step.verb >= VERB_COPY)
                move(run, step.verb, step.subject, str_from(ad_get_string(ad, name.ptr, "")));
            else
                assign(run, &step, attr_expr(ad, *attr));
        }
    }
}

static bool run_body(Run *run, Error *err)
{
    const MacroSyntax syntax = {
        .submit_syntax = true, .statement = run_step, .takes_any_verb = true, .context = run};
    const Transform *transform = run->current;
    if (macro_read_text(&run->macros, &syntax, transform->name, transform->body, err))
        return true;
    const char *why = arena_cstr(run->arena, str_from(err->message));
    return fail_at(err, transform->origin, "JOB_TRANSFORM_%s cannot be applied: %s",
                   transform->name, why);
}

/* Steps that leave an attribute as it was are no change. */
static Ad *changes_of(const Run *run, const Ad *job)
{
    Ad *changes = ad_new(run->arena, job);
    VEC_EACH(attr, &run->job->attrs) {
        const Expr *before = ad_lookup(job, attr->name), *after = attr_expr(run->job, attr);
        if (before ? strcmp(expr_text(run->arena, before), expr_text(run->arena, after)) != 0
                   : !map_get(&run->deleted, attr->name->text))
            ad_put_expr(changes, attr->name, after);
    }
    return changes;
}

bool transforms_apply(const Transforms *transforms, const Ad *job, int64_t now, Arena *arena,
                      Transformed *result, Error *err)
{
    Run run = {.transforms = transforms,
               .arena = arena,
               .now = now,
               .job = ad_new(arena, job),
               .deleted = {.ignore_case = true, .arena = arena},
               .result = result};
    run.macros = (MacroSet){.arena = arena,
                            .find_default = find_default,
                            .default_context = &run,
                            .version = transforms->config->version,
                            .job = run.job};
    *result = (Transformed){0};
    VEC_EACH(transform, &transforms->list) {
        run.current = transform;
        if (transform->requirements &&
            !value_is_true(evaluate(&run, transform->requirements, transform->ad ? run.job : NULL)))
            continue;
        VEC_PUSH_IN(arena, &result->applied, str_from(transform->name));
        if (transform->ad)
            run_ad(&run, transform->ad);
        else if (!run_body(&run, err))
            return false;
    }
    result->job = changes_of(&run, job);
    return true;
}
