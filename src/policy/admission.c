#include "policy/admission.h"

#include "policy/pass.h"

static bool refuses(Pass *pass, View view, const Rule *rule)
{
    if (!rule->when || pass_test(pass, view, rule) == OUTCOME_TRUE)
        return false;
    if (!rule->warn_only)
        return true;

    const char *written = pass_written_reason(pass, view, rule);
    if (written)
        pass_warn(pass, rule, ACTION_REFUSE, (Clause){.text = written});
    else
        pass_warn_of_clause(pass, view, rule, ACTION_REFUSE, rule->when);
    return false;
}

static Verdict refusal(Pass *pass, View view, const Rule *rule, const char *sentence)
{
    pass_conclude(pass, view, &(Finding){ACTION_REFUSE, REASON_NONE, *rule}, rule->when, sentence);
    return pass->verdict;
}

Verdict policy_submit(const Subject *subject, Arena *arena)
{
    Pass pass = {.subject = *subject, .arena = arena};
    if (!subject->rules->submit_requirements.count)
        return pass.verdict;

    /* These rules have the schedd's ad as MY and the job as TARGET. Ours has nothing to tell. */
    pass.subject.slot = ad_new(arena, NULL);
    VEC_EACH(rule, &subject->rules->submit_requirements)
        if (refuses(&pass, VIEW_SLOT, rule))
            return refusal(&pass, VIEW_SLOT, rule,
                           arena_printf(arena, "Submit requirement %s not met",
                                        rule->name + strlen("SUBMIT_REQUIREMENT_")));
    return pass.verdict;
}

Verdict policy_match(const Subject *subject, Arena *arena)
{
    Pass pass = {.subject = *subject, .arena = arena};
    Rule requirements = pass_job_rule(&pass, NAME("Requirements"));
    const Rule *start = &subject->rules->startd[STARTD_START];
    if (refuses(&pass, VIEW_JOB_ON_SLOT, &requirements))
        return refusal(&pass, VIEW_JOB_ON_SLOT, &requirements,
                       "The job's Requirements are not met");
    if (refuses(&pass, VIEW_SLOT, start))
        return refusal(&pass, VIEW_SLOT, start, "The machine's START expression is not true");
    return pass.verdict;
}
