#include "job/tally.h"

void tally_add(Tally *sum, const Tally *part, int sign)
{
    sum->submitted += sign * part->submitted;
    sum->skipped += sign * part->skipped;
    sum->pending += sign * part->pending;
    for (int status = 0; status < JOB_STATUS_COUNT; status++)
        sum->queued[status] += sign * part->queued[status];
    sum->stalled += sign * part->stalled;
    sum->managers += sign * part->managers;
    sum->succeeded += sign * part->succeeded;
    sum->failed += sign * part->failed;
    sum->removed += sign * part->removed;
    sum->retried += sign * part->retried;
}

int64_t tally_in_queue(const Tally *tally)
{
    int64_t count = 0;
    for (int status = 0; status < JOB_STATUS_COUNT; status++)
        count += tally->queued[status];
    return count;
}
