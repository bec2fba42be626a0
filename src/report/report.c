#include "report/report.h"

#include "advise/wording.h"
#include "base/escape.h"
#include "report/html.h"
#include "report/sections.h"

#include <time.h>

static const char style[] = {
#include <page.css.inc>
};

static const char script[] = {
#include <page.js.inc>
};

struct Report {
    Survey *survey;
    Stops stops;
    Timelines timelines;
    Profiles profiles;
    int64_t first_date, last_date; /* 0 if no job has one */
};

Report *report_new(SurveyOptions options)
{
    Report *report = xcalloc(1, sizeof *report);
    report->survey = survey_new(options);
    return report;
}

void report_free(Report *report)
{
    survey_free(report->survey);
    VEC_FREE(&report->stops.records);
    map_free(&report->profiles.by_group);
    arena_free(&report->profiles.arena);
    VEC_FREE(&report->timelines);
    free(report);
}

void report_add(Report *report, const Ad *job)
{
    if (!survey_add(report->survey, job))
        return;
    stops_add(&report->stops, job, report->survey);
    timelines_offer(&report->timelines, job, report->survey);
    profiles_add(&report->profiles, job, report->survey);

    int64_t date = ad_get_int(job, "EnteredCurrentStatus", 0);
    if (date > 0) {
        report->first_date = report->first_date ? MIN(report->first_date, date) : date;
        report->last_date = MAX(report->last_date, date);
    }
}

static ShortText date_text(int64_t epoch)
{
    ShortText spelt = {0};
    struct tm local;
    if (localtime_r(&(time_t){epoch}, &local))
        (void)strftime(spelt.text, sizeof spelt.text, "%e %B %Y", &local);
    return spelt;
}

static void add_head(Buf *out, const char *title)
{
    buf_add_cstr(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                      "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>");
    escape_markup(out, str_from(title));
    buf_printf(out, "</title>\n<style>\n%.*s</style>\n</head>\n<body>\n", (int)sizeof style, style);
}

static void add_header(Buf *out, const Report *report, const char *title)
{
    const Survey *survey = report->survey;
    buf_add(out, STR("<header><div><h1>"));
    escape_markup(out, str_from(title));
    buf_printf(out, "</h1><p>%s", counted(survey->jobs.count, "job").text);
    ShortText first = date_text(report->first_date), last = date_text(report->last_date);
    if (report->last_date)
        buf_printf(out, ", %s", first.text);
    if (strcmp(first.text, last.text) != 0)
        buf_printf(out, " to %s", last.text);
    if (survey->costs.jobs < survey->jobs.count)
        buf_printf(out, "; memory was never measured for %s",
                   count_text(survey->jobs.count - survey->costs.jobs).text);
    buf_add_cstr(out,
                 "</p></div><input type=\"search\" hidden aria-label=\"Find an owner or program\" "
                 "placeholder=\"Find an owner or program\"></header>\n<p id=\"found\" "
                 "role=\"status\"></p>\n");
}

static void add_figure(Buf *out, ShortText figure, const char *unit, const char *meaning)
{
    buf_add(out, STR("<div class=\"card\"><b>"));
    escape_markup(out, str_from(figure.text));
    buf_printf(out, " <small>%s</small></b><p>%s</p></div>\n", unit, meaning);
}

static void add_figures(Buf *out, const Report *report)
{
    const Costs *costs = &report->survey->costs;
    buf_add(out, STR("<div class=\"figures\">\n"));
    if (costs->requests) {
        add_figure(out, percent_text(costs_share_used(costs)), "",
                   "of the memory reserved was used");
        add_figure(out, gb_hours_text(costs->waste_now), "GB-h", "were wasted");
        add_figure(out, gb_hours_text(costs->saving), "GB-h", "could be saved, as advised below");
    } else {
        add_figure(out, gb_hours_text(costs->used), "GB-h",
                   "were used; the requests are not known");
    }
    add_figure(out, count_text(costs->stopped), costs->stopped == 1 ? "job" : "jobs",
               "stopped for lack of memory");
    buf_add(out, STR("</div>\n"));
}

static void add_footer(Buf *out, const Report *report, int64_t now)
{
    buf_printf(out,
               "<footer><p>A GB-h is a gigabyte reserved for an hour. A job reserves its request, "
               "rounded up to %s, and is counted as using its peak for the whole of each run. "
               "Waste is the rest, or all of a run that was stopped for memory. "
               "Made by plimsoll on %s.</p></footer>\n<script>\n%.*s</script>\n</body>\n</html>\n",
               mib_text(report->survey->options.quantum_mib).text, date_text(now).text,
               (int)sizeof script, script);
}

const Survey *report_write(Report *report, Buf *out, const char *title, const Amounts *machine,
                           int64_t now)
{
    stops_settle(&report->stops, report->survey);
    timelines_settle(&report->timelines, report->survey);
    survey_finish(report->survey);
    add_head(out, title);
    add_header(out, report, title);
    if (report->survey->costs.jobs)
        add_figures(out, report);
    section_owners(out, report->survey);
    section_programs(out, report->survey);
    section_scatter(out, report->survey);
    section_advice(out, report->survey);
    section_all_groups(out, report->survey);
    section_packing(out, &report->profiles, report->survey, machine);
    section_stops(out, &report->stops, report->survey);
    section_timelines(out, &report->timelines, report->survey);
    add_footer(out, report, now);
    return report->survey;
}
