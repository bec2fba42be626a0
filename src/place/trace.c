#include "place/trace.h"

#include "base/alloc.h"

static void halve(Trace *trace)
{
    for (int i = 0; i < TRACE_STEPS; i++)
        trace->areas[i] = i < TRACE_STEPS / 2 ? trace->areas[2 * i] + trace->areas[2 * i + 1] : 0;
    trace->halvings++;
}

void trace_extend(Trace *trace, int64_t mib, int64_t until_ms)
{
    while (until_ms > (int64_t)TRACE_STEPS << trace->halvings)
        halve(trace);
    while (trace->length_ms < until_ms) {
        int64_t step = trace->length_ms >> trace->halvings;
        int64_t end_ms = MIN((step + 1) << trace->halvings, until_ms);
        double area = (double)mib * (double)(end_ms - trace->length_ms);
        trace->areas[step] += (float)area;
        trace->area += area;
        trace->length_ms = end_ms;
    }
}

double trace_mean_mib(const Trace *trace, double from_ms, double to_ms)
{
    double step_ms = (double)((int64_t)1 << trace->halvings), area = 0;
    for (int step = (int)(from_ms / step_ms); step < TRACE_STEPS && step * step_ms < to_ms;
         step++) {
        double begin_ms = step * step_ms,
               end_ms = MIN(begin_ms + step_ms, (double)trace->length_ms);
        area += trace->areas[step] * (MIN(end_ms, to_ms) - MAX(begin_ms, from_ms)) /
                (end_ms - begin_ms);
    }
    return area / (to_ms - from_ms);
}
