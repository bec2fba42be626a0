/* Memory over time. */
#include "advise/wording.h"
#include "report/html.h"
#include "report/plot.h"
#include "report/sections.h"
#include "sizing/timeline.h"

enum { MOST_KEPT = 12, MOST_OF_A_GROUP = 2 };
enum { WIDTH = 240, HEIGHT = 96, TOP = 16, BOTTOM = 78 };

typedef struct KeptTimeline {
    JobUse use;
    Str group_name; /* the survey's */
    Timeline timeline;
} KeptTimeline;

static double size_of(JobUse use)
{
    return use.peak_mib * ((double)use.run_s + 1);
}

/* The one that a new job would have to beat, or NULL if there is room for it. */
static KeptTimeline *find_rival(const Timelines *timelines, uint32_t group)
{
    KeptTimeline *smallest = NULL, *smallest_sibling = NULL;
    size_t siblings = 0;
    VEC_EACH(kept, timelines) {
        if (!smallest || size_of(kept->use) < size_of(smallest->use))
            smallest = kept;
        if (kept->use.group == group &&
            (!siblings++ || size_of(kept->use) < size_of(smallest_sibling->use)))
            smallest_sibling = kept;
    }
    if (siblings == MOST_OF_A_GROUP)
        return smallest_sibling;
    return timelines->count == MOST_KEPT ? smallest : NULL;
}

void timelines_offer(Timelines *timelines, const Ad *job, JobUse use, const Group *group)
{
    if (!ad_find(job, NAME("MemoryTimeline"), NULL))
        return;
    KeptTimeline *rival = find_rival(timelines, use.group);
    if (rival && size_of(rival->use) >= size_of(use))
        return;
    KeptTimeline offered = {use, group->name};
    if (!timeline_parse(str_from(ad_get_string(job, "MemoryTimeline", "")), &offered.timeline) ||
        offered.timeline.count < 2)
        return;
    if (rival)
        *rival = offered;
    else
        VEC_PUSH(timelines, offered);
}

static void add_plot(Buf *out, const Timeline *timeline, uint32_t request_mib)
{
    int64_t peak_mib = timeline_peak_mib(timeline), top_mib = MAX(peak_mib, MAX(request_mib, 1));
    double mib_height = (BOTTOM - TOP) / (double)top_mib,
           step_width = (double)WIDTH / timeline->count;
    plot_open(out, WIDTH, HEIGHT, "Memory over the run");
    buf_printf(out, "<polygon points=\"0,%d", BOTTOM);
    for (int i = 0; i < timeline->count; i++) {
        double y = BOTTOM - (double)timeline->peak_mib[i] * mib_height;
        buf_printf(out, " %.1f,%.1f %.1f,%.1f", i * step_width, y, (i + 1) * step_width, y);
    }
    buf_printf(out, " %d,%d\"/>", WIDTH, BOTTOM);
    if (request_mib) {
        double y = BOTTOM - request_mib * mib_height;
        buf_add(out, STR("<g class=\"guide\">"));
        plot_line(out, 0, y, WIDTH, y);
        plot_label(out, 0, y - 5, "start", "requested %s", mib_text(request_mib).text);
        buf_add(out, STR("</g>"));
    }
    plot_label(out, 0, HEIGHT - 3, "start", "0");
    plot_label(out, WIDTH, HEIGHT - 3, "end", "%s",
               duration_text((double)timeline->step_ms * timeline->count / 1000).text);
    buf_add(out, STR("</svg>"));
}

static int compare_kept(const void *first, const void *second)
{
    double a = size_of(((const KeptTimeline *)first)->use);
    double b = size_of(((const KeptTimeline *)second)->use);
    return (a < b) - (a > b);
}

void section_timelines(Buf *out, Timelines *timelines)
{
    if (!timelines->count)
        return;
    VEC_SORT(timelines, compare_kept);
    html_open_section(out, "timelines", "Memory over time",
                      "The last run of the largest jobs of each program.");
    buf_add(out, STR("<div class=\"grid small\">\n"));
    VEC_EACH(kept, timelines) {
        buf_add(out, STR("<article class=\"card\">"));
        html_findable_name(out, "h3", kept->group_name);
        buf_printf(out, "<p>Job %s, peak %s</p>", job_id_text(kept->use.id).text,
                   mib_text(timeline_peak_mib(&kept->timeline)).text);
        add_plot(out, &kept->timeline, kept->use.request_mib);
        buf_add(out, STR("</article>\n"));
    }
    buf_add(out, STR("</div>\n"));
    html_close_section(out);
}
