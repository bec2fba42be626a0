#include "explain/answer.h"

void answer_title(Answer *answer, const char *title)
{
    page_end_line(answer->page);
    page_line(answer->page, TONE_STRONG, "%s", title);
}

void answer_suggest(Answer *answer, const char *purpose, const char *command)
{
    VEC_PUSH_IN(answer->arena, &answer->steps, (NextStep){purpose, command});
}

const char *answer_command(const Answer *answer, const char *verb, const char *rest)
{
    return arena_printf(answer->arena, "%s%s %s%s%s",
                        answer->question->is_ours ? "plimsoll " : "condor_", verb, answer->id,
                        *rest ? " " : "", rest);
}

static bool is_code_of_rule(int64_t code)
{
    const ReasonCode *each = rule_hold_codes;
    while (*each && *each != code)
        each++;
    return *each != REASON_NONE;
}

/* A person's hold or removal, or a failure to start, is no rule's doing. */
static bool rules_may_explain(const Answer *answer)
{
    const Ad *job = answer->question->job;
    int64_t code = ad_get_int(job, "HoldReasonCode", REASON_NONE);
    if (answer->status == JOB_HELD)
        return code == REASON_NONE || code == REASON_JOB_POLICY_UNDEFINED ||
               code == REASON_OUT_OF_RESOURCES || is_code_of_rule(code);
    if (answer->status == JOB_REMOVED)
        return job_has_run(job) || !strstr(ad_get_string(job, "RemoveReason", ""), "(by user ");
    return answer->status == JOB_COMPLETED ||
           (answer->status == JOB_IDLE && ad_get_int(job, "LastJobStatus", 0) == JOB_RUNNING);
}

void why_print(Page *page, const Question *asked)
{
    AUTO_ARENA Arena arena = {0};
    Question *question = arena_copy(&arena, asked, sizeof *asked);
    const Ad *additions = question_add_transforms(question, &arena);
    Answer answer = {.question = question,
                     .page = page,
                     .arena = &arena,
                     .id = arena_printf(&arena, "%s", job_id_text(question->id).text),
                     .status = job_status_of(question->job)};
    answer_facts(&answer);
    answer_transforms(&answer, additions);

    if (!answer_guard_stop(&answer) && rules_may_explain(&answer)) {
        Scene then = scene_before_change(&question->policy, question->job, &arena);
        const char *title = then.status == JOB_RUNNING
                                ? "The rules, at the end of its last run"
                                : arena_printf(&arena, "The rules, just before it was %s",
                                               job_status_word(answer.status));
        answer.past = answer_rules(&answer, &then, title);
    }
    if (answer.status != JOB_COMPLETED && answer.status != JOB_REMOVED) {
        Scene now = scene_now(&question->policy, question->job, question->now, &arena);
        if (answer.status == JOB_IDLE)
            answer_waiting(&answer, &now);
        answer.present = answer_rules(&answer, &now, "The rules, now");
    }
    answer_next_steps(&answer);
}
