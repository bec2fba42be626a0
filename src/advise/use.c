#include "advise/use.h"

#include "advise/interruption.h"
#include "job/ladder.h"
#include "policy/guard_report.h"
#include "sys/clock.h"

#include <math.h>

/* By default a starter reports 8 s into a run, and then every 300 s. */
enum { SECOND_REPORT_S = 308 };

/* A shell, an interpreter or a program that has yet to read its input holds less than this. */
enum { STARTUP_MIB = 32 };

/* Sizes are capped at a petabyte. */
static uint32_t whole_mib(double mib)
{
    return mib > 0 ? (uint32_t)ceil(MIN(mib, 1 << 30)) : 0;
}

/* The schedd rounds ResidentSetSize up by as much as a half, and keeps the true figure aside. */
static uint32_t peak_mib(const Ad *job)
{
    double mib = ad_get_real(job, "ResidentSetSize_RAW", 0) / KIB;
    if (mib <= 0)
        mib = ad_get_real(job, "MemoryUsage", 0);
    return whole_mib(mib > 0 ? mib : ad_get_real(job, "ResidentSetSize", 0) / KIB);
}

/* A request that is an expression of MemoryUsage no longer gives what it gave at the start. */
static uint32_t request_mib(const Ad *job, uint32_t slot_mib)
{
    const Expr *request = ad_lookup(job, NAME("RequestMemory"));
    if (slot_mib && (!request || request->kind != EXPR_LITERAL))
        return slot_mib;
    return whole_mib((double)job_request_mib(job, 0));
}

static bool is_running(int64_t status)
{
    return status == JOB_RUNNING || status == JOB_SUSPENDED;
}

static double last_run_s(const Ad *job, int64_t status)
{
    double started = is_running(status) ? ad_get_real(job, "JobCurrentStartDate", 0) : 0;
    if (started > 0)
        return ad_get_real(job, "ServerTime", (double)clock_epoch_s()) - started;
    double run_s = ad_get_real(job, "LastRemoteWallClockTime", -1);
    if (run_s >= 0)
        return run_s;
    /* Older HTCondors show a finished job's last run only as the time that was not thrown away. */
    double total_s = ad_get_real(job, "RemoteWallClockTime", 0);
    bool ran_again = status == JOB_COMPLETED && ad_get_int(job, "NumJobStarts", 0) > 1;
    run_s = ran_again ? ad_get_real(job, "CommittedTime", 0) : 0;
    return run_s > 0 ? MIN(run_s, total_s) : total_s;
}

static float seconds_of(double seconds)
{
    return seconds > 0 ? (float)MIN(seconds, 1e10) : 0;
}

static bool was_stopped_by_hand(const Ad *job, int64_t status)
{
    int64_t last_status = ad_get_int(job, "LastJobStatus", 0);
    if (status == JOB_HELD || last_status == JOB_HELD)
        return job_hold_kind(job) == INTERRUPTED_BY_PERSON;
    /* A log shows the eviction that a removal causes, and so a moment of being idle. */
    return (is_running(last_status) || ad_lookup(job, NAME(ATTR_LOGGED_LAST_RUN_LOST))) &&
           str_starts_with(str_from(ad_get_string(job, "RemoveReason", "")), STR("via condor_rm"));
}

/* Sites give their memory rules any code, so a run that ended over its slot counts too. */
static bool last_run_was_lost(const Ad *job, int64_t status, bool over_limit)
{
    if (status != JOB_HELD && status != JOB_REMOVED && status != JOB_IDLE)
        return false;
    over_limit = over_limit && !was_stopped_by_hand(job, status);
    if (over_limit || ad_lookup(job, NAME(ATTR_LOGGED_LAST_RUN_LOST)))
        return over_limit || ad_get_bool(job, ATTR_LOGGED_LAST_RUN_LOST, false);
    bool held_since_run =
        status == JOB_HELD ||
        ad_get_int(job, "LastJobStatus", status == JOB_REMOVED ? JOB_HELD : 0) == JOB_HELD;
    return held_since_run && job_hold_kind(job) == INTERRUPTED_FOR_MEMORY;
}

/* The size of the slots that a job outgrew. An ad keeps no list of them. */
static double outgrown_mib(const Ad *job, const JobUse *use, uint32_t limit_mib, int64_t stops)
{
    double first_mib = whole_mib(ad_get_real(job, "PlimsollFirstRequestMemory", 0));
    if (first_mib > 0) /* the mean of even steps from the first request to the last */
        return first_mib + MAX(limit_mib - first_mib, 0) * (double)(stops - 1) / 2 / (double)stops;
    int64_t named_mib = interruption_limit_mib(ad_get_string(job, "LastHoldReason", NULL));
    if (named_mib)
        return whole_mib((double)named_mib);
    /* A slot that would have held the job's peak was not the one that it outgrew, if it was raised.
     */
    bool was_raised = ad_get_int(job, "RetryRequestMemoryIndex", 0) > 0 ||
                      strcasestr(ad_get_string(job, "EditedClusterAttrs", ""), "RequestMemory");
    return was_raised && use->peak_mib ? MIN(limit_mib, use->peak_mib) : limit_mib;
}

/* Returns how long the runs before the last lasted that were stopped for memory. */
static double find_lost_runs(JobUse *use, const Ad *job, uint32_t limit_mib, double earlier_s)
{
    if (ad_lookup(job, NAME(ATTR_LOGGED_LAST_RUN_LOST))) {
        double lost_s = ad_get_real(job, ATTR_LOGGED_LOST_SECONDS, -1);
        use->stopped_earlier = lost_s >= 0;
        use->lost_mib_s =
            (float)MIN(MAX(ad_get_real(job, ATTR_LOGGED_LOST_MIB_SECONDS, 0), 0), 1e20);
        return MAX(lost_s, 0);
    }
    int64_t earlier_runs = MAX(ad_get_int(job, "NumJobStarts", earlier_s > 0 ? 2 : 1), 1) - 1;
    if (!earlier_runs)
        return 0;
    int64_t stops = -(use->kind == USE_STOPPED);
    Interruptions interruptions = job_interruptions(job);
    VEC_EACH(each, &interruptions)
        stops += each->kind == INTERRUPTED_FOR_MEMORY ? each->times : 0;
    stops = MIN(stops, earlier_runs);
    if (stops <= 0)
        return 0;
    double lost_s = earlier_s * (double)stops / (double)earlier_runs;
    use->stopped_earlier = true;
    use->lost_mib_s = (float)(lost_s * outgrown_mib(job, use, limit_mib, stops));
    return lost_s;
}

/* HTCondor's schedd rounds the figure, and keeps no timeline. A guard misses no peak. */
static bool is_sampled(const Ad *job, double run_s)
{
    if (run_s >= SECOND_REPORT_S || ad_lookup(job, NAME(ATTR_GUARD_PEAK)))
        return false;
    int64_t raw_kib = ad_get_int(job, "ResidentSetSize_RAW", 0);
    return ad_lookup(job, NAME(ATTR_LOGGED_BY_HTCONDOR)) ||
           (raw_kib && raw_kib != ad_get_int(job, "ResidentSetSize", 0) &&
            !ad_lookup(job, NAME("MemoryTimeline")));
}

JobUse job_use(const Ad *job)
{
    int64_t status = ad_get_int(job, "JobStatus", JOB_COMPLETED);
    uint32_t slot_mib = whole_mib(ad_get_real(job, "MemoryProvisioned", 0));
    double run_s = last_run_s(job, status);
    JobUse use = {
        .id = {(int32_t)ad_get_int(job, "ClusterId", 0), (int32_t)ad_get_int(job, "ProcId", 0)},
        .peak_mib = peak_mib(job),
        .request_mib = request_mib(job, slot_mib),
        .run_s = seconds_of(run_s),
        .raised = ad_lookup(job, NAME("PlimsollFirstRequestMemory")),
        .automatic = ad_get_bool(job, "PlimsollAutoMemory", false),
    };

    uint32_t limit_mib = slot_mib ? slot_mib : use.request_mib;
    if (last_run_was_lost(job, status, limit_mib && use.peak_mib > limit_mib)) {
        use.peak_mib = MAX(use.peak_mib, limit_mib);
        use.kind = USE_STOPPED;
    } else {
        use.kind = status == JOB_COMPLETED ? USE_FINISHED : USE_UNFINISHED;
    }
    /* HTCondor adds a run to RemoteWallClockTime only when it is over. */
    double earlier_s =
        seconds_of(ad_get_real(job, "RemoteWallClockTime", 0) -
                   (is_running(status) && ad_has(job, "JobCurrentStartDate") ? 0 : run_s));
    double lost_s = find_lost_runs(&use, job, limit_mib, earlier_s);
    use.earlier_s = seconds_of(earlier_s - lost_s);

    use.sampled = use.kind != USE_STOPPED && use.peak_mib && is_sampled(job, run_s);
    if (!use.peak_mib || (use.sampled && use.peak_mib < STARTUP_MIB))
        use.kind = USE_UNMEASURED;
    if (use.kind == USE_UNMEASURED && lost_s > 0 && use.lost_mib_s >= lost_s) {
        /* All that is known of it is the slot that it outgrew. */
        uint32_t outgrown = whole_mib(round(use.lost_mib_s / lost_s));
        use = (JobUse){use.id, outgrown, outgrown, seconds_of(lost_s), .kind = USE_STOPPED};
    }
    return use;
}

const char *use_kind_name(UseKind kind)
{
    static const char *const names[USE_KIND_COUNT] = {"unmeasured", "finished", "stopped",
                                                      "unfinished"};
    return names[kind];
}
