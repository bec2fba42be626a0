#include "explain/answer.h"
#include "explain/tree.h"
#include "policy/limit.h"
#include "policy/periodic.h"
#include "policy/usage.h"

#include <inttypes.h>

typedef struct {
    Answer *answer;
    const Scene *scene;
    Subject subject; /* with the claim, if it runs */
    Verdict verdict;
    int shown;
} Review;

static Value value_of(const Answer *answer, const Subject *subject, View view, const Expr *expr)
{
    Eval eval = view_eval(subject, view, answer->arena);
    return expr_eval(&eval, expr);
}

/* `consequence` is said if the rule is true, and may be NULL. */
Outcome answer_show_rule(Answer *answer, const Subject *subject, View view, const Rule *rule,
                         const char *consequence)
{
    Page *page = answer->page;
    Pass pass = {.subject = *subject, .arena = answer->arena};
    Outcome outcome = pass_test(&pass, view, rule);
    page_end_line(page);
    page_put(page, TONE_STRONG, "  %s ", rule->name);
    if (pass.verdict.notices.count) {
        page_put(page, TONE_ALERT, "could not be evaluated");
        VEC_PUSH_IN(
            answer->arena, &answer->broken,
            (BrokenRule){rule->name, rule->origin.file, pass.verdict.notices.items[0].missing});
    } else if (outcome == OUTCOME_UNEVALUABLE) {
        page_put(page, TONE_PLAIN, "has no value yet");
    } else {
        page_put(page, TONE_PLAIN, "is %s", outcome == OUTCOME_TRUE ? "true" : "false");
    }
    if (outcome == OUTCOME_TRUE && consequence)
        page_put(page, TONE_WARNING, ", %s", consequence);
    page_end_with_origin(page, rule->origin);
    tree_print(page, &answer->question->policy, subject, view, rule->when);
    return outcome;
}

static bool is_set_to_matter(const Rule *rule, bool harmless)
{
    const Expr *when = rule->when ? expr_skip_parens(rule->when) : NULL;
    return when && !(when->kind == EXPR_LITERAL && when->value.type == VALUE_BOOL &&
                     when->value.boolean == harmless);
}

/* At the earlier moment, that is. Once is enough. */
static bool was_shown_broken(const Answer *answer, const Rule *rule)
{
    VEC_EACH(broken, &answer->broken)
        if (strcmp(broken->name, rule->name) == 0 && broken->fault_is_lasting)
            return true;
    return false;
}

static Outcome show_with(Review *review, View view, const Rule *rule, const char *consequence)
{
    if (!is_set_to_matter(rule, false))
        return OUTCOME_FALSE;
    if (was_shown_broken(review->answer, rule))
        return OUTCOME_UNEVALUABLE;
    review->shown++;
    return answer_show_rule(review->answer, &review->subject, view, rule, consequence);
}

/* A job that went back to the queue was not held, whatever the verdict: a retry came first. */
static const char *consequence_of(const Review *review)
{
    const Answer *answer = review->answer;
    Action action = review->verdict.action;
    if (review->scene->is_past && action == ACTION_HOLD && answer->status == JOB_IDLE)
        return "so it stopped the run";
    if (review->scene->is_past && answer->status == JOB_COMPLETED)
        return arena_printf(answer->arena, "so it would %s the job", action_name(action));
    return arena_printf(answer->arena, "so it %ss the job", action_name(action));
}

static Outcome show(Review *review, View view, const Rule *rule)
{
    const Verdict *verdict = &review->verdict;
    const char *consequence = NULL;
    if (rule->warn_only)
        consequence = "but it only warns";
    else if (verdict->rule && strcmp(verdict->rule, rule->name) == 0)
        consequence = consequence_of(review);
    return show_with(review, view, rule, consequence);
}

static Rule job_rule(const Review *review, const char *name)
{
    return (Rule){.name = name, .when = ad_get_expr(review->subject.job, name)};
}

static void show_periodic(Review *review, PeriodicKind kind, const char *own)
{
    Rule rule = job_rule(review, own);
    show(review, VIEW_JOB, &rule);
    VEC_EACH(system, &review->subject.rules->system[kind])
        show(review, VIEW_JOB, system);
}

static void begin_line(Review *review, const char *name)
{
    review->shown++;
    page_end_line(review->answer->page);
    page_put(review->answer->page, TONE_STRONG, "  %s ", name);
}

static void show_duration(Review *review, const char *name, const char *since_name)
{
    const Ad *job = review->subject.job;
    double allowed = ad_get_real(job, name, -1), since = ad_get_real(job, since_name, 0);
    if (allowed < 0 || since <= 0)
        return;
    begin_line(review, name);
    page_line(review->answer->page, TONE_PLAIN, "is %s, and the run has taken %s",
              duration_text(allowed).text,
              duration_text(MAX(0, (double)review->subject.now - since)).text);
}

static const Rule *startd_rule(const Review *review, StartdKnob knob)
{
    const Rule *rule = &review->subject.rules->startd[knob];
    bool variant_wins =
        rule->vanilla &&
        value_of(review->answer, &review->subject, VIEW_SLOT, rule->vanilla->when).type >
            VALUE_ERROR;
    return variant_wins ? rule->vanilla : rule;
}

static void show_startd(Review *review)
{
    const Rule *preempt = startd_rule(review, STARTD_PREEMPT);
    const Rule *want_suspend = startd_rule(review, STARTD_WANT_SUSPEND);
    bool hidden = want_suspend->when && value_is_true(value_of(review->answer, &review->subject,
                                                               VIEW_SLOT, want_suspend->when));
    if (hidden) {
        show_with(review, VIEW_SLOT, want_suspend, "so the startd asks SUSPEND and not PREEMPT");
        show(review, VIEW_SLOT, startd_rule(review, STARTD_SUSPEND));
        Outcome hidden_outcome = show_with(review, VIEW_SLOT, preempt, "but WANT_SUSPEND hides it");
        review->answer->preempt_is_hidden |=
            hidden_outcome == OUTCOME_TRUE && !review->verdict.action;
        return;
    }
    Outcome outcome = review->verdict.code == REASON_STARTD_HELD
                          ? show_with(review, VIEW_SLOT, preempt, "so the job must go")
                          : show(review, VIEW_SLOT, preempt);
    const Rule *hold = startd_rule(review, STARTD_WANT_HOLD);
    if (outcome == OUTCOME_TRUE)
        show(review, VIEW_SLOT, hold);
    else if (!is_set_to_matter(preempt, false))
        show_with(review, VIEW_SLOT, hold, "but without PREEMPT it does nothing");
}

static void show_limit(Review *review)
{
    Pass pass = {.subject = review->subject, .arena = review->answer->arena};
    int64_t limit_mib = limit_in_force_mib(&pass, &review->scene->claim);
    int64_t used_mib = divide_up(usage_resident_kib(review->subject.job), KIB);
    Page *page = review->answer->page;
    if (!limit_mib)
        return;
    begin_line(review, "The memory limit");
    page_put(page, TONE_PLAIN, "is %" PRId64 " MB", limit_mib);
    if (used_mib)
        page_put(page, TONE_PLAIN, ", and the job has used %" PRId64 " MB", used_mib);
    if (review->verdict.code == REASON_OUT_OF_RESOURCES)
        page_put(page, TONE_WARNING, ", %s", consequence_of(review));
    page_end_with_origin(page, review->subject.rules->limit.origin);
}

static void show_exit_rules(Review *review)
{
    Rule hold = job_rule(review, "OnExitHold"), leave = job_rule(review, "OnExitRemove");
    show(review, VIEW_JOB, &hold);
    if (is_set_to_matter(&leave, true)) {
        review->shown++;
        answer_show_rule(review->answer, &review->subject, VIEW_JOB, &leave, "so the job is done");
    }
}

static void show_rules_on_run(Review *review)
{
    show_duration(review, "AllowedJobDuration", "JobCurrentStartDate");
    show_duration(review, "AllowedExecuteDuration", "JobCurrentStartExecutingDate");
    show_periodic(review, PERIODIC_VACATE, "PeriodicVacate");
    show_periodic(review, PERIODIC_HOLD, "PeriodicHold");
    show_periodic(review, PERIODIC_REMOVE, "PeriodicRemove");
    if (review->subject.slot) {
        show_startd(review);
        show_limit(review);
    }
}

static void show_rules_on_hold(Review *review)
{
    const Subject *subject = &review->subject;
    Page *page = review->answer->page;
    show_periodic(review, PERIODIC_RELEASE, "PeriodicRelease");
    if (review->shown && !policy_may_release(subject)) {
        page_end_line(page);
        page_line(page, TONE_WARNING, "  No rule may release it: %s.",
                  ad_get_int(subject->job, "HoldReasonCode", 0) == REASON_USER_REQUEST
                      ? "a person held it"
                      : "it has reached SYSTEM_MAX_RELEASES");
    }
    show_periodic(review, PERIODIC_REMOVE, "PeriodicRemove");
}

static bool ended_by_exit(const Scene *scene)
{
    return scene->is_past && scene->status == JOB_RUNNING &&
           (ad_get_int(scene->job, "ExitCode", -1) >= 0 ||
            ad_get_bool(scene->job, "ExitBySignal", false));
}

static void print_conclusion(const Review *review, bool retires)
{
    const Answer *answer = review->answer;
    const Verdict *verdict = &review->verdict;
    bool was_stopped = review->scene->is_past && answer->status != JOB_COMPLETED;
    const char *text = NULL;
    if (retires)
        text = "The eviction waits for MaxJobRetirementTime to run out.";
    else if (verdict->rule && review->scene->is_past && answer->status == JOB_COMPLETED)
        text =
            "Yet it completed: it ran under other rules, or ended before they saw these figures.";
    else if (!verdict->rule && was_stopped)
        text = "None of these rules stops it on the figures that its ad has now. The cause lies "
               "elsewhere, or the rules or the figures have changed since.";
    else if (!verdict->rule && review->scene->status == JOB_RUNNING &&
             !usage_resident_kib(review->subject.job))
        text = "No rule acts, but the job has no usage reading, so a rule on usage cannot.";
    else if (!verdict->rule && review->scene->status == JOB_HELD)
        text = "No rule releases or removes it.";
    else if (!verdict->rule)
        text = review->scene->is_past ? "No rule acted, so it was left alone."
                                      : "No rule acts, so it is left alone.";
    if (text) {
        page_end_line(answer->page);
        page_line(answer->page, TONE_PLAIN, "  %s", text);
    }
}

Verdict answer_rules(Answer *answer, const Scene *scene, const char *title)
{
    bool retires, runs = scene->status == JOB_RUNNING;
    Review review = {
        .answer = answer,
        .scene = scene,
        .subject =
            runs ? claim_subject(&scene->claim, &scene->subject, answer->arena) : scene->subject,
        .verdict = scene_judge(scene, answer->arena, &retires),
    };
    if (!review.verdict.action && ended_by_exit(scene))
        review.verdict = policy_at_exit(&review.subject, answer->arena);

    size_t before_title = answer->page->text.len;
    answer_title(answer, title);
    if (runs) {
        show_rules_on_run(&review);
    } else if (scene->status == JOB_HELD) {
        show_rules_on_hold(&review);
    } else {
        show_periodic(&review, PERIODIC_HOLD, "PeriodicHold");
        show_periodic(&review, PERIODIC_REMOVE, "PeriodicRemove");
    }
    if (ended_by_exit(scene))
        show_exit_rules(&review);

    if (review.shown)
        print_conclusion(&review, retires);
    else
        answer->page->text.len = before_title;
    return review.verdict;
}
