#include "sizing/timeline.h"

/* Far past any real figure, and small enough that products of them cannot overflow. */
static bool parse_figure(Str text, int64_t *figure)
{
    return str_to_int(text, figure) && *figure >= 0 && *figure < (int64_t)1 << 40;
}

bool timeline_parse(Str text, Timeline *timeline)
{
    Str figure;
    bool more = str_cut(text, ':', &figure, &text);
    if (!more || !parse_figure(figure, &timeline->step_ms) || timeline->step_ms == 0)
        return false;
    for (timeline->count = 0; more; timeline->count++) {
        more = str_cut(text, ',', &figure, &text);
        if (timeline->count == TIMELINE_MAX_POINTS ||
            !parse_figure(figure, &timeline->peak_mib[timeline->count]))
            return false;
    }
    return true;
}

int64_t timeline_peak_mib(const Timeline *timeline)
{
    int64_t peak_mib = 0;
    for (int i = 0; i < timeline->count; i++)
        peak_mib = MAX(peak_mib, timeline->peak_mib[i]);
    return peak_mib;
}

void timeline_sparkline(Buf *out, const Timeline *timeline, int64_t top_mib)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    int64_t peak_mib = timeline_peak_mib(timeline), highest = COUNT_OF(blocks) - 1;
    top_mib = MAX(MAX(top_mib, peak_mib), 1);
    for (int i = 0; i < timeline->count; i++)
        buf_add_cstr(out, blocks[(timeline->peak_mib[i] * highest + top_mib / 2) / top_mib]);
}
