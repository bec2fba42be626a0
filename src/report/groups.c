/* The advice: a card with a histogram for the most wasteful groups, and a table of the rest too. */
#include "advise/histogram.h"
#include "advise/wording.h"
#include "base/escape.h"
#include "report/html.h"
#include "report/plot.h"
#include "report/sections.h"

enum { MOST_CARDS = 12, TABLE_BYTES = 1200000 };
enum { WIDTH = 340, HEIGHT = 150, TOP = 36, BOTTOM = 130 };

static Axis axis_for(const Group *group)
{
    double least = (double)MIN(group_peak_mib(group, 0), group->ladder.step_mib[0]);
    double most =
        (double)MAX(group->ladder.step_mib[group->ladder.count - 1], group->usual_request_mib);
    if (group->usual_request_mib)
        least = MIN(least, group->usual_request_mib);
    return (Axis){least / 1.5, most * 1.2, 0, WIDTH};
}

static void add_bar(Buf *out, const char *tint, double right, double width, double height)
{
    /* A bar is never too thin to see. */
    width = MAX(width - 0.6, 2);
    height = MAX(height, 1.5);
    buf_printf(out, "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/>",
               tint, right - width, BOTTOM - height, width, height);
}

static double bin_width(const Bin *bin, Axis axis)
{
    return axis_place(axis, (double)bin->up_to_mib) -
           axis_place(axis, MAX((double)bin->above_mib, axis.least_mib));
}

static void add_bars(Buf *out, const Group *group, Axis axis)
{
    double span =
        axis_place(axis, group_peak_mib(group, 1)) - axis_place(axis, group_peak_mib(group, 0));
    Histogram histogram = histogram_of(group, MIN((size_t)(span / 6) + 2, group->costs.jobs + 2));
    const Bin *end = histogram.bins + histogram.count;
    /* Bins differ in width on this axis, so it is a bar's area that counts its jobs. */
    double densest = 0;
    for (const Bin *bin = histogram.bins; bin < end; bin++)
        densest = MAX(densest, (double)bin->jobs / bin_width(bin, axis));
    for (const Bin *bin = histogram.bins; bin < end; bin++) {
        double width = bin_width(bin, axis), right = axis_place(axis, (double)bin->up_to_mib);
        double job_height = (BOTTOM - TOP) / densest / width;
        if (bin->jobs > bin->stopped)
            add_bar(out, "used", right, width, (double)bin->jobs * job_height);
        if (bin->stopped)
            add_bar(out, "stopped", right, width, (double)bin->stopped * job_height);
    }
}

/* A line across the plot from `top`; if `words` are given, they and the size go above it. */
static void add_mark(Buf *out, Axis axis, int64_t mib, const char *tint, int top, const char *words)
{
    double x = axis_place(axis, (double)mib);
    buf_printf(out, "<g class=\"%s\">", tint);
    plot_line(out, x, top, x, BOTTOM);
    if (words)
        plot_label(out, MIN(MAX(x, 56), WIDTH - 56), top - 4, "middle", "%s %s", words,
                   mib_text(mib).text);
    buf_add(out, STR("</g>"));
}

static void add_histogram(Buf *out, const Group *group)
{
    Axis axis = axis_for(group);
    plot_open(out, WIDTH, HEIGHT, "Histogram of peak memory, with the request and the advice");
    plot_line(out, 0, BOTTOM, WIDTH, BOTTOM);
    for (int64_t mib = 0; (mib = axis_next_tick(axis, mib, 6));) {
        double x = axis_place(axis, (double)mib);
        plot_line(out, x, BOTTOM, x, BOTTOM + 4);
        plot_label(out, MIN(MAX(x, 16), WIDTH - 16), HEIGHT - 4, "middle", "%s",
                   mib_text(mib).text);
    }
    add_bars(out, group, axis);
    if (group->usual_request_mib)
        add_mark(out, axis, group->usual_request_mib, "requested", 15,
                 group->requests_vary ? "usually asks" : "asks");
    add_mark(out, axis, group->ladder.step_mib[0], "advised", 31, "advised");
    for (int i = 1; i < group->ladder.count; i++)
        add_mark(out, axis, group->ladder.step_mib[i], "retry", TOP, NULL);
    buf_add(out, STR("</svg>\n"));
}

static void add_lines(Buf *out, const Group *group)
{
    buf_add(out, STR("<div class=\"paste\"><pre>"));
    advice_add_lines(out, group, "");
    buf_add(out, STR("</pre><button hidden>Copy</button></div>"));
}

static void add_card(Buf *out, const Group *group)
{
    AUTO_BUF Buf outlook = {0};
    advice_add_outlook(&outlook, group);
    buf_add(out, STR("<article class=\"card\">"));
    html_title(out, "h3", group_title(group));
    buf_add(out, STR("<p>"));
    advice_add_census(out, group);
    buf_add(out, STR("</p>\n"));
    add_histogram(out, group);
    add_lines(out, group);
    buf_add(out, STR("<p>"));
    escape_markup(out, buf_str(&outlook));
    buf_add(out, STR("</p></article>\n"));
}

void section_advice(Buf *out, const Survey *survey)
{
    size_t shown = MIN(survey->advised, MOST_CARDS);
    if (!shown)
        return;
    html_open_section(out, "advice", "What to request",
                      "Paste the two lines into the submit file. A job that outgrows the first "
                      "request runs again with the next, shown dashed. "
                      "<span class=\"key used\">peaks</span> "
                      "<span class=\"key stopped\">stopped for memory</span>");
    buf_add(out, STR("<div class=\"grid\">\n"));
    for (size_t i = 0; i < shown; i++)
        add_card(out, &survey->groups.items[i]);
    buf_add(out, STR("</div>\n"));
    html_close_section(out);
}

static void add_advice_cell(Buf *out, const Group *group)
{
    AUTO_BUF Buf caveats = {0};
    buf_printf(out, "<td class=\"lines\" data-value=\"%lld\">",
               (long long)group->ladder.step_mib[0]);
    if (group->costs.jobs) {
        add_lines(out, group);
        advice_add_caveats(&caveats, group);
    } else {
        buf_add_cstr(&caveats, "No advice: its memory was never measured.");
    }
    if (caveats.len) {
        buf_add(out, STR("<p>"));
        escape_markup(out, str_trim(buf_str(&caveats)));
        buf_add(out, STR("</p>"));
    }
    buf_add(out, STR("</td>"));
}

static void add_row(Buf *out, const Group *group)
{
    const Costs *costs = &group->costs;
    uint32_t peak_mib = costs->jobs ? group_peak_mib(group, 0.5) : 0;
    html_open_row(out, group_title(group));
    html_count_cell(out, costs->jobs + costs->unmeasured);
    html_cell(out, group->usual_request_mib, mib_text(group->usual_request_mib));
    html_cell(out, peak_mib, mib_text(peak_mib));
    html_cell(out, costs->waste_now, if_requested(costs, gb_hours_text(costs->waste_now)));
    html_cell(out, costs_waste_after(costs),
              costs->jobs ? gb_hours_text(costs_waste_after(costs)) : (ShortText){"-"});
    add_advice_cell(out, group);
}

void section_all_groups(Buf *out, const Survey *survey)
{
    size_t count = survey->groups.count, shown = 0;
    if (count <= MIN(survey->advised, MOST_CARDS))
        return;
    html_open_section(out, "groups", "Advice for every program",
                      "Waste is in GB-h: as it is now, and as it would be with the two lines.");
    html_open_table(out,
                    (const char *[]){"Program", "Jobs", "Usual request", "Usual peak", "Waste now",
                                     "Waste after", "What to request", NULL},
                    4);
    for (size_t end = out->len + TABLE_BYTES; shown < count && out->len < end; shown++)
        add_row(out, &survey->groups.items[shown]);
    html_close_table(out, shown, count);
    html_close_section(out);
}
