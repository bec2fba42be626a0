#include "job/restarts.h"

/* The ad may come from a file. */
static int64_t count_of(const Ad *job, const char *name)
{
    int64_t count = ad_get_int(job, name, 0);
    return MIN(MAX(count, 0), INT32_MAX);
}

/* Where they were not counted, a request that rose, and not in place, rose by restarts. */
static int64_t larger_restarts(const Ad *job, int64_t retries)
{
    if (ad_has(job, ATTR_LARGER_RESTARTS))
        return count_of(job, ATTR_LARGER_RESTARTS);
    bool rose_otherwise = ad_has(job, "PlimsollGrowths") || ad_has(job, "PlimsollRerunAfterWait");
    return ad_has(job, "PlimsollFirstRequestMemory") && !rose_otherwise ? retries : 0;
}

Restarts job_restarts(const Ad *job)
{
    int64_t retries = count_of(job, "PlimsollRetries");
    int64_t larger = larger_restarts(job, retries);
    int64_t for_room = MAX(retries - larger, 0);
    int64_t after_wait = ad_get_bool(job, "PlimsollRerunAfterWait", false);
    int64_t for_memory = larger + for_room + after_wait;
    int64_t other = MAX(count_of(job, "NumJobStarts") - 1 - for_memory, 0);
    return (Restarts){{larger, for_room, after_wait, other}, for_memory + other};
}

/* A run's wait is added to the sum when the run ends. */
double job_memory_wait_s(const Ad *job)
{
    double ended_s = ad_get_real(job, ATTR_CUMULATIVE_WAIT, 0);
    double latest_s = ad_get_real(job, "PlimsollMemoryWait", 0);
    return ad_has(job, "PlimsollStartMs") ? ended_s + latest_s : MAX(ended_s, latest_s);
}
