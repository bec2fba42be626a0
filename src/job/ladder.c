#include "job/ladder.h"

#include "base/units.h"
#include "classad/eval.h"

#include <math.h>

#define LADDER_ATTRIBUTE "TransformBody_RequestMemory"

enum { STATEMENT_SEPARATOR = 0x1e, LONGEST_LIST = 1000 };

int64_t job_request_mib(const Ad *job, int64_t now)
{
    AUTO_ARENA Arena scratch = {0};
    Eval eval = {.arena = &scratch, .my = job, .now = now};
    double request;
    if (!value_to_real(eval_attr(&eval, NAME("RequestMemory")), &request) || !(request > 0))
        return 0;
    return (int64_t)ceil(fmin(request, (double)TIB));
}

bool ladder_exists(const Ad *job)
{
    return ad_lookup(job, NAME(LADDER_ATTRIBUTE)) != NULL;
}

/* Carries out "SET Name expression" and "EVALSET Name expression"; the rest choose when, not what.
 */
static void run_statements(Ad *ad, Str body, int64_t now)
{
    const char separators[] = {STATEMENT_SEPARATOR, '\n', '\0'};
    for (Str statement, verb, name; str_next_token(&body, separators, &statement);) {
        if (!str_next_token(&statement, " \t", &verb) || !str_next_token(&statement, " \t", &name))
            continue;
        if (!str_is(verb, "SET") && !str_is(verb, "EVALSET"))
            continue;
        Error ignored;
        const Expr *expr = expr_parse(ad->arena, statement, &ignored);
        Eval eval = {.arena = ad->arena, .my = ad, .now = now};
        ad_put(ad, name_intern(name), expr ? expr_eval(&eval, expr) : ERROR_VALUE);
    }
}

int64_t ladder_step(Ad *job, int64_t now)
{
    AUTO_ARENA Arena scratch = {0};
    Str body = str_from(ad_get_string(job, LADDER_ATTRIBUTE, ""));
    int64_t request_mib = job_request_mib(job, now);
    Ad *trial = ad_new(&scratch, job);

    /* After an edit, a list's next steps may be below the request; those are passed over. */
    for (int i = 0; body.len && i < LONGEST_LIST; i++) {
        int64_t index = ad_get_int(trial, "RetryRequestMemoryIndex", 0);
        ad_set_int(trial, "RequestMemory", request_mib);
        run_statements(trial, body, now);

        int64_t next_mib = job_request_mib(trial, now);
        if (next_mib > request_mib) {
            ad_set_int(trial, "RequestMemory", next_mib);
            ad_update(job, trial);
            return next_mib;
        }
        if (ad_get_int(trial, "RetryRequestMemoryIndex", 0) == index)
            break;
    }
    return 0;
}

LadderPreview ladder_preview(const Ad *job, int64_t now)
{
    AUTO_ARENA Arena scratch = {0};
    Ad *trial = ad_new(&scratch, job);
    LadderPreview ladder = {.first_mib = job_request_mib(job, now)};
    for (int64_t step_mib; !ladder.goes_on && (step_mib = ladder_step(trial, now));) {
        if (ladder.count < LADDER_SHOWN_STEPS)
            ladder.steps_mib[ladder.count++] = step_mib;
        else
            ladder.goes_on = true;
    }
    return ladder;
}

void ladder_format(Buf *out, const LadderPreview *ladder)
{
    buf_add_cstr(out, size_text(ladder->first_mib * MIB).text);
    for (size_t i = 0; i < ladder->count; i++)
        buf_printf(out, ", %s%s", i ? "" : "then ", size_text(ladder->steps_mib[i] * MIB).text);
    if (ladder->goes_on)
        buf_add(out, STR(", ..."));
}
