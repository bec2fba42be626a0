#include "policy/usage.h"

#include "base/units.h"
#include "classad/lines.h"

#include <math.h>

static void put_in_both(Ad *job, Ad *slot, const Name *name, Value value)
{
    ad_put(job, name, value);
    if (slot)
        ad_put(slot, name, value);
}

void usage_write_memory(Ad *job, Ad *slot, int64_t resident_kib, int64_t image_kib)
{
    put_in_both(job, slot, NAME("MemoryUsage"), value_int(divide_up(resident_kib, KIB)));
    put_in_both(job, slot, NAME("ResidentSetSize"), value_int(resident_kib));
    put_in_both(job, slot, NAME("ImageSize"), value_int(image_kib));

    /* Nothing is rounded here, but sites write rules on these to get round HTCondor's rounding. */
    ad_put(job, NAME("ResidentSetSize_RAW"), value_int(resident_kib));
    ad_put(job, NAME("ImageSize_RAW"), value_int(image_kib));
}

bool usage_is_memory_figure(const Name *name)
{
    return name_equal(name, NAME("MemoryUsage")) || name_equal(name, NAME("ResidentSetSize")) ||
           name_equal(name, NAME("ImageSize")) || name_equal(name, NAME("ResidentSetSize_RAW")) ||
           name_equal(name, NAME("ImageSize_RAW"));
}

int64_t usage_resident_kib(const Ad *job)
{
    const int64_t most = INT64_MAX / MIB;
    int64_t kib = ad_get_int(job, "ResidentSetSize", 0);
    if (kib > 0)
        return MIN(kib, most);
    int64_t mib = ad_get_int(job, "MemoryUsage", 0);
    return mib > 0 ? MIN(mib, most / KIB) * KIB : 0;
}

static Value thousandths(double number)
{
    return value_real(round(number * 1000) / 1000);
}

void usage_write(Ad *job, Ad *slot, const Usage *usage)
{
    usage_write_memory(job, slot, divide_up(usage->memory_bytes, KIB),
                       divide_up(MAX(usage->image_bytes, usage->memory_bytes), KIB));
    if (usage->disk_bytes) {
        Value disk_kib = value_int(divide_up(usage->disk_bytes, KIB));
        put_in_both(job, slot, NAME("DiskUsage"), disk_kib);
        ad_put(job, NAME("DiskUsage_RAW"), disk_kib);
    }
    ad_put(job, NAME("RemoteUserCpu"), thousandths(usage->user_cpu_seconds));
    ad_put(job, NAME("RemoteSysCpu"), thousandths(usage->system_cpu_seconds));
    if (usage->wait_seconds > 0)
        ad_put(job, NAME("PlimsollMemoryWait"), thousandths(usage->wait_seconds));
    if (usage->wall_seconds > 0) {
        double cpu_seconds = usage->user_cpu_seconds + usage->system_cpu_seconds;
        put_in_both(job, slot, NAME("CpusUsage"), thousandths(cpu_seconds / usage->wall_seconds));
    }
}

int64_t usage_waited_seconds(double wait_seconds)
{
    const double negligible_seconds = 0.1;
    return wait_seconds > 0 ? (int64_t)ceil(fmin(wait_seconds, INT32_MAX) - negligible_seconds) : 0;
}

void usage_discount_waiting(Ad *job, int64_t waited_seconds, int64_t now)
{
    static const char *const dates[] = {"JobCurrentStartDate", "JobCurrentStartExecutingDate",
                                        "EnteredCurrentStatus", "JobStartDate", "ShadowBday"};
    for (size_t i = 0; waited_seconds && i < COUNT_OF(dates); i++) {
        int64_t date = ad_get_int(job, dates[i], 0);
        if (date > 0)
            ad_set_int(job, dates[i], MIN(date, now - waited_seconds) + waited_seconds);
    }
}

void usage_format(Buf *out, const Usage *usage)
{
    AUTO_ARENA Arena arena = {0};
    Ad *figures = ad_new(&arena, NULL);
    usage_write(figures, NULL, usage);
    ad_store(out, figures);
}
