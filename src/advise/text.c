#include "advise/text.h"

#include "advise/advice.h"
#include "advise/histogram.h"
#include "advise/wording.h"
#include "base/escape.h"

#include <stdio.h>

enum { BAR_COLUMNS = 24, HISTOGRAM_ROWS = 10, TEXT_COLUMNS = 78 };

static void add_cost_cells(Buf *out, const Costs *costs, ShortText request, ShortText peak)
{
    buf_printf(out, "%9s %9s %9s %5s %11s %11s  ", count_text(costs->jobs + costs->unmeasured).text,
               request.text, peak.text,
               if_requested(costs, percent_text(costs_share_used(costs))).text,
               if_requested(costs, gb_hours_text(costs->waste_now)).text,
               costs->jobs ? gb_hours_text(costs_waste_after(costs)).text : "-");
}

void advice_write_ranking(Buf *out, const Survey *survey, const char *heading)
{
    buf_printf(out, "%9s %9s %9s %5s %11s %11s\n", "", "USUAL", "USUAL", "", "GB-H WASTED",
               "GB-H WASTED");
    buf_printf(out, "%9s %9s %9s %5s %11s %11s  ", "JOBS", "REQUEST", "PEAK", "USED", "NOW",
               "IF ADVISED");
    escape_printable(out, str_from(heading));
    buf_add_char(out, '\n');
    bool any_wastes_more = false;
    VEC_EACH(group, &survey->groups) {
        add_cost_cells(out, &group->costs, mib_text(group->usual_request_mib),
                       mib_text(group->costs.jobs ? group_peak_mib(group, 0.5) : 0));
        escape_printable(out, group->name);
        buf_add_cstr(out, !group->costs.jobs          ? " (never measured)"
                          : advice_wastes_more(group) ? " *"
                                                      : "");
        any_wastes_more |= advice_wastes_more(group);
        buf_add_char(out, '\n');
    }
    add_cost_cells(out, &survey->costs, (ShortText){0}, (ShortText){0});
    buf_add(out, STR("in all\n"));
    if (any_wastes_more)
        buf_add_cstr(out,
                     "* The advice wastes more than now. The advice for that group says why.\n");
}

/* The request and the steps of the ladder, drawn as lines across the histogram. */
typedef struct {
    int64_t mib;
    const char *label;
} Mark;

typedef struct {
    Mark items[SIZING_MAX_STEPS + 1]; /* rising */
    size_t count;
    size_t drawn;
} Marks;

static Marks marks_of(const Group *group)
{
    Marks marks = {0};
    for (int i = 0; i < group->ladder.count; i++)
        marks.items[marks.count++] = (Mark){group->ladder.step_mib[i], i ? "retry" : "advised"};
    if (!group->usual_request_mib)
        return marks;
    size_t at = marks.count++;
    for (; at > 0 && marks.items[at - 1].mib > group->usual_request_mib; at--)
        marks.items[at] = marks.items[at - 1];
    marks.items[at] =
        (Mark){group->usual_request_mib, group->requests_vary ? "usual request" : "requested"};
    return marks;
}

static void add_marks_below(Buf *out, Marks *marks, int64_t mib)
{
    for (; marks->drawn < marks->count && marks->items[marks->drawn].mib < mib; marks->drawn++) {
        const Mark *mark = &marks->items[marks->drawn];
        buf_printf(out, "  %19s ", mib_text(mark->mib).text);
        for (int i = 0; i < BAR_COLUMNS; i++)
            buf_add(out, STR("─"));
        buf_printf(out, " %s\n", mark->label);
    }
}

static void add_bar(Buf *out, const Bin *bin, size_t tallest)
{
    size_t length = (bin->jobs * BAR_COLUMNS + tallest - 1) / tallest;
    size_t stopped = (bin->stopped * BAR_COLUMNS + tallest - 1) / tallest;
    buf_printf(out, "  %8s - %8s", bin->above_mib ? mib_text(bin->above_mib).text : "0",
               mib_text(bin->up_to_mib).text);
    for (size_t i = 0; i < length; i++)
        buf_printf(out, "%s%s", i ? "" : " ", i < length - stopped ? "█" : "░");
    if (bin->jobs)
        buf_printf(out, " %s", count_text(bin->jobs).text);
    if (bin->stopped)
        buf_printf(out, " (%s stopped)", count_text(bin->stopped).text);
    buf_add_char(out, '\n');
}

/* A mark within a bin follows it. */
static void add_histogram(Buf *out, const Group *group)
{
    Histogram histogram = histogram_of(group, MIN(group->costs.jobs + 2, HISTOGRAM_ROWS));
    Marks marks = marks_of(group);
    for (const Bin *bin = histogram.bins; bin < histogram.bins + histogram.count; bin++) {
        add_marks_below(out, &marks, bin->above_mib + 1);
        add_bar(out, bin, histogram.tallest);
    }
    add_marks_below(out, &marks, INT64_MAX);
}

static void add_paragraphs(Buf *out, Str text)
{
    for (Str paragraph; str_next_line(&text, &paragraph); buf_add_char(out, '\n')) {
        size_t column = 0;
        for (Str word; str_next_token(&paragraph, " ", &word); column += word.len + 1) {
            if (column + word.len >= TEXT_COLUMNS) {
                buf_add_char(out, '\n');
                column = 0;
            }
            buf_printf(out, "%s" STR_FMT, column ? " " : "  ", STR_ARG(word));
        }
    }
}

static ShortText known_number(uint32_t number)
{
    ShortText spelt = {"-"};
    if (number)
        (void)snprintf(spelt.text, sizeof spelt.text, "%u", number);
    return spelt;
}

static void add_jobs(Buf *out, const Group *group)
{
    buf_printf(out, "\n  %-14s %9s %10s %12s  %s\n", "JOB", "PEAK_MB", "REQUEST_MB", "RUN_TIME",
               "STATE");
    const JobUse *end = group->jobs + group->costs.jobs;
    for (const JobUse *job = group->jobs - group->count_of[USE_UNMEASURED]; job < end; job++)
        buf_printf(out, "  %-14s %9s %10s %12s  %s\n", job_id_text(job->id).text,
                   known_number(job->peak_mib).text, known_number(job->request_mib).text,
                   duration_text(job->run_s).text, use_kind_name(job->kind));
}

void advice_write_group(Buf *out, const Group *group, bool with_jobs)
{
    escape_printable(out, group->name);
    buf_add(out, STR("\n  "));
    advice_add_census(out, group);
    if (group->costs.jobs) {
        uint32_t least = group_peak_mib(group, 0), greatest = group_peak_mib(group, 1);
        buf_printf(out, "; peak %s", mib_text(least).text);
        if (greatest > least)
            buf_printf(out, " to %s", mib_text(greatest).text);
        buf_add(out, STR("\n\n"));
        add_histogram(out, group);
        buf_add_char(out, '\n');
        advice_add_lines(out, group, "    ");
        buf_add_char(out, '\n');
        AUTO_BUF Buf outlook = {0};
        advice_add_outlook(&outlook, group);
        add_paragraphs(out, buf_str(&outlook));
    } else {
        buf_add_char(out, '\n');
    }
    if (with_jobs)
        add_jobs(out, group);
}

/* One job in ten outgrew its request; or half of it, and at least 256 MiB, could be given back. */
static bool is_far_off(const Group *group)
{
    if (!group->costs.requests || group->automatic)
        return false;
    size_t outgrew = MAX(group->costs.stopped, group->raised) + group->costs.over_request;
    int64_t advised_mib = group->ladder.step_mib[0];
    return outgrew * 10 > group->costs.jobs ||
           (group->count_of[USE_FINISHED] &&
            group->usual_request_mib >= advised_mib + MAX(advised_mib, 256));
}

bool advice_write_if_far_off(Buf *out, const Survey *survey)
{
    size_t before = out->len;
    VEC_EACH(group, &survey->groups) {
        if (!is_far_off(group))
            continue;
        buf_add(out, STR("Next time, for "));
        escape_printable(out, group->program);
        buf_add_cstr(out, advice_is_tentative(group)
                              ? " (going by few jobs, so with room to spare):\n"
                              : ":\n");
        advice_add_lines(out, group, "    ");
    }
    return out->len > before;
}
