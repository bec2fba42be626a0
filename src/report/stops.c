/* Holds and retries: by cause, and then by program and cause. */
#include "advise/interruption.h"
#include "base/counts.h"
#include "report/html.h"
#include "report/sections.h"

enum { CAUSES_BYTES = 100000, PROGRAMS_BYTES = 700000 };

/* The interruptions of one kind that one job had; or, with `is_growth`, its growths in place. */
typedef struct JobStop {
    Interruption what;
    uint32_t place; /* in the survey's jobs, until it is finished. A job's records are together. */
    uint32_t group;
    uint8_t status;
    bool is_growth;
} JobStop;

typedef struct {
    const Group *group; /* or NULL for all */
    InterruptionKind kind;
    const char *detail;
    size_t times, jobs;
    size_t by_status[JOB_STATUS_COUNT]; /* what has become of them */
} Row;

typedef VEC(Row *) Rows;

void stops_add(Stops *stops, const Ad *job, const Survey *survey)
{
    int64_t status = ad_get_int(job, "JobStatus", 0);
    JobStop record = {.place = (uint32_t)survey->jobs.count - 1,
                      .group = VEC_LAST(&survey->jobs).group,
                      .status = status > 0 && status < JOB_STATUS_COUNT ? (uint8_t)status : 0};
    Interruptions interruptions = job_interruptions(job);
    /* A site's rule may not say what it is about, where the job's figures show it. */
    if (VEC_LAST(&survey->jobs).kind == USE_STOPPED && interruptions.count == 1 &&
        interruption_is_vague(interruptions.items[0].kind))
        interruptions.items[0].kind = INTERRUPTED_FOR_MEMORY;
    VEC_EACH(each, &interruptions) {
        record.what = *each;
        VEC_PUSH(&stops->records, record);
    }
    int64_t growths = ad_get_int(job, "PlimsollGrowths", 0);
    if (growths > 0) {
        record.what = (Interruption){.times = (uint32_t)MIN(growths, INT32_MAX)};
        record.is_growth = true;
        VEC_PUSH(&stops->records, record);
    }
}

void stops_settle(Stops *stops, const Survey *survey)
{
    size_t kept = 0;
    VEC_EACH(record, &stops->records)
        if (!survey->jobs.items[record->place].superseded)
            stops->records.items[kept++] = *record;
    stops->records.count = kept;
}

static void count(Row *row, const JobStop *record, bool is_new_job)
{
    row->times += record->what.times;
    row->jobs += is_new_job;
    row->by_status[record->status] += is_new_job;
}

static int compare_rows(const void *first, const void *second)
{
    const Row *a = *(Row *const *)first, *b = *(Row *const *)second;
    if (a->times != b->times)
        return a->times < b->times ? 1 : -1;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind
                              : str_compare(str_from(a->detail), str_from(b->detail));
}

/* With a survey, each group has rows of its own. */
static Rows sum_records(Arena *arena, const Stops *stops, const Survey *survey)
{
    Rows rows = {0};
    Map by_key = {.arena = arena};
    VEC_EACH(record, &stops->records) {
        if (record->is_growth)
            continue;
        const Group *group = survey ? survey_group(survey, record->group) : NULL;
        uintptr_t key[] = {(uintptr_t)group, record->what.kind, (uintptr_t)record->what.detail};
        Row *row = map_get(&by_key, MAP_KEY(key));
        if (!row) {
            row = ARENA_NEW(arena, Row);
            *row = (Row){group, record->what.kind, record->what.detail};
            map_put(&by_key, arena_str(arena, MAP_KEY(key)), row);
            VEC_PUSH_IN(arena, &rows, row);
        }
        count(row, record, true);
    }
    VEC_SORT(&rows, compare_rows);
    return rows;
}

static void add_cause(Buf *out, const Row *row)
{
    buf_printf(out, "<td%s>%s", row->group ? " class=\"words\"" : "",
               interruption_words(row->kind));
    if (row->detail) {
        buf_add(out, STR(" ("));
        html_name(out, str_from(row->detail));
        buf_add_char(out, ')');
    }
    buf_add(out, STR("</td>"));
}

static void add_counts(Buf *out, const Row *row)
{
    static const JobStatus ends[] = {JOB_COMPLETED, JOB_HELD, JOB_REMOVED};
    size_t others = row->jobs;
    html_count_cell(out, row->times);
    html_count_cell(out, row->jobs);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        html_count_cell(out, row->by_status[ends[i]]);
        others -= row->by_status[ends[i]];
    }
    html_count_cell(out, others);
}

static size_t add_rows(Buf *out, const Rows *rows, size_t most_bytes)
{
    size_t shown = 0;
    for (size_t end = out->len + most_bytes; shown < rows->count && out->len < end; shown++) {
        const Row *row = rows->items[shown];
        if (row->group)
            html_open_row(out, group_title(row->group));
        else
            buf_add(out, STR("\n<tr>"));
        add_cause(out, row);
        add_counts(out, row);
    }
    return shown;
}

static void add_total(Buf *out, const char *label, const Row *row)
{
    if (!row->jobs)
        return;
    buf_printf(out, "\n<tr><td>%s</td>", label);
    add_counts(out, row);
}

static void section_causes(Buf *out, const Stops *stops, const Survey *survey, Arena *arena)
{
    Row all = {0}, grown = {0};
    bool any_has_two = false;
    const JobStop *previous = NULL;
    VEC_EACH(record, &stops->records) {
        bool is_new_job = record->is_growth || !previous || previous->place != record->place;
        count(record->is_growth ? &grown : &all, record, is_new_job);
        any_has_two |= !is_new_job;
        previous = record;
    }
    const char *lead = arena_printf(
        arena,
        "Of %s, %s held or had to start again, and %s did not.%s The last four columns "
        "show what has become of them.",
        counted(survey->jobs.count, "job").text,
        arena_printf(arena, "%s %s", count_text(all.jobs).text, all.jobs == 1 ? "was" : "were"),
        count_text(survey->jobs.count - all.jobs).text,
        any_has_two ? " A job with two causes is in both rows, and once in the total." : "");
    html_open_section(out, "stops", "Holds and retries", lead);
    html_open_table(out,
                    (const char *[]){"Cause", "Times", "Jobs", "Completed", "Held", "Removed",
                                     "Idle or running", NULL},
                    1);
    Rows rows = sum_records(arena, stops, NULL);
    size_t shown = add_rows(out, &rows, CAUSES_BYTES);
    buf_add(out, STR("\n</tbody><tbody class=\"totals\">"));
    add_total(out, "In all", &all);
    add_total(out, "Grew in place, with no restart", &grown);
    html_close_table(out, shown, rows.count);
    html_close_section(out);
}

void section_stops(Buf *out, const Stops *stops, const Survey *survey)
{
    if (!stops->records.count)
        return;
    AUTO_ARENA Arena arena = {0};
    section_causes(out, stops, survey, &arena);
    Rows rows = sum_records(&arena, stops, survey);
    if (!rows.count)
        return;
    html_open_section(out, "stopped", "Holds and retries by program",
                      "The same jobs, by whose they are.");
    html_open_table(out,
                    (const char *[]){"Program", "Cause", "Times", "Jobs", "Completed", "Held",
                                     "Removed", "Idle or running", NULL},
                    2);
    html_close_table(out, add_rows(out, &rows, PROGRAMS_BYTES), rows.count);
    html_close_section(out);
}
