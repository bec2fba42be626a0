#include "base/escape.h"
#include "explain/answer.h"
#include "job/ladder.h"
#include "job/run.h"
#include "policy/excess.h"
#include "policy/usage.h"

#include <inttypes.h>

static void suggest_release(Answer *answer, const char *purpose)
{
    answer_suggest(answer, purpose, answer_command(answer, "release", ""));
}

static void suggest_release_with(Answer *answer, int64_t request_mib)
{
    Arena *arena = answer->arena;
    const char *size = arena_printf(arena, "%s", size_argument(request_mib).text);
    if (answer->question->is_ours) {
        answer_suggest(answer, "Run it again with more memory",
                       answer_command(answer, "release", arena_printf(arena, "--memory %s", size)));
    } else {
        /* HTCondor would judge the next run by the last one's rounded peak. */
        const char *edits =
            arena_printf(arena, "RequestMemory %" PRId64 " ResidentSetSize 0", request_mib);
        answer_suggest(answer, "Run it again with more memory",
                       arena_printf(arena, "%s && %s", answer_command(answer, "qedit", edits),
                                    answer_command(answer, "release", "")));
        answer_suggest(answer, "On a plimsoll pool, that is",
                       arena_printf(arena, "plimsoll release %s --memory %s", answer->id, size));
    }
    if (!ladder_exists(answer->question->job))
        answer_suggest(answer, "To have such jobs retried, add to the submit file",
                       arena_printf(arena, "retry_request_memory = %s", size));
}

static bool is_held_for_memory(const Answer *answer)
{
    const Ad *job = answer->question->job;
    int64_t code = ad_get_int(job, "HoldReasonCode", 0);
    if (hold_is_for_memory(job, HOLD_PRESENT))
        return true;
    if (answer->past.action == ACTION_HOLD && (int64_t)answer->past.code == code)
        return answer->past.for_memory;

    /* The rule that held it is not at hand, so its words and figures must do. */
    return code != REASON_USER_REQUEST &&
           strcasestr(ad_get_string(job, "HoldReason", ""), "memory") &&
           usage_resident_kib(job) / KIB >= job_request_mib(job, answer->question->now);
}

static void suggest_after_memory_hold(Answer *answer)
{
    const Question *question = answer->question;
    const Verdict *past = &answer->past;
    Scene run = scene_last_run(&question->policy, question->job, answer->arena);
    int64_t used_mib = divide_up(usage_resident_kib(run.job), KIB);
    int64_t request_mib = job_request_mib(question->job, question->now);
    int64_t had_mib = ad_get_int(question->job, "MemoryProvisioned", INT64_MAX);
    int64_t largest_mib =
        question->vacant ? ad_get_int(question->vacant, "TotalMemory", INT64_MAX) : INT64_MAX;

    if (past->for_memory && !past->remedy_mib) {
        answer_suggest(answer,
                       arena_printf(answer->arena,
                                    "A larger request will not help: %s allows %" PRId64
                                    " MB at most. Make the job smaller, or have the rule changed",
                                    past->rule, past->limit_mib),
                       NULL);
    } else if (request_mib > had_mib && request_mib >= used_mib) {
        suggest_release(answer, "Its request has been raised already, so release it");
    } else if (had_mib != INT64_MAX && had_mib >= largest_mib) {
        answer_suggest(
            answer, "It had the largest slot. Make the job smaller, or run it on a larger machine",
            NULL);
    } else {
        int64_t next_mib =
            past->for_memory ? past->remedy_mib : excess_next_request_mib(&run.subject, used_mib);
        suggest_release_with(answer, MIN(next_mib, largest_mib));
    }
}

static void suggest_fetching(Answer *answer)
{
    if (answer->question->outputs_wait)
        answer_suggest(answer, "Fetch its outputs", answer_command(answer, "transfer-data", ""));
}

static void suggest_for_held(Answer *answer)
{
    int64_t code = ad_get_int(answer->question->job, "HoldReasonCode", 0);
    if (answer->present.action == ACTION_RELEASE) {
        answer_suggest(answer, "Nothing: a rule is about to release it", NULL);
        return;
    }
    if (answer->present.action == ACTION_REMOVE) {
        answer_suggest(answer,
                       arena_printf(answer->arena, "Expect %s to remove it", answer->present.rule),
                       NULL);
        return;
    }
    suggest_fetching(answer);
    if (is_held_for_memory(answer))
        suggest_after_memory_hold(answer);
    else if (code == REASON_USER_REQUEST || code == REASON_SUBMITTED_ON_HOLD)
        suggest_release(answer, "When it should run, release it");
    else if (code == REASON_JOB_DURATION || code == REASON_EXECUTE_DURATION)
        suggest_release(answer,
                        arena_printf(answer->arena,
                                     "Raise its Allowed%sDuration with qedit, then release it",
                                     code == REASON_JOB_DURATION ? "Job" : "Execute"));
    else if (answer->past.clause)
        suggest_release(answer,
                        arena_printf(answer->arena,
                                     "It will be held again while %s. Mend that, then release it",
                                     answer->past.clause));
    else
        suggest_release(answer, "Mend what the reason names, then release it");
    answer_suggest(answer, "Or give it up", answer_command(answer, "rm", ""));
}

/* `path` may be NULL. */
static const char *command_on_file(Arena *arena, const char *program, const char *path)
{
    AUTO_BUF Buf command = {0};
    buf_add_cstr(&command, program);
    if (path) {
        buf_add_char(&command, ' ');
        escape_shell(&command, str_from(path));
    }
    return arena_cstr(arena, buf_str(&command));
}

static void suggest_for_finished(Answer *answer)
{
    const Ad *job = answer->question->job;
    const char *errors = answer->question->errors_path;
    bool failed = !job_exited_well(job);
    if (answer->past.remedy_mib)
        answer_suggest(answer, "Next time, ask for more in the submit file",
                       arena_printf(answer->arena, "request_memory = %s",
                                    size_argument(answer->past.remedy_mib).text));
    else if (answer->status == JOB_REMOVED)
        answer_suggest(answer, "A removed job cannot come back: mend the cause and submit it again",
                       NULL);
    suggest_fetching(answer);
    if (failed && errors)
        answer_suggest(answer, "Read what it said", command_on_file(answer->arena, "tail", errors));
}

static void suggest_for_broken_rules(Answer *answer)
{
    const Question *question = answer->question;
    const char *submit_file = ad_get_string(question->job, "JobSubmitFile", "SUBMIT_FILE");
    bool suggested[2] = {0};
    VEC_EACH(rule, &answer->broken) {
        if (suggested[rule->is_the_sites])
            continue;
        suggested[rule->is_the_sites] = true;
        answer_suggest(
            answer,
            arena_printf(answer->arena, "%s could not be evaluated. To find the fault", rule->name),
            command_on_file(answer->arena, "plimsoll check",
                            rule->is_the_sites ? question->config_path : submit_file));
    }
}

void answer_next_steps(Answer *answer)
{
    Page *page = answer->page;
    bool finished = answer->status == JOB_COMPLETED || answer->status == JOB_REMOVED;
    if (answer->status == JOB_HELD)
        suggest_for_held(answer);
    else if (finished)
        suggest_for_finished(answer);
    else if (answer->present.remedy_mib && answer->status == JOB_IDLE)
        answer_suggest(answer, "It needs more than it asks for. Raise its request",
                       answer_command(answer, "qedit",
                                      arena_printf(answer->arena, "RequestMemory %" PRId64,
                                                   answer->present.remedy_mib)));
    else if (answer->present.action)
        answer_suggest(answer,
                       arena_printf(answer->arena, "Expect %s to %s it", answer->present.rule,
                                    action_name(answer->present.action)),
                       NULL);
    suggest_for_broken_rules(answer);
    if (answer->preempt_is_hidden)
        answer_suggest(
            answer, "WANT_SUSPEND keeps PREEMPT from acting. To find the fault",
            command_on_file(answer->arena, "plimsoll check", answer->question->config_path));
    if (answer->status == JOB_SUSPENDED && !answer->steps.count)
        answer_suggest(answer, "If no rule is to resume it, do so yourself",
                       answer_command(answer, "continue", ""));
    if (answer->status == JOB_RUNNING &&
        ad_get_bool(answer->question->job, "PlimsollWaitsForMemory", false))
        answer_suggest_for_paused(answer);
    if (!answer->steps.count)
        answer_suggest(answer, finished ? "Nothing" : "Nothing but wait", NULL);

    answer_title(answer, "What to do next");
    page_end_line(page);
    VEC_EACH(step, &answer->steps) {
        page_line(page, TONE_PLAIN, "  %s%s", step->purpose, step->command ? ":" : ".");
        if (step->command)
            page_line(page, TONE_STRONG, "    %s", step->command);
    }
}
