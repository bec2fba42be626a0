#include "cli/tending.h"

#include "base/counts.h"
#include "cli/output.h"
#include "schedd/edits.h"
#include "sys/clock.h"

#include <errno.h>

enum {
    SLOTS_GOOD_FOR_MS = 10 * 60 * 1000,
    SLOTS_RETRY_MS = 30 * 1000,
    SHORTEST_REST_MS = 1000,
    LONGEST_QUIET_REST_MS = 30 * 1000,
    LONGEST_FAILING_REST_MS = 60 * 1000,
    REST_PER_QUERY = 5, /* most of that time is condor_q's own, and not the schedd's */
};

static int64_t find_largest_mib(void *context)
{
    SlotSurvey *survey = context;
    if (clock_steady_ms() < survey->good_until_ms)
        return survey->mib;
    Error err;
    if (!query_largest_slot(survey->schedd, &survey->mib, &err)) {
        complain("cannot learn the size of the largest slot: %s", err.message);
        survey->mib = -1;
    }
    survey->good_until_ms =
        clock_steady_ms() + (survey->mib > 0 ? SLOTS_GOOD_FOR_MS : SLOTS_RETRY_MS);
    return survey->mib;
}

LargestSlot slot_survey_begin(SlotSurvey *survey, const Schedd *schedd)
{
    *survey = (SlotSurvey){.schedd = schedd};
    return (LargestSlot){find_largest_mib, survey};
}

void tending_begin(Tending *tending)
{
    tending->projection.arena = tending->told.arena = &tending->arena;
    projection_add(&tending->projection, plan_attributes);
    tending->options.largest = slot_survey_begin(&tending->slots, &tending->schedd);
    tending->planner =
        (Planner){.options = tending->options, .hold_test = hold_test_new(&tending->arena)};
    tending->changed_ms = clock_steady_ms();
}

void tending_end(Tending *tending)
{
    families_free(&tending->planner.families);
    free(tending->last_complaint);
    arena_free(&tending->arena);
}

static bool is_news(Tending *tending, const char *complaint)
{
    if (tending->last_complaint && strcmp(tending->last_complaint, complaint) == 0)
        return false;
    free(tending->last_complaint);
    tending->last_complaint = strdup(complaint);
    return true;
}

/* "job 3.0", or "job 3.0 and 35 more". */
static const char *jobs_text(Arena *arena, const Remedies *jobs)
{
    ShortText first = job_id_text(jobs->items[0].id);
    return jobs->count == 1 ? arena_printf(arena, "job %s", first.text)
                            : arena_printf(arena, "job %s and %s more", first.text,
                                           count_text(jobs->count - 1).text);
}

static void announce(Arena *arena, const Remedies *jobs, bool is_release)
{
    const Remedy *first = jobs->items;
    bool began_alike = true;
    VEC_EACH(each, jobs)
        began_alike &= each->from_mib == first->from_mib;
    const char *from =
        began_alike ? arena_printf(arena, " from %s", size_text(first->from_mib * MIB).text) : "";
    if (is_release)
        say("Released %s.", jobs_text(arena, jobs));
    else
        say("%s %s%s to %s: %s.", first->kind == REMEDY_SHRINK ? "Lowered" : "Raised",
            jobs_text(arena, jobs), from, size_text(first->to_mib * MIB).text,
            first->kind == REMEDY_RAISE_HELD ? "held for memory"
            : first->kind == REMEDY_SHRINK   ? "idle, and siblings used less"
                                             : "idle, and siblings needed more");
    fflush(stdout);
}

/* The tools also fail if no job matches any longer, as when the schedd has got there first. */
static bool found_nothing(const Error *err)
{
    return strstr(err->message, "Couldn't find/release all jobs matching constraint");
}

static bool carry_out(Tending *tending, const Edit *edit, bool is_release, Arena *arena,
                      TendingPass *pass, Error *err)
{
    AUTO_BUF Buf text = {0};
    if (tending->is_dry_run) {
        tool_format(&text, &edit->command);
        say("%s", buf_cstr(&text));
        return true;
    }
    if (tool_capture(&edit->command, (ToolOptions){.patience_s = SCHEDD_PATIENCE_S}, &text, err)) {
        pass->changed += edit->remedies.count;
        if (!tending->follows_all)
            announce(arena, &edit->remedies, is_release);
        return true;
    }
    pass->was_refused |= !found_nothing(err);
    if (!found_nothing(err) && is_news(tending, err->message))
        complain("cannot change %s: %s", jobs_text(arena, &edit->remedies), err->message);
    return false;
}

/* A job is released only after its edit, and a pass that ends between the two is made good. */
static void apply(Tending *tending, const Remedies *remedies, Arena *arena, TendingPass *pass)
{
    Edits edits = edits_make(arena, &tending->schedd, remedies, tending->planner.now);
    Remedies ready = {0}, stopped = {0};
    VEC_EACH(remedy, remedies) {
        if (remedy->kind == REMEDY_RELEASE || remedy->kind == REMEDY_PROMPT)
            VEC_PUSH_IN(arena, remedy->kind == REMEDY_RELEASE ? &ready : &stopped, *remedy);
    }
    Error err = {0};
    VEC_EACH(edit, &edits.edits) {
        if (!carry_out(tending, edit, false, arena, pass, &err)) {
            if (err.code == ETIMEDOUT)
                return;
        } else if (edit->remedies.items[0].kind == REMEDY_RAISE_HELD) {
            VEC_EACH(remedy, &edit->remedies)
                VEC_PUSH_IN(arena, &ready, *remedy);
        }
    }
    while (ready.count && err.code != ETIMEDOUT) {
        Edit release = edits_release(arena, &tending->schedd, &ready, edits.held_by);
        carry_out(tending, &release, true, arena, pass, &err);
    }

    /* This comes last, since their slots then go to their siblings. It only saves time. */
    if (stopped.count && !tending->is_dry_run && err.code != ETIMEDOUT) {
        AUTO_BUF Buf said = {0};
        Edit prompt = edits_prompt(arena, &tending->schedd, &stopped, tending->planner.now);
        tool_capture(&prompt.command, (ToolOptions){.patience_s = SCHEDD_PATIENCE_S}, &said, &err);
    }
    pass->postponed = edits.postponed;
}

static void tell_of_stuck(Tending *tending, const Remedies *remedies, RemedyKind kind, Arena *arena)
{
    Remedies stuck = {0};
    VEC_EACH(remedy, remedies) {
        if (remedy->kind != kind || map_get(&tending->told, MAP_KEY(remedy->id)))
            continue;
        map_put(&tending->told, arena_str(&tending->arena, MAP_KEY(remedy->id)), tending);
        VEC_PUSH_IN(arena, &stuck, *remedy);
    }
    if (!stuck.count)
        return;
    if (kind == REMEDY_WOULD_NOT_HELP)
        complain(
            "leaving %s held: the site's rule acts far below the request, so more would not help",
            jobs_text(arena, &stuck));
    else
        complain("leaving %s held: the need is more than %s, which is %s", jobs_text(arena, &stuck),
                 size_text(stuck.items[0].to_mib * MIB).text,
                 kind == REMEDY_AT_MAX ? "--max" : "the largest slot");
}

static bool any_waits(const JobAds *jobs)
{
    VEC_EACH(job, jobs) {
        int64_t status = ad_get_int(*job, "JobStatus", 0);
        if (status == JOB_IDLE || status == JOB_HELD)
            return true;
    }
    return false;
}

static void note_activity(Tending *tending, const JobAds *jobs)
{
    uint64_t digest = 0;
    VEC_EACH(job, jobs) {
        JobId id = job_ad_id(*job);
        int64_t state[] = {id.cluster, id.proc, ad_get_int(*job, "EnteredCurrentStatus", 0)};
        digest += str_hash(MAP_KEY(state));
    }
    if (digest != tending->queue_digest)
        tending->changed_ms = clock_steady_ms();
    tending->queue_digest = digest;
}

/* Without a history there is less to learn from, but held jobs can still be helped. */
static bool read_history(Tending *tending, Arena *arena, TendingPass *pass, Error *err)
{
    if (!tending->follows_all && !any_waits(&pass->queued))
        return true;
    if (query_history(&tending->schedd, tending->constraint, &tending->projection,
                      &tending->history, arena, &pass->ended, err))
        return true;
    if (tending->follows_all && err->code == ETIMEDOUT)
        return false;
    if (!map_get(&tending->told, STR("history")))
        complain("cannot learn of finished jobs: %s", err->message);
    map_put(&tending->told, STR("history"), tending);
    return true;
}

/* The queue is read first, so a job that leaves it meanwhile is seen twice rather than missed. */
bool tending_pass(Tending *tending, Arena *arena, TendingPass *pass, Error *err)
{
    *pass = (TendingPass){0};
    int64_t began_ms = clock_steady_ms();
    tending->failures++;
    if (!query_queue(&tending->schedd, tending->constraint, &tending->projection, arena,
                     &pass->queued, err))
        return false;
    tending->query_ms = clock_steady_ms() - began_ms;
    if (!read_history(tending, arena, pass, err))
        return false;
    note_activity(tending, &pass->queued);

    Planner *planner = &tending->planner;
    planner->now = clock_epoch_s();
    VEC_EACH(job, &pass->ended)
        plan_learn(planner, *job);
    Remedies remedies = plan_remedies(planner, pass->queued.items, pass->queued.count, arena);
    apply(tending, &remedies, arena, pass);
    for (RemedyKind kind = REMEDY_AT_MAX; kind <= REMEDY_WOULD_NOT_HELP; kind++)
        tell_of_stuck(tending, &remedies, kind, arena);
    if (!pass->was_refused) {
        if (tending->last_complaint && tending->failures > 1)
            complain("the schedd answers again");
        tending->failures = 0;
        free(tending->last_complaint);
        tending->last_complaint = NULL;
    }
    return true;
}

void tending_tell_of_failure(Tending *tending, const Error *err)
{
    if (is_news(tending, err->message))
        complain("the schedd cannot be asked now, and will be tried again: %s", err->message);
}

int64_t tending_rest_ms(const Tending *tending)
{
    int64_t quiet_ms = MIN((clock_steady_ms() - tending->changed_ms) / 10, LONGEST_QUIET_REST_MS);
    int64_t failing_ms =
        MIN((int64_t)SHORTEST_REST_MS << MIN(tending->failures, 10), LONGEST_FAILING_REST_MS);
    int64_t busy_ms = tending->query_ms * REST_PER_QUERY;
    return MAX(MAX(quiet_ms, failing_ms), busy_ms);
}
