#include "adio/json_build.h"
#include "advise/advice.h"
#include "advise/histogram.h"
#include "advise/text.h"
#include "advise/wording.h"

#include <math.h>

enum { JSON_BINS = 20, FLUSH_BYTES = 64 << 10 };

/* A whole number is written without a decimal point. */
static json_t *number_if(bool known, double number)
{
    if (!known)
        return json_null();
    bool is_whole = fabs(number) < 1e15 && number == floor(number);
    return is_whole ? json_integer((json_int_t)number) : json_real(number);
}

static void set_count(json_t *object, const char *name, size_t count)
{
    json_object_set_new(object, name, json_integer((json_int_t)count));
}

static json_t *text_value(void (*spell)(Buf *, const Group *), const Group *group)
{
    AUTO_BUF Buf text = {0};
    spell(&text, group);
    return json_of_text(buf_cstr(&text));
}

static void spell_name(Buf *out, const Group *group)
{
    buf_add(out, group->name);
}

static void spell_lines(Buf *out, const Group *group)
{
    advice_add_lines(out, group, "");
}

static void set_costs(json_t *object, const Costs *costs)
{
    set_count(object, "ever_stopped", costs->stopped);
    json_object_update_new(
        object, json_pack("{so so so so so}", "used_gb_hours",
                          number_if(true, gb_hours(costs->used)), "waste_now_gb_hours",
                          number_if(costs->requests, gb_hours(costs->waste_now)), "lost_gb_hours",
                          number_if(costs->requests, gb_hours(costs->lost)), "waste_after_gb_hours",
                          number_if(costs->jobs, gb_hours(costs_waste_after(costs))), "retry_share",
                          number_if(costs->jobs,
                                    (double)costs->would_retry / (double)MAX(costs->jobs, 1))));
}

static json_t *histogram_value(const Group *group)
{
    Histogram histogram = histogram_of(group, JSON_BINS);
    json_t *bins = json_array();
    for (const Bin *bin = histogram.bins; bin < histogram.bins + histogram.count; bin++)
        json_array_append_new(bins, json_pack("{sI sI sI}", "above_mb", (json_int_t)bin->above_mib,
                                              "up_to_mb", (json_int_t)bin->up_to_mib, "jobs",
                                              (json_int_t)bin->jobs));
    return bins;
}

static void set_advice(json_t *object, const Group *group)
{
    json_t *peaks = json_object(), *retries = json_array();
    set_count(peaks, "min", group_peak_mib(group, 0));
    set_count(peaks, "median", group_peak_mib(group, 0.5));
    set_count(peaks, "p95", group_peak_mib(group, 0.95));
    set_count(peaks, "max", group_peak_mib(group, 1));
    for (int i = 1; i < group->ladder.count; i++)
        json_array_append_new(retries, json_integer(group->ladder.step_mib[i]));
    json_object_update_new(
        object,
        json_pack("{so so sI so sb so so so}", "peak_mb", peaks, "requested_mb",
                  number_if(group->usual_request_mib, group->usual_request_mib), "request_memory",
                  (json_int_t)group->ladder.step_mib[0], "retry_request_memory", retries,
                  "tentative", advice_is_tentative(group), "lines", text_value(spell_lines, group),
                  "notes", text_value(advice_add_caveats, group), "histogram",
                  histogram_value(group)));
}

static json_t *group_value(const Group *group)
{
    json_t *object = json_pack("{so}", "group", text_value(spell_name, group));
    set_count(object, "jobs", group->costs.jobs + group->costs.unmeasured);
    for (UseKind kind = 0; kind < USE_KIND_COUNT; kind++)
        set_count(object, use_kind_name(kind), group->count_of[kind]);
    set_costs(object, &group->costs);
    if (group->costs.jobs)
        set_advice(object, group);
    return object;
}

static json_t *job_value(const JobUse *job)
{
    return json_pack("{ss ss so so so}", "job", job_id_text(job->id).text, "state",
                     use_kind_name(job->kind), "peak_mb", number_if(job->peak_mib, job->peak_mib),
                     "requested_mb", number_if(job->request_mib, job->request_mib), "runtime_s",
                     number_if(true, round((double)job->run_s * 1000) / 1000));
}

/* Appends the object with a last member that is a list, and leaves both open for its items. */
static void open_list(Buf *out, json_t *object, const char *name)
{
    json_object_set_new(object, name, json_array());
    json_append(out, object);
    out->len -= strlen("]}");
}

static void add_jobs(Buf *out, const Group *group, void (*flush)(Buf *))
{
    const JobUse *first = group->jobs - group->costs.unmeasured;
    for (const JobUse *job = first; job < group->jobs + group->costs.jobs; job++) {
        buf_add_cstr(out, job > first ? ",\n  " : "\n  ");
        json_append(out, job_value(job));
        if (out->len >= FLUSH_BYTES)
            flush(out);
    }
}

void advice_write_json(const Survey *survey, bool with_jobs, void (*flush)(Buf *))
{
    AUTO_BUF Buf out = {0};
    json_t *top = json_object();
    set_count(top, "jobs", survey->jobs.count);
    set_count(top, "measured", survey->costs.jobs);
    set_count(top, "quantum_mb", (size_t)survey->options.quantum_mib);
    set_costs(top, &survey->costs);
    open_list(&out, top, "groups");
    VEC_EACH(group, &survey->groups) {
        buf_add_cstr(&out, group > survey->groups.items ? ",\n " : "\n ");
        if (with_jobs) {
            open_list(&out, group_value(group), "job_list");
            add_jobs(&out, group, flush);
            buf_add(&out, STR("]}"));
        } else {
            json_append(&out, group_value(group));
        }
        flush(&out);
    }
    buf_add(&out, STR("]}\n"));
    flush(&out);
}
