#include "place/gain.h"

#include "place/node.h"

#include <math.h>

/* Of the memory that the banker leaves, the share that jobs are found to fill in simulation. */
#define FILL 0.8

/* For a group whose run time is not known, which matters only beside other groups. */
#define UNKNOWN_RUN_MS 60000.0

static double most_at_once(const Amounts *total, const Amounts *need, const GainGroup *group)
{
    int64_t count = group->most_at_once ? MIN(group->count, group->most_at_once) : group->count;
    for (int i = 0; i < MAX_RESOURCES; i++) {
        if (need->of[i] > 0)
            count = MIN(count, total->of[i] / need->of[i]);
    }
    return (double)MAX(count, 1);
}

/* One job must be able to reach its request, and the others share the rest. */
static double packed_at_once(const Amounts *total, const GainGroup *group)
{
    const Forecast *forecast = group->forecast;
    int64_t used_mib =
        forecast->finished ? (int64_t)forecast_mean_mib(forecast) : forecast->seen_mib;
    if (!forecast->finished && used_mib == 0)
        return 0;
    Amounts need = group->need;
    double rest_mib = (double)(total->of[RESOURCE_MEMORY] - need.of[RESOURCE_MEMORY]);
    need.of[RESOURCE_MEMORY] = 0;
    return fmin(1 + FILL * rest_mib / (double)lease_snug_mib(used_mib),
                most_at_once(total, &need, group));
}

double gain_estimate(const Amounts *total, const GainGroup *groups, size_t count)
{
    double reserved_ms = 0, packed_ms = 0;
    for (const GainGroup *group = groups; group < groups + count; group++) {
        const Forecast *forecast = group->forecast;
        double run_ms = forecast->finished ? forecast_run_ms(forecast) : UNKNOWN_RUN_MS;
        double at_once = most_at_once(total, &group->need, group);
        reserved_ms += run_ms * (double)group->count / at_once;
        packed_ms += run_ms * (double)group->count / fmax(packed_at_once(total, group), at_once);
    }
    return packed_ms > 0 ? reserved_ms / packed_ms : 1;
}
