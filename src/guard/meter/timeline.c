#include "guard/meter/timeline.h"

#include "base/units.h"

enum { FIRST_STEP_MS = 100 };

static int64_t step_ms(const Timeline *timeline)
{
    return (int64_t)FIRST_STEP_MS << timeline->halvings;
}

static void halve(Timeline *timeline)
{
    int64_t *peaks = timeline->peaks_mib;
    for (size_t i = 0; i < TIMELINE_STEPS / 2; i++)
        peaks[i] = MAX(peaks[2 * i], peaks[2 * i + 1]);
    timeline->count = TIMELINE_STEPS / 2;
    timeline->halvings++;
}

void timeline_add(Timeline *timeline, int64_t age_ms, int64_t bytes)
{
    while (age_ms / step_ms(timeline) >= (int64_t)timeline->count) {
        if (timeline->count == TIMELINE_STEPS)
            halve(timeline);
        timeline->peaks_mib[timeline->count++] = timeline->last_mib;
    }
    timeline->last_mib = divide_up(bytes, MIB);
    int64_t *peak_mib = &timeline->peaks_mib[timeline->count - 1];
    *peak_mib = MAX(*peak_mib, timeline->last_mib);
}

void timeline_format(Buf *out, const Timeline *timeline)
{
    buf_add_int(out, step_ms(timeline));
    buf_add_char(out, ':');
    for (size_t i = 0; i < timeline->count; i++) {
        if (i)
            buf_add_char(out, ',');
        buf_add_int(out, timeline->peaks_mib[i]);
    }
}
