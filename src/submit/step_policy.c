/* When a job may start, and what follows its exit. The periodic rules are plain commands. */
#include "base/job_id.h"
#include "classad/eval.h"
#include "submit/steps.h"

enum { SHORTEST_LEASE_SECONDS = 20 };

void step_hold(Draft *draft, size_t id)
{
    bool held = draft_bool(draft, id, false);
    draft_put(draft, NAME("JobStatus"), value_int(held ? JOB_HELD : JOB_IDLE));
    if (held) {
        draft_put(draft, NAME("HoldReasonCode"), value_int(REASON_SUBMITTED_ON_HOLD));
        draft_put_string(draft, NAME("HoldReason"), STR("submitted on hold at user's request"));
    }
}

/* Its value, if that needs no ad. */
static bool is_constant(Draft *draft, const Expr *expr, int64_t *value)
{
    return value_to_int(expr_eval(&(Eval){.arena = draft->arena}, expr), value);
}

static bool note_reference(const Expr *node, void *found)
{
    *(bool *)found |= node->kind == EXPR_ATTR;
    return true;
}

/* A constant is an exit code. */
static const Expr *read_retry_until(Draft *draft)
{
    const Expr *until = draft_expr(draft, CMD_RETRY_UNTIL);
    bool refers = false;
    int64_t code;
    if (until)
        expr_walk(until, note_reference, &refers);
    if (!until || refers || !is_constant(draft, until, &code))
        return until;
    return draft_parse(draft, CMD_RETRY_UNTIL,
                       str_from(arena_printf(draft->arena, "ExitCode =?= %lld", (long long)code)));
}

void step_exit_policy(Draft *draft, size_t id)
{
    const Expr *remove = draft_expr(draft, id), *hold = draft_expr(draft, CMD_ON_EXIT_HOLD);
    const Expr *until = read_retry_until(draft);
    int64_t retries = draft->file->source.knobs->max_retries, success_code;
    bool has_retries = draft_int(draft, CMD_MAX_RETRIES, &retries);
    bool has_success_code = draft_int(draft, CMD_SUCCESS_EXIT_CODE, &success_code);
    if (has_success_code)
        draft_put(draft, NAME("JobSuccessExitCode"), value_int(success_code));
    if (has_retries || has_success_code || until) {
        const Expr *done = draft_parse(
            draft, id,
            has_success_code
                ? STR("NumJobCompletions > JobMaxRetries || ExitCode =?= JobSuccessExitCode")
                : STR("NumJobCompletions > JobMaxRetries || ExitCode =?= 0"));
        remove =
            expr_joined(draft->arena, OP_OR, expr_joined(draft->arena, OP_OR, done, until), remove);
        hold = hold ? hold : expr_from_value(draft->arena, value_bool(false));
        draft_put(draft, NAME("JobMaxRetries"), value_int(retries));
    }
    draft_put_expr(draft, NAME("OnExitRemove"), remove);
    draft_put_expr(draft, NAME("OnExitHold"), hold);
}

void step_checkpoint(Draft *draft, size_t id)
{
    int64_t code;
    if (!draft_int(draft, id, &code))
        return;
    draft_put(draft, draft_attribute(draft, id), value_int(code));
    draft_put(draft, NAME("WantFTOnCheckpoint"), value_bool(true));
}

void step_lease(Draft *draft, size_t id)
{
    Str text = draft_has_slot(draft) ? draft_text_or(draft, id, SITE_JOB_DEFAULT_LEASE_DURATION)
                                     : draft_text(draft, id);
    int64_t seconds;
    if (str_to_int(text, &seconds) && seconds)
        draft_put(draft, draft_attribute(draft, id),
                  value_int(MAX(seconds, SHORTEST_LEASE_SECONDS)));
    else
        draft_put_expr(draft, draft_attribute(draft, id), draft_parse(draft, id, text));
}

void step_deferral(Draft *draft, size_t id)
{
    const Expr *when = draft_expr(draft, id);
    int64_t epoch;
    if (!when)
        return;
    if (is_constant(draft, when, &epoch) && epoch < 0)
        draft_fail(draft, id, "it must be a time in seconds since 1970");
    draft_put_expr(draft, draft_attribute(draft, id), when);
}
