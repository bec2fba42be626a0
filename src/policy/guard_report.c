#include "policy/guard_report.h"

#include "base/job_id.h"

static bool number_between(Str text, Str before, Str after, int64_t *number)
{
    ptrdiff_t start = str_find(text, before);
    text = start < 0 ? STR("") : str_skip(text, (size_t)start + before.len);
    ptrdiff_t end = str_find(text, after);
    return end > 0 && str_to_int(str_slice(text, 0, (size_t)end), number) && *number > 0 &&
           *number <= INT32_MAX;
}

static bool read_reason(const Ad *job, const char *attribute, Overrun *overrun)
{
    Str reason = str_from(ad_get_string(job, attribute, ""));
    return number_between(reason, STR(STOP_REASON_BEFORE_LIMIT), STR(STOP_REASON_BEFORE_USAGE),
                          &overrun->limit_mib) &&
           number_between(reason, STR(STOP_REASON_BEFORE_USAGE), STR(STOP_REASON_AFTER_USAGE),
                          &overrun->used_mib);
}

bool guard_report_hold(const Ad *job, Overrun *overrun)
{
    return read_reason(job, "HoldReason", overrun);
}

static int64_t bounded(int64_t figure)
{
    return MIN(MAX(figure, 0), INT32_MAX);
}

int64_t guard_report_stop(const Ad *job, const char *member)
{
    const Expr *stop = ad_lookup(job, NAME(ATTR_GUARD_STOP));
    return stop && stop->kind == EXPR_RECORD ? bounded(ad_get_int(stop->record, member, 0)) : 0;
}

int64_t guard_report_peak_mib(const Ad *job)
{
    int64_t peak_mib = bounded(ad_get_int(job, ATTR_GUARD_PEAK, 0));
    int64_t stopped_mib = guard_report_stop(job, "Used");
    Overrun overrun;
    if (ad_get_int(job, "JobStatus", 0) != JOB_COMPLETED &&
        (guard_report_hold(job, &overrun) || read_reason(job, "LastHoldReason", &overrun)))
        stopped_mib = MAX(stopped_mib, overrun.used_mib);
    return MAX(peak_mib, stopped_mib);
}

/* A run that HTCondor ended, or that goes on, may have got past the guard's last word. */
static void apply_peak(Ad *seen, int64_t peak_mib)
{
    int64_t sampled_kib =
        ad_get_int(seen, "ResidentSetSize_RAW", ad_get_int(seen, "ResidentSetSize", 0));
    bool is_final = ad_get_int(seen, "JobStatus", 0) == JOB_COMPLETED &&
                    peak_mib > guard_report_stop(seen, "Used");
    if (!is_final)
        peak_mib = MAX(peak_mib, bounded(sampled_kib / KIB));
    ad_set_int(seen, "MemoryUsage", peak_mib);
    ad_set_int(seen, "ResidentSetSize", peak_mib * KIB);
    ad_set_int(seen, "ResidentSetSize_RAW", peak_mib * KIB);
}

const Ad *guard_report_apply(Arena *arena, const Ad *job)
{
    int64_t peak_mib = guard_report_peak_mib(job);
    const char *program = ad_get_string(job, ATTR_OWN_CMD, NULL);
    if (!peak_mib && !program)
        return job;

    Ad *seen = ad_new(arena, job);
    if (program)
        ad_set_string(seen, "Cmd", program);
    if (peak_mib)
        apply_peak(seen, peak_mib);
    if (ad_has(job, ATTR_GUARD_TIMELINE))
        ad_set_string(seen, "MemoryTimeline", ad_get_string(job, ATTR_GUARD_TIMELINE, ""));
    return seen;
}
