#include "cli/node_waits.h"

void node_waits_add(NodeWaits *waits, Arena *arena, const Ad *job)
{
    int64_t queued = ad_get_int(job, "QDate", 0), started = ad_get_int(job, "JobStartDate", queued);
    int64_t ended = ad_get_int(job, "EnteredCurrentStatus", started);
    VEC_PUSH_IN(arena, waits, (NodeChange){queued, 1, 0});
    VEC_PUSH_IN(arena, waits, (NodeChange){started, -1, 1});
    VEC_PUSH_IN(arena, waits, (NodeChange){ended, 0, -1});
}

static int compare_times(const void *a, const void *b)
{
    const NodeChange *first = a, *second = b;
    return (first->at > second->at) - (first->at < second->at);
}

int64_t node_waits_seconds(NodeWaits *waits)
{
    VEC_SORT(waits, compare_times);
    int64_t seconds = 0, waiting = 0, running = 0, since = 0;
    VEC_EACH(change, waits) {
        seconds += waiting > 0 && running > 0 ? change->at - since : 0;
        since = change->at;
        waiting += change->waiting;
        running += change->running;
    }
    return seconds;
}
