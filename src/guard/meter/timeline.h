/* A run's memory over time, in bounded space: when it is full, each two steps become one. */
#pragma once

#include "base/buf.h"

enum { TIMELINE_STEPS = 64 };

/* Zeroed, it is empty. */
typedef struct {
    int halvings;
    size_t count;
    int64_t last_mib;
    int64_t peaks_mib[TIMELINE_STEPS];
} Timeline;

/* `age_ms` never goes back. A step with no reading has the value of the reading before it. */
void timeline_add(Timeline *timeline, int64_t age_ms, int64_t bytes);

/* "STEP_MS:MiB,MiB,..." */
void timeline_format(Buf *out, const Timeline *timeline);
