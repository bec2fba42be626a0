#include "advise/advice.h"
#include "advise/histogram.h"
#include "advise/text.h"
#include "advise/wording.h"
#include "base/escape.h"

enum { JSON_BINS = 20 };

static void add_if_known(Buf *out, const char *name, double number, bool known)
{
    buf_printf(out, ", \"%s\": ", name);
    if (known)
        buf_printf(out, "%.10g", number);
    else
        buf_add(out, STR("null"));
}

static void add_costs(Buf *out, const Costs *costs)
{
    add_if_known(out, "used_gb_hours", gb_hours(costs->used), true);
    add_if_known(out, "waste_now_gb_hours", gb_hours(costs->waste_now), costs->requests);
    add_if_known(out, "waste_after_gb_hours", gb_hours(costs_waste_after(costs)), costs->jobs);
    add_if_known(out, "retry_share", (double)costs->would_retry / (double)MAX(costs->jobs, 1),
                 costs->jobs);
}

static void add_advice(Buf *out, const Group *group)
{
    buf_printf(out, ",\n   \"peak_mb\": {\"min\": %u, \"median\": %u, \"p95\": %u, \"max\": %u}",
               group_peak_mib(group, 0), group_peak_mib(group, 0.5), group_peak_mib(group, 0.95),
               group_peak_mib(group, 1));
    add_if_known(out, "requested_mb", group->usual_request_mib, group->usual_request_mib);
    buf_printf(out, ",\n   \"request_memory\": %lld, \"retry_request_memory\": [",
               (long long)group->ladder.step_mib[0]);
    for (int i = 1; i < group->ladder.count; i++)
        buf_printf(out, "%s%lld", i > 1 ? ", " : "", (long long)group->ladder.step_mib[i]);
    buf_printf(out, "], \"tentative\": %s,\n   \"lines\": ",
               advice_is_tentative(group) ? "true" : "false");
    AUTO_BUF Buf lines = {0};
    advice_add_lines(&lines, group, "");
    escape_json(out, buf_str(&lines));

    Histogram histogram = histogram_of(group, JSON_BINS);
    buf_add(out, STR(",\n   \"histogram\": ["));
    for (const Bin *bin = histogram.bins; bin < histogram.bins + histogram.count; bin++)
        buf_printf(out, "%s{\"above_mb\": %lld, \"up_to_mb\": %lld, \"jobs\": %zu}",
                   bin > histogram.bins ? ", " : "", (long long)bin->above_mib,
                   (long long)bin->up_to_mib, bin->jobs);
    buf_add_char(out, ']');
}

static void add_jobs(Buf *out, const Group *group)
{
    const JobUse *first = group->jobs - group->count_of[USE_UNMEASURED];
    buf_add(out, STR(",\n   \"job_list\": ["));
    for (const JobUse *job = first; job < group->jobs + group->costs.jobs; job++) {
        buf_printf(out, "%s\n    {\"job\": \"%s\", \"state\": \"%s\"", job > first ? "," : "",
                   job_id_text(job->id).text, use_kind_name(job->kind));
        add_if_known(out, "peak_mb", job->peak_mib, job->peak_mib);
        add_if_known(out, "requested_mb", job->request_mib, job->request_mib);
        buf_printf(out, ", \"runtime_s\": %.7g}", (double)job->run_s);
    }
    buf_add_char(out, ']');
}

void advice_json_open(Buf *out, const Survey *survey)
{
    buf_printf(out, "{\"jobs\": %zu, \"measured\": %zu, \"quantum_mb\": %lld", survey->jobs.count,
               survey->costs.jobs, (long long)survey->options.quantum_mib);
    add_costs(out, &survey->costs);
    buf_add(out, STR(",\n \"groups\": ["));
}

void advice_json_group(Buf *out, const Survey *survey, const Group *group, bool with_jobs)
{
    buf_printf(out, "%s\n  {\"group\": ", group > survey->groups.items ? "," : "");
    escape_json(out, group->name);
    buf_printf(out, ", \"jobs\": %zu", group->costs.jobs + group->count_of[USE_UNMEASURED]);
    for (UseKind kind = 0; kind < USE_KIND_COUNT; kind++)
        buf_printf(out, ", \"%s\": %zu", use_kind_name(kind), group->count_of[kind]);
    add_costs(out, &group->costs);
    if (group->costs.jobs)
        add_advice(out, group);
    if (with_jobs)
        add_jobs(out, group);
    buf_add_char(out, '}');
}

void advice_json_close(Buf *out)
{
    buf_add(out, STR("]}\n"));
}
