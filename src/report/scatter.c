/* Each job's peak against its request. */
#include "advise/wording.h"
#include "report/html.h"
#include "report/plot.h"
#include "report/sections.h"

#include <math.h>

enum { WIDTH = 1120, HEIGHT = 400, LEFT = 74, RIGHT = 1096, TOP = 8, BOTTOM = 356 };
enum { MOST_POINTS = 2500, SPREAD_PIXELS = 14 };

typedef struct {
    Axis x, y;
    size_t jobs;
    size_t passed; /* of those, so far */
    size_t drawn;
} Scatter;

static bool is_plotted(const JobUse *job)
{
    return job->peak_mib && job->request_mib;
}

static Scatter scatter_new(const Survey *survey)
{
    Scatter plot = {{INFINITY, 0, LEFT, RIGHT}, {INFINITY, 0, BOTTOM, TOP}, survey->costs.requests};
    VEC_EACH(job, &survey->jobs) {
        if (!is_plotted(job))
            continue;
        plot.x.least_mib = MIN(plot.x.least_mib, job->request_mib / 1.5);
        plot.x.most_mib = MAX(plot.x.most_mib, job->request_mib * 1.5);
        plot.y.least_mib = MIN(plot.y.least_mib, job->peak_mib / 1.5);
        plot.y.most_mib = MAX(plot.y.most_mib, MAX(job->peak_mib, job->request_mib) * 1.5);
    }
    return plot;
}

static void add_grid(Buf *out, const Scatter *plot)
{
    for (int64_t mib = 0; (mib = axis_next_tick(plot->x, mib, 14));) {
        double x = axis_place(plot->x, (double)mib);
        plot_line(out, x, TOP, x, BOTTOM);
        plot_label(out, x, BOTTOM + 18, "middle", "%s", mib_text(mib).text);
    }
    for (int64_t mib = 0; (mib = axis_next_tick(plot->y, mib, 10));) {
        double y = axis_place(plot->y, (double)mib);
        plot_line(out, LEFT, y, RIGHT, y);
        plot_label(out, LEFT - 8, y + 4, "end", "%s", mib_text(mib).text);
    }
    plot_label(out, (LEFT + RIGHT) / 2.0, HEIGHT - 4, "middle", "Memory requested");
    buf_add(out, STR("<g transform=\"rotate(-90)\">"));
    plot_label(out, -(TOP + BOTTOM) / 2.0, 8, "middle", "Peak memory used");
    buf_add(out, STR("</g>"));
}

/* The line on which a job uses `share` of its request, as far as it is within the plot. */
static void add_guide(Buf *out, const Scatter *plot, double share, const char *label)
{
    double from_mib = MAX(plot->x.least_mib, plot->y.least_mib / share);
    double to_mib = MIN(plot->x.most_mib, plot->y.most_mib / share);
    if (to_mib <= from_mib)
        return;
    double x = axis_place(plot->x, to_mib), y = axis_place(plot->y, to_mib * share);
    buf_add(out, STR("<g class=\"guide\">"));
    plot_line(out, axis_place(plot->x, from_mib), axis_place(plot->y, from_mib * share), x, y);
    plot_label(out, x, y - 6, "end", "%s", label);
    buf_add(out, STR("</g>"));
}

static void add_point(Buf *out, const Scatter *plot, const JobUse *job)
{
    /* Many jobs share one request, so they are spread sideways, by steps of the golden ratio. */
    double offset = (fmod((double)plot->drawn * 0.618034 + 0.5, 1) - 0.5) * SPREAD_PIXELS;
    const char *tint = job->kind == USE_STOPPED || job->peak_mib > job->request_mib ? "stopped"
                       : job->peak_mib < job->request_mib / 2                       ? "avoidable"
                                                                                    : "used";
    buf_printf(out, "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"%d\"/>", tint,
               axis_place(plot->x, job->request_mib) + offset, axis_place(plot->y, job->peak_mib),
               plot->jobs > 200 ? 3 : 5);
}

/* Jobs come by group and by peak, so taking every so many samples each group evenly. */
static void add_group(Buf *out, Scatter *plot, const Group *group)
{
    size_t drawn_before = plot->drawn;
    for (const JobUse *job = group->jobs; job < group->jobs + group->costs.jobs; job++) {
        if (!is_plotted(job) || ++plot->passed * MOST_POINTS / plot->jobs <= plot->drawn)
            continue;
        if (plot->drawn == drawn_before) {
            buf_add(out, STR("\n<g>"));
            html_findable_name(out, "title", group->name);
        }
        add_point(out, plot, job);
        plot->drawn++;
    }
    if (plot->drawn > drawn_before)
        buf_add(out, STR("</g>"));
}

void section_scatter(Buf *out, const Survey *survey)
{
    if (!survey->costs.requests)
        return;
    Scatter plot = scatter_new(survey);
    AUTO_BUF Buf lead = {0};
    buf_add_cstr(&lead, "<span class=\"key used\">used at least half</span> "
                        "<span class=\"key avoidable\">used less than half</span> "
                        "<span class=\"key stopped\">needed more</span> A dot is a job");
    if (plot.jobs > MOST_POINTS)
        buf_printf(&lead, ", from an even sample of %s", count_text(MOST_POINTS).text);
    buf_add_char(&lead, '.');
    html_open_section(out, "scatter", "Requested against used", buf_cstr(&lead));
    buf_add(out, STR("<div class=\"card wide\">"));
    plot_open(out, WIDTH, HEIGHT, "Peak memory against requested memory, a dot for each job");
    add_grid(out, &plot);
    VEC_EACH(group, &survey->groups)
        add_group(out, &plot, group);
    add_guide(out, &plot, 1, "all of the request");
    add_guide(out, &plot, 0.1, "a tenth of it");
    buf_add(out, STR("</svg></div>\n"));
    html_close_section(out);
}
