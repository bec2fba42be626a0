/* The meter that needs only /proc. It chooses when the cheap figures will do, and when to count. */
#pragma once

#include "guard/meter/hidden.h"
#include "guard/meter/pace.h"
#include "guard/meter/tally.h"

typedef struct {
    int64_t counter_error_bytes; /* of each of the kernel's cheap figures */

    /* Private. */
    Tally tally;
    Segments segments;
    HiddenMemory hidden;
    int64_t began_ns, census_spent_ns, census_rest_until_ns;
    int64_t census_at_ns, least_at_census_bytes;
} ProcfsMeter;

/* Call this just before a job starts. A zeroed one is ready for it. */
void procfs_meter_reset(ProcfsMeter *meter, const Tree *tree);
void procfs_meter_free(ProcfsMeter *meter);

/* As gauge_read. */
Bounds procfs_meter_read(ProcfsMeter *meter, Tree *tree, int64_t limit_bytes, const Pace *pace);
