#include "policy/probe.h"

#include "policy/usage.h"

Probe probe_new(const Subject *subject, Arena *arena)
{
    int64_t image_kib = ad_get_int(subject->job, "ImageSize", 0);
    Probe probe = {
        .pass = {.subject = *subject, .arena = arena, .is_trial = true},
        .job = ad_new(arena, subject->job),
        .slot = subject->slot ? ad_new(arena, subject->slot) : NULL,
        .resident_kib = usage_resident_kib(subject->job),
        .image_kib = MAX(0, MIN(image_kib, HUGE_USAGE_KIB)),
    };
    probe.pass.subject.job = probe.job;
    probe.pass.subject.slot = probe.slot;
    return probe;
}

void probe_set(Probe *probe, int64_t resident_kib, int64_t image_kib)
{
    usage_write_memory(probe->job, probe->slot, resident_kib, image_kib);
}

int64_t probe_bisect(UsageTest *test, void *context, int64_t low, int64_t high)
{
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if (test(context, middle))
            high = middle;
        else
            low = middle;
    }
    return high;
}
