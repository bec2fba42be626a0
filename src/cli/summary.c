#include "cli/summary.h"

#include "advise/survey.h"
#include "advise/text.h"
#include "base/job_id.h"
#include "base/map.h"
#include "cli/job_output.h"
#include "cli/output.h"
#include "cli/pool_use.h"
#include "job/ladder.h"
#include "job/restarts.h"
#include "job/run.h"
#include "listing/selection.h"

#include <inttypes.h>

enum { LISTED_JOBS = 20 };

typedef enum { SUCCEEDED, FAILED, HELD, REMOVED, UNFINISHED, OUTCOME_COUNT } Outcome;

static const char *const outcome_words[] = {"succeeded", "failed", "held", "removed", "unfinished"};

static const char *const restart_words[RESTART_KIND_COUNT] = {
    [RESTART_LARGER] = "retried with more memory",
    [RESTART_FOR_ROOM] = "restarted for lack of room",
    [RESTART_AFTER_WAIT] = "failed after waiting for memory and ran again",
    [RESTART_OTHER] = "restarted for other reasons",
};

typedef struct {
    JobId id;
    Outcome outcome;
    const Ad *ad;
} ListedJob;

typedef VEC(ListedJob) JobList;

/* The jobs that were removed for one reason. */
typedef struct {
    const char *reason;
    JobId first;
    int64_t count;
} Removal;

struct Summary {
    Arena arena;
    int64_t total;
    int64_t outcomes[OUTCOME_COUNT];
    int64_t skipped, grown, restarted[RESTART_KIND_COUNT];
    JobList first;    /* of all the jobs */
    JobList troubled; /* the first of those that did not succeed, but for the removed */
    VEC(Removal) removals;
    int64_t pending;
    JobId first_pending;
    bool has_commands;
    VEC(int32_t) peaks_mib;
    int64_t least_request_mib, most_request_mib;
    Map warnings; /* by rule */
    Survey *survey;
    PoolUse *pool_use; /* may be NULL */
    bool of_htcondor, offers_rerun;
};

Summary *summary_new(void)
{
    Summary *summary = xmalloc(sizeof *summary);
    *summary = (Summary){.least_request_mib = INT64_MAX,
                         .warnings.arena = &summary->arena,
                         .survey = survey_new((SurveyOptions){.quantum_mib = SIZING_FIRST_MIB})};
    return summary;
}

void summary_speak_of_htcondor(Summary *summary)
{
    summary->of_htcondor = true;
}

void summary_offer_rerun(Summary *summary)
{
    summary->offers_rerun = true;
}

void summary_compare_with_pool(Summary *summary, const Ad *pool)
{
    summary->pool_use = pool_use_new(&summary->arena, ad_flatten(&summary->arena, pool));
}

void summary_free(Summary *summary)
{
    survey_free(summary->survey);
    VEC_FREE(&summary->peaks_mib);
    arena_free(&summary->arena);
    free(summary);
}

static Outcome outcome_of(const Ad *job)
{
    int64_t status = ad_get_int(job, "JobStatus", 0);
    if (status != JOB_COMPLETED)
        return status == JOB_HELD ? HELD : status == JOB_REMOVED ? REMOVED : UNFINISHED;
    return job_succeeded(job) ? SUCCEEDED : FAILED;
}

static void list_job(Summary *summary, JobList *list, const Ad *job, Outcome outcome)
{
    JobId id = job_id_of(job);
    if (list->count < LISTED_JOBS)
        VEC_PUSH_IN(&summary->arena, list,
                    (ListedJob){id, outcome, ad_flatten(&summary->arena, job)});
}

static void collect_unevaluable(Summary *summary, const Ad *job)
{
    const Expr *notes = ad_lookup(job, NAME("PlimsollUnevaluable"));
    if (!notes || notes->kind != EXPR_RECORD)
        return;
    VEC_EACH(note, &notes->record->attrs) {
        Str rule = note->name->text;
        if (!map_get(&summary->warnings, rule))
            map_put(
                &summary->warnings, rule,
                arena_cstr(&summary->arena, str_from(ad_get_string(notes->record, rule.ptr, ""))));
    }
}

/* The first stands for all: the rest are in the jobs' logs. */
static void collect_remark(Summary *summary, const Ad *job)
{
    const char *remark = ad_get_string(job, "PlimsollRemark", NULL);
    if (remark && !map_get(&summary->warnings, STR("")))
        map_put(&summary->warnings, STR(""),
                arena_printf(&summary->arena, "job %" PRId64 ".%" PRId64 ": %s",
                             ad_get_int(job, "ClusterId", 0), ad_get_int(job, "ProcId", 0),
                             remark));
}

/* An expression may give another value now than it did when the job last started. */
static int64_t request_as_run_mib(const Ad *job)
{
    const Expr *request = ad_get_expr(job, "RequestMemory");
    int64_t given_mib = ad_get_int(job, "MemoryProvisioned", 0);
    return given_mib && request && request->kind != EXPR_LITERAL ? given_mib
                                                                 : job_request_mib(job, 0);
}

static bool only_grew(const Ad *job, const Restarts *restarts)
{
    return !restarts->total && ad_has(job, "PlimsollGrowths");
}

static void note_removal(Summary *summary, const Ad *job)
{
    const char *reason = ad_get_string(job, "RemoveReason", "");
    JobId id = job_id_of(job);
    VEC_EACH(removal, &summary->removals) {
        if (strcmp(removal->reason, reason) != 0)
            continue;
        removal->first = job_id_precedes(id, removal->first) ? id : removal->first;
        removal->count++;
        return;
    }
    if (summary->removals.count < LISTED_JOBS)
        VEC_PUSH_IN(&summary->arena, &summary->removals,
                    (Removal){arena_cstr(&summary->arena, str_from(reason)), id, 1});
}

void summary_add_unqueued(Summary *summary, JobId first_pending, int64_t pending, int64_t removed)
{
    summary->total += pending + removed;
    summary->outcomes[UNFINISHED] += pending;
    summary->outcomes[REMOVED] += removed;
    if (!summary->pending)
        summary->first_pending = first_pending;
    summary->pending += pending;
}

void summary_add(Summary *summary, const Ad *job)
{
    Outcome outcome = outcome_of(job);
    summary->total++;
    summary->outcomes[outcome]++;
    Restarts restarts = job_restarts(job);
    summary->skipped += ad_get_bool(job, ATTR_SKIPPED, false);
    summary->grown += only_grew(job, &restarts);
    for (int kind = 0; kind < RESTART_KIND_COUNT; kind++)
        summary->restarted[kind] += restarts.of[kind] > 0;
    if (summary->pool_use)
        pool_use_add(summary->pool_use, job);
    list_job(summary, &summary->first, job, outcome);
    summary->has_commands |= ad_has(job, ATTR_IS_COMMAND);
    if (outcome == REMOVED)
        note_removal(summary, job);
    else if (outcome != SUCCEEDED)
        list_job(summary, &summary->troubled, job, outcome);
    collect_unevaluable(summary, job);
    collect_remark(summary, job);
    survey_add(summary->survey, job);

    int64_t peak_mib = ad_get_int(job, "MemoryUsage", -1);
    if (peak_mib < 0)
        return;
    int64_t request_mib = request_as_run_mib(job);
    VEC_PUSH(&summary->peaks_mib, (int32_t)MIN(peak_mib, INT32_MAX));
    summary->least_request_mib = MIN(summary->least_request_mib, request_mib);
    summary->most_request_mib = MAX(summary->most_request_mib, request_mib);
}

static ShortText mib_text(int64_t mib)
{
    return mib < 0 ? (ShortText){"-"} : size_text(mib * MIB);
}

static const char *result_text(Arena *arena, const ListedJob *job)
{
    if (job->outcome == UNFINISHED && ad_get_int(job->ad, "JobStatus", 0) == JOB_IDLE)
        return "idle";
    if (job->outcome != SUCCEEDED && job->outcome != FAILED)
        return outcome_words[job->outcome];
    if (ad_get_bool(job->ad, ATTR_SKIPPED, false))
        return "skipped";
    bool by_signal = ad_get_bool(job->ad, "ExitBySignal", false);
    return arena_printf(arena, "%s %" PRId64, by_signal ? "signal" : "exit",
                        ad_get_int(job->ad, by_signal ? "ExitSignal" : "ExitCode", 0));
}

static void add_remarks(Buf *out, const Ad *job)
{
    int64_t first_mib = ad_get_int(job, "PlimsollFirstRequestMemory", 0);
    if (ad_has(job, "DAGNodeName"))
        buf_printf(out, "  node %s", ad_get_string(job, "DAGNodeName", ""));
    Restarts restarts = job_restarts(job);
    if (only_grew(job, &restarts))
        buf_printf(out, "  grew from %s", mib_text(first_mib).text);
    for (int kind = 0; kind < RESTART_KIND_COUNT; kind++) {
        if (!restarts.of[kind])
            continue;
        if (kind == RESTART_LARGER)
            buf_printf(out, "  retried with more than %s", mib_text(first_mib).text);
        else if (kind == RESTART_OTHER)
            buf_printf(out, "  started %" PRId64 " times", ad_get_int(job, "NumJobStarts", 0));
        else
            buf_printf(out, "  %s", restart_words[kind]);
    }
    if (ad_has(job, ATTR_IS_COMMAND)) {
        buf_add(out, STR("  "));
        job_describe_briefly(out, job);
    }
}

static void print_table(Arena *arena, const JobList *jobs)
{
    int width = 3;
    VEC_EACH(job, jobs)
        width = MAX(width, (int)strlen(job_id_text(job->id).text));
    say("%-*s  %-10s %8s %8s %11s", width, "JOB", "RESULT", "PEAK", "REQUEST", "TIME");
    VEC_EACH(job, jobs) {
        AUTO_BUF Buf remarks = {0};
        add_remarks(&remarks, job->ad);
        double wall_s = ad_get_real(job->ad, "RemoteWallClockTime", 0);
        say("%-*s  %-10s %8s %8s %11s%s", width, job_id_text(job->id).text, result_text(arena, job),
            mib_text(ad_get_int(job->ad, "MemoryUsage", -1)).text,
            mib_text(request_as_run_mib(job->ad)).text,
            ad_has(job->ad, "JobStartDate") ? duration_text(wall_s).text : "-", buf_cstr(&remarks));
    }
}

/* A hold for memory comes with its remedy: in the reason, or beside one that the site wrote. */
static void print_hold(const ListedJob *job)
{
    ShortText id = job_id_text(job->id);
    const char *reason = ad_get_string(job->ad, "HoldReason", "");
    const char *advice = ad_get_string(job->ad, "PlimsollAdvice", "");
    say("Job %s is held: %s", id.text, reason);
    if (advice[0])
        say("  %s", advice);
    if (ad_get_int(job->ad, "HoldReasonCode", 0) == REASON_EXECUTE_DURATION)
        say("  How much longer it needs is not known. To start it again with more time: plimsoll qedit %s AllowedExecuteDuration %" PRId64
            " && plimsoll release %s",
            id.text, 2 * ad_get_int(job->ad, "AllowedExecuteDuration", 0), id.text);
    else if (!strstr(advice[0] ? advice : reason, "plimsoll release"))
        say("  See 'plimsoll why %s'. Once that is put right: plimsoll release %s", id.text,
            id.text);
}

static void print_htcondor_hold(const ListedJob *job)
{
    ShortText id = job_id_text(job->id);
    say("Job %s is held: %s", id.text, ad_get_string(job->ad, "HoldReason", ""));
    if (job_use(job->ad).kind == USE_STOPPED)
        say("  To run it with more: plimsoll tend %s", id.text);
    else
        say("  Once that is put right: condor_release %s", id.text);
}

static void print_trouble(const Summary *summary, const ListedJob *job)
{
    ShortText id = job_id_text(job->id);
    if (job->outcome == HELD)
        (summary->of_htcondor ? print_htcondor_hold : print_hold)(job);
    else if (job->outcome == UNFINISHED)
        say("Job %s has not finished: see 'plimsoll why %s'", id.text, id.text);
    else
        job_print_failure(job->ad);
    if (job->outcome == HELD)
        job_print_particulars(job->ad);
}

static int compare_jobs(const void *a, const void *b)
{
    JobId first = ((const ListedJob *)a)->id, second = ((const ListedJob *)b)->id;
    return first.cluster != second.cluster ? first.cluster - second.cluster
                                           : first.proc - second.proc;
}

static int compare_peaks(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

static void print_totals(Summary *summary, double elapsed_s)
{
    AUTO_BUF Buf line = {0};
    buf_printf(&line, "%" PRId64 " job%s in %s", summary->total, summary->total == 1 ? "" : "s",
               duration_text(elapsed_s).text);
    const char *separator = ": ";
    for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        if (summary->outcomes[outcome] == 0)
            continue;
        buf_printf(&line, "%s%" PRId64 " %s", separator, summary->outcomes[outcome],
                   outcome_words[outcome]);
        separator = ", ";
    }
    if (summary->skipped)
        buf_printf(&line, "; %" PRId64 " skipped as up to date", summary->skipped);
    if (summary->grown)
        buf_printf(&line, "; %" PRId64 " grew", summary->grown);
    for (int kind = 0; kind < RESTART_KIND_COUNT; kind++) {
        if (summary->restarted[kind])
            buf_printf(&line, "; %" PRId64 " %s", summary->restarted[kind], restart_words[kind]);
    }
    say("%s.", buf_cstr(&line));

    if (summary->total <= LISTED_JOBS || summary->peaks_mib.count == 0)
        return;
    VEC_SORT(&summary->peaks_mib, compare_peaks);
    bool requests_differ = summary->least_request_mib != summary->most_request_mib;
    say("Peak memory: median %s, largest %s. Requested: %s%s%s.",
        mib_text(summary->peaks_mib.items[summary->peaks_mib.count / 2]).text,
        mib_text(VEC_LAST(&summary->peaks_mib)).text, mib_text(summary->least_request_mib).text,
        requests_differ ? " to " : "",
        requests_differ ? mib_text(summary->most_request_mib).text : "");
}

static void print_unlisted(const Summary *summary)
{
    VEC_EACH(removal, &summary->removals) {
        say("Job %s was removed: %s", job_id_text(removal->first).text, removal->reason);
        if (removal->count > 1)
            say("  So %s %" PRId64 " more.", removal->count > 2 ? "were" : "was",
                removal->count - 1);
    }
    if (summary->pending)
        say("%" PRId64 " job(s) have yet to enter the queue: see 'plimsoll why %s'",
            summary->pending, job_id_text(summary->first_pending).text);
    const int64_t *outcomes = summary->outcomes;
    int64_t unlisted = outcomes[FAILED] + outcomes[HELD] + outcomes[UNFINISHED] - summary->pending -
                       (int64_t)summary->troubled.count;
    const char *prefix = summary->of_htcondor ? "condor_" : "plimsoll ";
    if (unlisted > 0 && outcomes[HELD])
        say("%" PRId64
            " more did not succeed: see '%sq -hold' and '%shistory'. For all that are held for memory: %s",
            unlisted, prefix, prefix,
            summary->of_htcondor ? "plimsoll tend" : "plimsoll release -all --memory auto");
    else if (unlisted > 0)
        say("%" PRId64 " more did not succeed: see '%shistory %d'", unlisted, prefix,
            summary->troubled.items[0].id.cluster);
}

void summary_print(Summary *summary, double elapsed_s)
{
    VEC_SORT(&summary->first, compare_jobs);
    VEC_SORT(&summary->troubled, compare_jobs);
    const JobList *listed = summary->total <= LISTED_JOBS ? &summary->first : &summary->troubled;
    if (listed->count) {
        print_table(&summary->arena, listed);
        putchar('\n');
    }
    print_totals(summary, elapsed_s);
    AUTO_BUF Buf use = {0};
    if (summary->pool_use)
        pool_use_describe(summary->pool_use, elapsed_s, &use);
    out_write(&use);
    VEC_EACH(job, &summary->troubled)
        print_trouble(summary, job);

    print_unlisted(summary);
    if (summary->offers_rerun && summary->outcomes[SUCCEEDED] < summary->total)
        say("To run only what did not succeed: plimsoll run --failed");
    MAP_EACH(entry, &summary->warnings)
        say("Warning: %s", (const char *)entry->value);

    AUTO_BUF Buf advice = {0};
    survey_finish(summary->survey);
    /* The advice is lines for a submit file. */
    if (!summary->has_commands && advice_write_if_far_off(&advice, summary->survey)) {
        putchar('\n');
        out_write(&advice);
    }
}
