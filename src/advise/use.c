#include "advise/use.h"

#include "job/ladder.h"
#include "policy/excess.h"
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

static double last_run_s(const Ad *job, int64_t status)
{
    if (status == JOB_RUNNING || status == JOB_SUSPENDED) {
        double started = ad_get_real(job, "JobCurrentStartDate", 0);
        if (started > 0)
            return ad_get_real(job, "ServerTime", (double)clock_epoch_s()) - started;
    }
    double run_s = ad_get_real(job, "LastRemoteWallClockTime", -1);
    return run_s >= 0 ? run_s : ad_get_real(job, "RemoteWallClockTime", 0);
}

static bool ended_in_hold_for_memory(const Ad *job, int64_t status)
{
    bool removed_while_held =
        status == JOB_REMOVED && ad_get_int(job, "LastJobStatus", JOB_HELD) == JOB_HELD;
    if (status != JOB_HELD && !removed_while_held)
        return false;
    return hold_is_for_memory(job, HOLD_PRESENT) ||
           (removed_while_held && hold_is_for_memory(job, HOLD_LAST));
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
        .run_s = run_s > 0 ? (float)MIN(run_s, 1e10) : 0,
        .raised = ad_lookup(job, NAME("PlimsollFirstRequestMemory")),
        .automatic = ad_get_bool(job, "PlimsollAutoMemory", false),
    };

    /* Sites give their memory rules any code, so a run that ended over its slot counts too. */
    uint32_t limit_mib = slot_mib ? slot_mib : use.request_mib;
    bool cut_short = status == JOB_HELD || status == JOB_REMOVED || status == JOB_IDLE;
    if (cut_short &&
        ((limit_mib && use.peak_mib > limit_mib) || ended_in_hold_for_memory(job, status))) {
        use.peak_mib = MAX(use.peak_mib, limit_mib);
        use.kind = USE_STOPPED;
    } else {
        use.kind = status == JOB_COMPLETED ? USE_FINISHED : USE_UNFINISHED;
    }
    use.sampled = use.kind != USE_STOPPED && use.peak_mib && is_sampled(job, run_s);
    if (!use.peak_mib || (use.sampled && use.peak_mib < STARTUP_MIB))
        use.kind = USE_UNMEASURED;
    return use;
}

const char *use_kind_name(UseKind kind)
{
    static const char *const names[USE_KIND_COUNT] = {"unmeasured", "finished", "stopped",
                                                      "unfinished"};
    return names[kind];
}
