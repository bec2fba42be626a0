#include "job/pacing.h"

#include "policy/calendar.h"

int64_t job_most_at_once(const Ad *job)
{
    int64_t time;
    Error ignored;
    if (calendar_timing(job, ad_get_int(job, "QDate", 0), &time, &ignored) != START_ANY_TIME)
        return 1;
    const char *limit = "JobMaterializeLimit";
    return ad_has(job, limit) ? MAX(ad_get_int(job, limit, 0), 1) : 0;
}
