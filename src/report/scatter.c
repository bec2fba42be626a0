/*
 * Each job's peak against its request. Places are percentages, so the plot takes any width while
 * its text and dots keep their size.
 */
#include "advise/wording.h"
#include "report/html.h"
#include "report/plot.h"
#include "report/sections.h"

#include <math.h>

enum { MOST_POINTS = 2500, PLOT_BYTES = 1500000 };

static const double SPREAD_PERCENT = 1.4;

typedef struct {
    Axis x, y;
    size_t jobs;
    size_t passed; /* of those, so far */
    size_t drawn;
} Scatter;

static bool is_plotted(const JobUse *job)
{
    return job->kind != USE_UNMEASURED && job->request_mib;
}

static Scatter scatter_new(const Survey *survey)
{
    Scatter plot = {{INFINITY, 0, 0, 100}, {INFINITY, 0, 100, 0}, survey->costs.requests};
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

static void add_line(Buf *out, double x1, double y1, double x2, double y2)
{
    buf_printf(out, "<line x1=\"%.2f%%\" y1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"%.2f%%\"/>", x1, y1, x2,
               y2);
}

/* The style sheet shifts each kind of label off its point. */
static void add_label(Buf *out, const char *kind, double x, double y, const char *text)
{
    buf_printf(out, "<text class=\"%s\" x=\"%.2f%%\" y=\"%.2f%%\">%s</text>", kind, x, y, text);
}

static void add_grid(Buf *out, const Scatter *plot)
{
    int ticks = 0;
    for (int64_t mib = 0; (mib = axis_next_tick(plot->x, mib, 10)); ticks++) {
        double x = axis_place(plot->x, (double)mib);
        add_line(out, x, 0, x, 100);
        add_label(out, ticks % 2 ? "below minor" : "below", x, 100, mib_text(mib).text);
    }
    for (int64_t mib = 0; (mib = axis_next_tick(plot->y, mib, 10));) {
        double y = axis_place(plot->y, (double)mib);
        add_line(out, 0, y, 100, y);
        add_label(out, "beside", 0, y, mib_text(mib).text);
    }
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
    add_line(out, axis_place(plot->x, from_mib), axis_place(plot->y, from_mib * share), x, y);
    add_label(out, "above", x, y, label);
    buf_add(out, STR("</g>"));
}

static void add_point(Buf *out, const Scatter *plot, const JobUse *job)
{
    /* Many jobs share one request, so they are spread sideways, by steps of the golden ratio. */
    double offset = (fmod((double)plot->drawn * 0.618034 + 0.5, 1) - 0.5) * SPREAD_PERCENT;
    const char *tint = job->kind == USE_STOPPED || job->peak_mib > job->request_mib ? "stopped"
                       : job->peak_mib < job->request_mib / 2                       ? "avoidable"
                                                                                    : "used";
    buf_printf(out, "<circle class=\"%s\" cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"%d\">", tint,
               axis_place(plot->x, job->request_mib) + offset, axis_place(plot->y, job->peak_mib),
               plot->jobs > 200 ? 3 : 5);
    plot_job_title(out, job);
    buf_add(out, STR("</circle>"));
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
            html_title(out, "desc", group_title(group));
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
    buf_add_cstr(&lead, ". Point at one, or tab to it and use the arrow keys.");
    html_open_section(out, "scatter", "Requested against used", buf_cstr(&lead));
    buf_add(out, STR("<div class=\"card scatter\"><p>Peak memory used</p><svg role=\"group\" "
                     "aria-label=\"Peak memory against requested memory, a dot for each job\">"));
    add_grid(out, &plot);
    size_t end = out->len + PLOT_BYTES;
    for (size_t i = 0; i < survey->groups.count && out->len < end; i++)
        add_group(out, &plot, &survey->groups.items[i]);
    add_guide(out, &plot, 1, "all of the request");
    add_guide(out, &plot, 0.1, "a tenth of it");
    buf_add(out, STR("</svg><p>Memory requested</p></div>\n"));
    html_close_section(out);
}
