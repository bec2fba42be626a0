/* Memory over time. */
#include "advise/wording.h"
#include "report/html.h"
#include "report/plot.h"
#include "report/sections.h"
#include "sizing/timeline.h"

enum { MOST_KEPT = 12, MOST_OF_A_GROUP = 2 };
enum { WIDTH = 280, HEIGHT = 112, LEFT = 52, TOP = 16, BOTTOM = 94 };

typedef struct KeptTimeline {
    JobUse use;
    size_t place; /* in the survey's jobs, until it is finished */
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

void timelines_offer(Timelines *timelines, const Ad *job, const Survey *survey)
{
    JobUse use = VEC_LAST(&survey->jobs);
    if (!ad_find(job, NAME("MemoryTimeline"), NULL))
        return;
    KeptTimeline *rival = find_rival(timelines, use.group);
    if (rival && size_of(rival->use) >= size_of(use))
        return;
    KeptTimeline offered = {use, survey->jobs.count - 1};
    if (!timeline_parse(str_from(ad_get_string(job, "MemoryTimeline", "")), &offered.timeline) ||
        offered.timeline.count < 2)
        return;
    offered.use.peak_mib =
        use.peak_mib ? use.peak_mib : (uint32_t)MIN(timeline_peak_mib(&offered.timeline), 1 << 30);
    if (rival)
        *rival = offered;
    else
        VEC_PUSH(timelines, offered);
}

void timelines_settle(Timelines *timelines, const Survey *survey)
{
    for (size_t i = timelines->count; i-- > 0;)
        if (survey->jobs.items[timelines->items[i].place].superseded)
            VEC_REMOVE(timelines, i);
}

static void add_scales(Buf *out, int64_t top_mib, double run_s)
{
    static const char *const anchors[] = {"start", "middle", "end"};
    for (int half = 0; half <= 2; half++) {
        double y = BOTTOM - (BOTTOM - TOP) * half / 2.0;
        plot_line(out, LEFT, y, WIDTH, y);
        plot_label(out, LEFT - 6, y + 4, "end", "%s",
                   half ? size_text(MIN(top_mib, 1 << 30) * MIB * half / 2).text : "0");
        plot_label(out, LEFT + (WIDTH - LEFT) * half / 2.0, HEIGHT - 3, anchors[half], "%s",
                   half ? duration_text(run_s * half / 2).text : "0");
    }
}

static void add_plot(Buf *out, const Timeline *timeline, const JobUse *job)
{
    int64_t top_mib = MAX(timeline_peak_mib(timeline), MAX(job->request_mib, 1));
    double mib_height = (BOTTOM - TOP) / (double)top_mib;
    double step_width = (double)(WIDTH - LEFT) / timeline->count;
    plot_open(out, WIDTH, HEIGHT, "Memory over the run");
    plot_job_title(out, job);
    add_scales(out, top_mib, (double)timeline->step_ms * timeline->count / 1000);
    buf_printf(out, "<polygon points=\"%d,%d", LEFT, BOTTOM);
    for (int i = 0; i < timeline->count; i++) {
        double x = LEFT + i * step_width, y = BOTTOM - (double)timeline->peak_mib[i] * mib_height;
        buf_printf(out, " %.1f,%.1f %.1f,%.1f", x, y, x + step_width, y);
    }
    buf_printf(out, " %d,%d\"/>", WIDTH, BOTTOM);
    if (job->request_mib) {
        double y = BOTTOM - job->request_mib * mib_height;
        buf_add(out, STR("<g class=\"guide\">"));
        plot_line(out, LEFT, y, WIDTH, y);
        plot_label(out, LEFT, y - 5, "start", "requested %s", mib_text(job->request_mib).text);
        buf_add(out, STR("</g>"));
    }
    buf_add(out, STR("</svg>"));
}

static int compare_kept(const void *first, const void *second)
{
    double a = size_of(((const KeptTimeline *)first)->use);
    double b = size_of(((const KeptTimeline *)second)->use);
    return (a < b) - (a > b);
}

void section_timelines(Buf *out, Timelines *timelines, const Survey *survey)
{
    if (!timelines->count)
        return;
    VEC_SORT(timelines, compare_kept);
    html_open_section(out, "timelines", "Memory over time",
                      "The last run of the largest jobs of each program.");
    buf_add(out, STR("<div class=\"grid small\">\n"));
    VEC_EACH(kept, timelines) {
        buf_add(out, STR("<article class=\"card\">"));
        html_title(out, "h3", group_title(survey_group(survey, kept->use.group)));
        buf_printf(out, "<p>Job %s, peak %s</p>", job_id_text(kept->use.id).text,
                   mib_text(kept->use.peak_mib).text);
        add_plot(out, &kept->timeline, &kept->use);
        buf_add(out, STR("</article>\n"));
    }
    buf_add(out, STR("</div>\n"));
    html_close_section(out);
}
