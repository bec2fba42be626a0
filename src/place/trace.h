/*
 * A run's use of memory against the time that it has worked. Unlike MemoryTimeline it leaves out
 * waits, holds means and not peaks, and is fine enough for a job of a few milliseconds.
 */
#pragma once

#include <stdint.h>

enum { TRACE_STEPS = 64 };

/* Zeroed, it is empty. Areas are MiB times milliseconds. */
typedef struct {
    int halvings; /* a step is 2 to this power, in milliseconds */
    int64_t length_ms;
    double area;
    float areas[TRACE_STEPS];
} Trace;

/* The job held `mib` from the end of the trace to `until_ms`. */
void trace_extend(Trace *trace, int64_t mib, int64_t until_ms);

/* The span must be within the trace, and not empty. */
double trace_mean_mib(const Trace *trace, double from_ms, double to_ms);
