#include "explain/answer.h"
#include "job/ladder.h"
#include "job/restarts.h"
#include "job/run.h"
#include "policy/excess.h"
#include "policy/usage.h"
#include "sizing/timeline.h"

#include <inttypes.h>
#include <time.h>

enum { FACT_COLUMN = 12 };

static void begin_fact(Page *page, const char *label)
{
    page_put(page, TONE_FAINT, "  %s", label);
    page_tab(page, FACT_COLUMN);
}

static void print_fact(Page *page, const char *label, const char *text)
{
    if (!text || !*text)
        return;
    begin_fact(page, label);
    page_line(page, TONE_PLAIN, "%s", text);
}

static void print_headline(const Answer *answer)
{
    const Ad *job = answer->question->job;
    Page *page = answer->page;
    bool finished = answer->status == JOB_COMPLETED || answer->status == JOB_REMOVED;
    page_put(page, TONE_STRONG, "Job %s %s %s", answer->id,
             answer->status == JOB_COMPLETED ? "has"
             : finished                      ? "was"
                                             : "is",
             job_status_word(answer->status));
    if (answer->status == JOB_COMPLETED && ad_get_bool(job, "ExitBySignal", false))
        page_put(page, TONE_ALERT, ", killed by signal %" PRId64, ad_get_int(job, "ExitSignal", 0));
    else if (answer->status == JOB_COMPLETED && ad_get_bool(job, ATTR_SKIPPED, false))
        page_put(page, TONE_STRONG, " without running, since its outputs were up to date");
    else if (answer->status == JOB_COMPLETED && ad_has(job, "ExitCode"))
        page_put(page, TONE_STRONG, ", with exit code %" PRId64, ad_get_int(job, "ExitCode", 0));

    time_t since = ad_get_int(job, "EnteredCurrentStatus", 0);
    struct tm local;
    char date[64];
    if (since > 0 && localtime_r(&since, &local) && strftime(date, sizeof date, "%F %T", &local)) {
        page_put(page, TONE_FAINT, "  (%s %s", finished ? "at" : "since", date);
        if (answer->question->now > since)
            page_put(page, TONE_FAINT, ", %s ago",
                     duration_text((double)(answer->question->now - since)).text);
        page_put(page, TONE_FAINT, ")");
    }
    page_end_line(page);
}

/* `prefix` is "Hold", "LastHold" or "Vacate". Returns whether the ad has such a reason. */
static bool print_coded_reason(const Answer *answer, const char *label, const char *prefix)
{
    const Ad *job = answer->question->job;
    Arena *arena = answer->arena;
    const char *reason = ad_get_string(job, arena_printf(arena, "%sReason", prefix), "");
    int64_t code = ad_get_int(job, arena_printf(arena, "%sReasonCode", prefix), 0);
    int64_t subcode = ad_get_int(job, arena_printf(arena, "%sReasonSubCode", prefix), 0);
    if (!*reason && !code)
        return false;
    if (strcmp(prefix, "Hold") != 0)
        reason = arena_cstr(arena, reason_without_command(str_from(reason)));
    print_fact(answer->page, label, *reason ? reason : "no reason was recorded");
    begin_fact(answer->page, "");
    page_line(answer->page, TONE_FAINT, "code %" PRId64 ", subcode %" PRId64, code, subcode);
    return true;
}

static void print_reasons(const Answer *answer)
{
    const Ad *job = answer->question->job;
    if (answer->status == JOB_HELD) {
        print_coded_reason(answer, "Reason", "Hold");
        print_fact(answer->page, "", ad_get_string(job, "PlimsollAdvice", NULL));
        return;
    }
    if (answer->status == JOB_REMOVED)
        print_fact(answer->page, "Reason", ad_get_string(job, "RemoveReason", NULL));
    if (!print_coded_reason(answer, "Was held", "LastHold") && answer->status != JOB_REMOVED)
        print_coded_reason(answer, "Evicted", "Vacate");
}

static void print_command(const Answer *answer)
{
    const Ad *job = answer->question->job;
    const char *program = ad_get_string(job, "Cmd", NULL);
    const char *arguments = ad_get_string(job, "Arguments", ad_get_string(job, "Args", ""));
    if (program)
        print_fact(
            answer->page, "Command",
            arena_printf(answer->arena, "%s%s%s", program, *arguments ? " " : "", arguments));
}

static void print_runs(const Answer *answer)
{
    const Ad *job = answer->question->job;
    Restarts restarts = job_restarts(job);
    const struct {
        int64_t count;
        const char *noun, *cause;
    } tallies[] = {
        {ad_get_int(job, "NumJobStarts", 0), "start", ""},
        {ad_get_int(job, "NumHolds", 0), "hold", ""},
        {restarts.of[RESTART_LARGER], "larger restart", ""},
        {restarts.of[RESTART_FOR_ROOM], "restart", " for lack of room"},
        {restarts.of[RESTART_AFTER_WAIT], "restart", " since it failed after waiting for memory"},
        {ad_get_int(job, "PlimsollGrowths", 0), "in-place raise", ""},
    };
    AUTO_BUF Buf text = {0};
    for (size_t i = 0; i < COUNT_OF(tallies); i++) {
        if (tallies[i].count > 0)
            buf_printf(&text, "%s%s%s", text.len ? ", " : "",
                       counted((size_t)tallies[i].count, tallies[i].noun).text, tallies[i].cause);
    }
    const char *host = ad_get_string(job, "RemoteHost", ad_get_string(job, "LastRemoteHost", NULL));
    if (host && text.len)
        buf_printf(&text, "; %s on %s", answer->status == JOB_RUNNING ? "now" : "last", host);
    print_fact(answer->page, "So far", buf_cstr(&text));
}

static void print_memory(const Answer *answer)
{
    const Ad *job = answer->question->job;
    Page *page = answer->page;
    int64_t raw_kib = ad_get_int(job, "ResidentSetSize_RAW", 0);
    int64_t peak_mib = divide_up(raw_kib > 0 ? raw_kib : usage_resident_kib(job), KIB);
    int64_t request_mib = job_request_mib(job, answer->question->now);
    int64_t slot_mib = ad_get_int(job, "MemoryProvisioned", 0);

    begin_fact(page, "Memory");
    if (request_mib)
        page_put(page, TONE_PLAIN, "requests %" PRId64 " MB", request_mib);
    else
        page_put(page, TONE_ALERT, "has no usable request");
    if (peak_mib)
        page_put(page, TONE_PLAIN, "; peaked at %" PRId64 " MB", peak_mib);
    if (peak_mib && slot_mib > 0)
        page_put(page, TONE_PLAIN, ", %.0f%% of its %" PRId64 " MB slot",
                 100.0 * (double)peak_mib / (double)slot_mib, slot_mib);
    page_end_line(page);

    Timeline timeline;
    if (timeline_parse(str_from(ad_get_string(job, "MemoryTimeline", "")), &timeline)) {
        AUTO_BUF Buf line = {0};
        timeline_sparkline(&line, &timeline, slot_mib);
        begin_fact(page, "");
        page_put(page, TONE_PLAIN, "%s", buf_cstr(&line));
        page_line(page, TONE_FAINT, "  over %s",
                  duration_text((double)timeline.step_ms * timeline.count / 1000).text);
    }
}

static void print_lease(const Answer *answer)
{
    const Ad *job = answer->question->job;
    int64_t lease_mib = ad_get_int(job, "PlimsollLease", 0);
    if (lease_mib > 0)
        print_fact(answer->page, "Lease",
                   arena_printf(answer->arena,
                                "%" PRId64 " MB, of which it uses %" PRId64 " MB now (%s)",
                                lease_mib, ad_get_int(job, "MemoryInUse", 0),
                                ad_get_string(job, "PlimsollTerms", "")));
    else if (ad_has(job, "PlimsollReserved"))
        print_fact(answer->page, "Lease", "none: since its restart, its whole request is reserved");
    int64_t slot_mib = ad_get_int(job, "MemoryProvisioned", 0);
    if (lease_mib > job_request_mib(job, answer->question->now) && !ad_has(job, "PlimsollLoan"))
        print_fact(answer->page, "",
                   arena_printf(answer->arena,
                                "its request is rounded up to a limit of %" PRId64 " MB",
                                slot_mib));

    double waited_s = job_memory_wait_s(job);
    if (ad_get_bool(job, "PlimsollWaitsForMemory", false))
        print_fact(answer->page, "Waits",
                   "for room to grow; it is paused until other jobs end or shrink");
    print_fact(answer->page, "Others", answer_neighbours_text(answer));
    if (waited_s > 0)
        print_fact(
            answer->page, "Waited",
            arena_printf(answer->arena, "%s for room to grow", duration_text(waited_s).text));
}

static void print_ladder(const Answer *answer)
{
    const Ad *job = answer->question->job;
    AUTO_BUF Buf text = {0};
    if (ladder_exists(job)) {
        LadderPreview ladder = ladder_preview(job, answer->question->now);
        ladder_format(&text, &ladder);
        buf_add_cstr(&text, ladder.count ? "" : ", with no step left");
    } else if (ad_get_bool(job, "PlimsollAutoMemory", false)) {
        buf_add_cstr(&text, "automatic, sized from its finished siblings");
    }
    int64_t first_mib = ad_get_int(job, "PlimsollFirstRequestMemory", 0);
    if (text.len && first_mib > 0)
        buf_printf(&text, " (it began at %" PRId64 " MB)", first_mib);
    print_fact(answer->page, "Retries", buf_cstr(&text));
}

/* What warn-only rules would have done in its time, which the rules as they are now may not show.
 */
static void print_warnings(const Answer *answer)
{
    const Expr *notes = ad_get_expr(answer->question->job, "PlimsollWarnings");
    if (notes && notes->kind == EXPR_RECORD)
        VEC_EACH(note, &notes->record->attrs)
            print_fact(answer->page, "Warned",
                       ad_get_string(notes->record, note->name->text.ptr, NULL));
}

void answer_facts(Answer *answer)
{
    print_headline(answer);
    page_end_line(answer->page);
    print_reasons(answer);
    print_fact(answer->page, "Owner", ad_get_string(answer->question->job, "Owner", NULL));
    print_command(answer);
    print_runs(answer);
    print_memory(answer);
    print_lease(answer);
    print_ladder(answer);
    print_warnings(answer);
    if (ad_get_int(answer->question->job, "JobStatus", JOB_IDLE) != JOB_IDLE)
        print_fact(answer->page, "Still",
                   ad_get_string(answer->question->job, "PlimsollWaitReason", NULL));
}
