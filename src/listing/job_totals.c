#include "listing/job_totals.h"

#include "listing/selection.h"

#include <inttypes.h>

static const struct {
    JobStatus status;
    const char *word;
    const char *attribute;
} STATES[] = {
    {JOB_COMPLETED, "completed", "Completed"},
    {JOB_REMOVED, "removed", "Removed"},
    {JOB_IDLE, "idle", "Idle"},
    {JOB_RUNNING, "running", "Running"},
    {JOB_HELD, "held", "Held"},
    {JOB_SUSPENDED, "suspended", "Suspended"},
};

bool job_is_manager(const Ad *job)
{
    return int_of(job, NAME("JobUniverse"), 0) == UNIVERSE_SCHEDULER;
}

JobStatus job_state_of(const Ad *job)
{
    int64_t status = int_of(job, NAME("JobStatus"), 0);
    if (status == JOB_TRANSFERRING_OUTPUT)
        return JOB_RUNNING;
    return (JobStatus)(status > 0 && status < JOB_STATUS_COUNT ? status : 0);
}

void job_totals_add(JobTotals *totals, const Ad *job)
{
    (job_is_manager(job) ? totals->managers : totals->jobs)[job_state_of(job)]++;
}

static int64_t sum(const int64_t counts[JOB_STATUS_COUNT])
{
    int64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(STATES); i++)
        total += counts[STATES[i].status];
    return total;
}

void job_totals_write(Buf *out, const JobTotals *totals, const char *whom)
{
    buf_printf(out, "Total for %s: %" PRId64 " jobs", whom, sum(totals->jobs));
    for (size_t i = 0; i < COUNT_OF(STATES); i++)
        buf_printf(out, "%s %" PRId64 " %s", i ? "," : ";", totals->jobs[STATES[i].status],
                   STATES[i].word);
    buf_add_char(out, '\n');
}

Ad *job_totals_ad(Arena *arena, const JobTotals *totals)
{
    Ad *ad = ad_new(arena, NULL);
    ad_set_string(ad, "MyType", "Summary");
    ad_set_int(ad, "Jobs", sum(totals->jobs));
    ad_set_int(ad, "SchedulerJobs", sum(totals->managers));
    for (size_t i = 0; i < COUNT_OF(STATES); i++) {
        JobStatus status = STATES[i].status;
        ad_set_int(ad, STATES[i].attribute, totals->jobs[status]);
        if (status != JOB_SUSPENDED)
            ad_set_int(ad, arena_printf(arena, "Scheduler%s", STATES[i].attribute),
                       totals->managers[status]);
    }
    return ad;
}
