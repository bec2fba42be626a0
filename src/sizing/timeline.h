/* A run's memory over time, as the job attribute MemoryTimeline holds it: "STEP_MS:MiB,MiB,...". */
#pragma once

#include "base/buf.h"

enum { TIMELINE_MAX_POINTS = 64 };

typedef struct {
    int64_t step_ms;
    int64_t peak_mib[TIMELINE_MAX_POINTS]; /* the highest use within each step */
    int count;                             /* at least 1 */
} Timeline;

/* `text` is the string's content, without quotes. */
bool timeline_parse(Str text, Timeline *timeline);

int64_t timeline_peak_mib(const Timeline *timeline);

/* Appends a block character for each point. A full one is `top_mib`, or the peak if that is more.
 */
void timeline_sparkline(Buf *out, const Timeline *timeline, int64_t top_mib);
