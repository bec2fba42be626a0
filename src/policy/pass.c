#include "policy/pass.h"

#include "policy/cause.h"
#include "policy/usage.h"

const char *action_name(Action action)
{
    static const char *const names[] = {
        [ACTION_NONE] = "none",         [ACTION_HOLD] = "hold",   [ACTION_RELEASE] = "release",
        [ACTION_REMOVE] = "remove",     [ACTION_EVICT] = "evict", [ACTION_SUSPEND] = "suspend",
        [ACTION_CONTINUE] = "continue", [ACTION_KILL] = "kill",   [ACTION_COMPLETE] = "complete",
        [ACTION_REFUSE] = "refuse",
    };
    return names[action];
}

Eval view_eval(const Subject *subject, View view, Arena *arena)
{
    Eval eval = {.arena = arena, .my = subject->job, .now = subject->now};
    if (view == VIEW_JOB_ON_SLOT) {
        eval.target = subject->slot;
    } else if (view == VIEW_SLOT) {
        eval.my = subject->slot;
        eval.target = subject->job;
    }
    return eval;
}

Outcome view_outcome(View view, Value value)
{
    int64_t whole;
    bool truth;
    if (view == VIEW_JOB && value.type == VALUE_REAL && value_to_int(value, &whole))
        value = value_int(whole);
    if (!value_to_bool(value, &truth))
        return OUTCOME_UNEVALUABLE;
    return truth ? OUTCOME_TRUE : OUTCOME_FALSE;
}

static void observe_lookup(void *context, const Lookup *lookup)
{
    Pass *pass = context;
    pass->read_memory |= usage_is_memory_figure(lookup->reference->name);
}

Value pass_value(Pass *pass, View view, const Expr *expr)
{
    if (expr->kind == EXPR_LITERAL)
        return expr->value;

    Eval eval = view_eval(&pass->subject, view, pass->arena);
    if (pass->is_trial && !pass->read_memory) {
        eval.observe = observe_lookup;
        eval.context = pass;
    }
    Value value = expr_eval(&eval, expr);
    pass->verdict.read_clock |= eval.read_clock;
    return value;
}

/* A knob may be consulted twice in one step. */
static bool wants_notice(const Pass *pass, const Rule *rule)
{
    VEC_EACH(notice, &pass->verdict.notices)
        if (notice->rule == rule->name)
            return false;
    return !pass->is_trial;
}

static void notice_unevaluable(Pass *pass, View view, const Rule *rule)
{
    if (!wants_notice(pass, rule))
        return;
    Eval eval = view_eval(&pass->subject, view, pass->arena);
    Cause cause = cause_find(&eval, pass->subject.job, rule->when);
    if (!cause.text)
        return;
    Notice notice = {
        .kind = NOTICE_UNEVALUABLE,
        .rule = rule->name,
        .origin = rule->origin,
        .cause = cause.text,
        .missing = cause.missing,
        .text = arena_printf(pass->arena, "%s could not be evaluated: %s", rule->name, cause.text),
    };
    VEC_PUSH_IN(pass->arena, &pass->verdict.notices, notice);
}

Outcome pass_test(Pass *pass, View view, const Rule *rule)
{
    Outcome outcome = view_outcome(view, pass_value(pass, view, rule->when));
    if (outcome == OUTCOME_UNEVALUABLE)
        notice_unevaluable(pass, view, rule);
    return outcome;
}

bool pass_number(Pass *pass, View view, const Rule *rule, int64_t *number)
{
    if (!rule->when)
        return false;
    if (value_to_int(pass_value(pass, view, rule->when), number))
        return true;
    notice_unevaluable(pass, view, rule);
    return false;
}

void pass_warn(Pass *pass, const Rule *rule, Action action, Clause clause)
{
    if (!wants_notice(pass, rule))
        return;
    const char *sentence = arena_printf(pass->arena, "%s would %s this job, but only warns",
                                        rule->name, action_name(action));
    Notice notice = {
        .kind = NOTICE_WARN_ONLY,
        .rule = rule->name,
        .origin = rule->origin,
        .action = action,
        .text = clause_sentence(pass->arena, sentence, clause),
        .cause = clause.text,
        .values = clause.values,
    };
    VEC_PUSH_IN(pass->arena, &pass->verdict.notices, notice);
}

void pass_warn_of_clause(Pass *pass, View view, const Rule *rule, Action action,
                         const Expr *condition)
{
    Eval eval = view_eval(&pass->subject, view, pass->arena);
    if (wants_notice(pass, rule))
        pass_warn(pass, rule, action, clause_deciding(&eval, condition));
}

const char *pass_written_reason(Pass *pass, View view, const Rule *rule)
{
    Value reason = rule->reason ? pass_value(pass, view, rule->reason) : UNDEFINED_VALUE;
    if (reason.type != VALUE_STRING || !reason.string.len)
        return NULL;
    return arena_cstr(pass->arena, reason.string);
}

void pass_conclude(Pass *pass, View view, const Finding *finding, const Expr *condition,
                   const char *sentence)
{
    Verdict *verdict = &pass->verdict;
    const Rule *rule = &finding->rule;
    Eval eval = view_eval(&pass->subject, view, pass->arena);
    verdict->action = finding->action;
    verdict->code = finding->code;
    verdict->rule = rule->name;
    verdict->origin = rule->origin;
    Clause clause = condition ? clause_deciding(&eval, condition) : (Clause){0};
    verdict->clause = clause.text;
    verdict->values = clause.values;

    int64_t subcode;
    if (rule->subcode && value_to_int(pass_value(pass, view, rule->subcode), &subcode))
        verdict->subcode = (int)MAX(MIN(subcode, INT32_MAX), INT32_MIN);

    const char *written = pass_written_reason(pass, view, rule);
    verdict->reason_was_written = written;
    verdict->reason = written ? written : clause_sentence(pass->arena, sentence, clause);
}

Rule pass_job_rule(const Pass *pass, const Name *name)
{
    const Subject *subject = &pass->subject;
    return (Rule){.name = name->text.ptr,
                  .when = subject->site_rules_only ? NULL : ad_lookup(subject->job, name)};
}
