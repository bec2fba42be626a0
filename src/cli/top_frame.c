#include "cli/top_frame.h"

#include "base/escape.h"
#include "base/utf8.h"
#include "cli/job_output.h"
#include "cli/lease_notes.h"
#include "client/job_source.h"
#include "guard/meter/timeline.h"
#include "job/ladder.h"
#include "pool/queue/after.h"
#include "sys/clock.h"

#include <inttypes.h>

enum {
    HEADER_ROWS = 4,
    WAITING_ROWS = 20,
    WIDE_COLUMNS = 110,
    LINE_COLUMNS = 76,
    NARROW_LINE = 12,
    WIDE_LINE = 24
};

/* A figure that a job lacks is -1. */
typedef struct {
    JobId id;
    const char *state, *colour, *what, *timeline;
    int64_t run_s, cpu_percent, used_mib, peak_mib, lease_mib, request_mib;
    bool is_auto; /* so its request is no limit */
} Row;

typedef struct {
    double cpu_s;
    int64_t at_ms;
} Sample;

typedef struct {
    TopView *view;
    Arena arena, samples_arena;
    Map samples;
    VEC(Row) rows;
    int64_t used_mib, leased_mib, waiters;
    RequestSum requests;
    int id_width;
} Frame;

static int64_t cpu_percent(Frame *frame, const Ad *job, const Row *row)
{
    Sample now = {ad_get_real(job, "RemoteUserCpu", 0) + ad_get_real(job, "RemoteSysCpu", 0),
                  clock_steady_ms()};
    Arena *arena = &frame->samples_arena;
    map_put(&frame->samples, arena_str(arena, MAP_KEY(row->id)),
            arena_copy(arena, &now, sizeof now));
    const Sample *last = map_get(&frame->view->samples, MAP_KEY(row->id));
    /* Under Slurm the figures come too seldom for anything but the run's average. */
    if (!last || last->cpu_s > now.cpu_s || ad_has(job, "SlurmJobId"))
        return (int64_t)(now.cpu_s * 100 / (double)MAX(row->run_s, 1));
    return (int64_t)((now.cpu_s - last->cpu_s) * 100 * 1000 /
                     (double)MAX(now.at_ms - last->at_ms, 1));
}

static void take_usage(Frame *frame, Row *row, const Ad *job)
{
    int64_t now = clock_epoch_s();
    row->run_s = MAX(now - ad_get_int(job, "JobCurrentStartDate", now), 0);
    row->cpu_percent = cpu_percent(frame, job, row);
    row->used_mib = ad_get_int(job, "MemoryInUse", -1);
    row->lease_mib = ad_get_int(job, "PlimsollLease", ad_get_int(job, "MemoryProvisioned", -1));
    row->timeline = arena_cstr(&frame->arena, text_of(job, NAME("MemoryTimeline")));
    frame->used_mib += MAX(row->used_mib, 0);
    frame->leased_mib += MAX(row->lease_mib, 0);
    if (row->is_auto)
        return;
    frame->requests.requested_mib += row->request_mib;
    frame->requests.limit_mib += ad_get_int(job, "MemoryProvisioned", 0);
}

static void add_job(Frame *frame, const Ad *job, JobStatus status)
{
    static const char *const states[JOB_STATUS_COUNT][2] = {[JOB_IDLE] = {"idle", "2"},
                                                            [JOB_RUNNING] = {"run", "0"},
                                                            [JOB_HELD] = {"held", "31"},
                                                            [JOB_SUSPENDED] = {"susp", "36"}};
    AUTO_BUF Buf what = {0};
    job_describe(&what, job);
    Row row = {job_id_of(job),
               states[status][0],
               states[status][1],
               arena_cstr(&frame->arena, buf_str(&what)),
               "",
               .run_s = -1,
               .cpu_percent = -1,
               .used_mib = -1,
               .lease_mib = -1,
               .peak_mib = ad_get_int(job, "MemoryUsage", -1),
               .request_mib = job_request_mib(job, 0),
               .is_auto = ad_get_bool(job, "PlimsollAutoMemory", false)};
    if (status == JOB_RUNNING || status == JOB_SUSPENDED)
        take_usage(frame, &row, job);
    if (status == JOB_IDLE && ad_has(job, ATTR_AFTER))
        row.state = "after";
    if (ad_get_bool(job, "PlimsollWaitsForMemory", false) && status == JOB_RUNNING) {
        frame->waiters++;
        row.state = "wait";
        row.colour = "33";
    }
    frame->id_width = MAX(frame->id_width, (int)strlen(job_id_text(row.id).text));
    VEC_PUSH_IN(&frame->arena, &frame->rows, row);
}

/* The scan ends once it has met all `count` jobs in that state, or the frame has `most_rows`. */
static bool add_jobs(Frame *frame, JobStatus status, int64_t count, size_t most_rows, Error *err)
{
    const Selection *who = frame->view->who;
    if (!count)
        return true;
    AUTO_JOB_SOURCE JobSource *source =
        job_source_open((JobQuery){.part = status == JOB_IDLE ? FROM_QUEUE_AND_PENDING : FROM_QUEUE,
                                   .only = selection_scope(who),
                                   .status = status},
                        err);
    for (Ad *job; source && count-- > 0 && frame->rows.count < most_rows;) {
        if (!job_source_next(source, &job, err))
            return false;
        if (!job)
            break;
        if (selection_matches(who, job))
            add_job(frame, job, status);
    }
    return source;
}

static int compare_use(const void *a, const void *b)
{
    const Row *first = a, *second = b;
    if (first->used_mib != second->used_mib)
        return first->used_mib > second->used_mib ? -1 : 1;
    return job_id_precedes(first->id, second->id) ? -1 : 1;
}

static bool gather(Frame *frame, Tally *tally, Error *err)
{
    const TopView *view = frame->view;
    AUTO_JOB_SOURCE JobSource *store = job_source_open((JobQuery){0}, err);
    const int64_t *counts = tally->queued;
    if (!store || !job_source_tally(store, 0, INT32_MAX, tally, err) ||
        !add_jobs(frame, JOB_RUNNING, counts[JOB_RUNNING], SIZE_MAX, err) ||
        !add_jobs(frame, JOB_SUSPENDED, counts[JOB_SUSPENDED], SIZE_MAX, err))
        return false;
    if (view->by_memory)
        VEC_SORT(&frame->rows, compare_use);
    size_t most_rows = view->rows ? view->first_job + view->rows : frame->rows.count + WAITING_ROWS;
    return add_jobs(frame, JOB_HELD, counts[JOB_HELD], most_rows, err) &&
           add_jobs(frame, JOB_IDLE, counts[JOB_IDLE] + tally->pending, most_rows, err);
}

/* The whole run in at most `width` marks. The top is its request, or its peak if that is more. */
static void add_memory_line(Buf *out, const Row *row, size_t width, bool is_unicode)
{
    static const char *const marks[2][8] = {{"_", ".", ":", "-", "=", "+", "*", "#"},
                                            {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    int64_t peaks_mib[TIMELINE_STEPS], top_mib = MAX(row->request_mib, 1);
    size_t count = 0;
    Str step, rest;
    str_cut(str_from(row->timeline), ':', &step, &rest);
    while (count < TIMELINE_STEPS && str_next_token(&rest, ",", &step) &&
           str_to_int(step, &peaks_mib[count])) {
        top_mib = MAX(top_mib, peaks_mib[count]);
        count++;
    }
    size_t drawn = MIN(width, count);
    for (size_t mark = 0, next = 0; mark < drawn; mark++) {
        int64_t peak_mib = 0;
        for (; next < count && next < (mark + 1) * count / drawn; next++)
            peak_mib = MAX(peak_mib, peaks_mib[next]);
        buf_add_cstr(out, marks[is_unicode][(int)MIN(8.0 * (double)peak_mib / (double)top_mib, 7)]);
    }
    buf_add_repeated(out, ' ', width - drawn + 1);
}

static ShortText mib_text(int64_t mib)
{
    return mib < 0 ? (ShortText){"-"} : mib ? size_text(mib * MIB) : (ShortText){"0 MB"};
}

/* Empties `text`. The screen does not wrap, so a wide character can only push the end off it. */
static void add_line(Buf *out, const TopView *view, const char *colour, Buf *text)
{
    AUTO_BUF Buf safe = {0};
    escape_printable(&safe, str_trim_right(buf_str(text)));
    Str rest = buf_str(&safe);
    for (int column = 0; rest.len && column < view->columns; column++)
        utf8_next(&rest);
    if (view->is_coloured)
        buf_printf(out, "\033[%sm", colour);
    buf_add(out, str_slice(buf_str(&safe), 0, safe.len - rest.len));
    buf_add_cstr(out, view->is_coloured ? "\033[0m\n" : "\n");
    buf_clear(text);
}

static size_t line_width(const TopView *view)
{
    return view->columns >= WIDE_COLUMNS   ? WIDE_LINE
           : view->columns >= LINE_COLUMNS ? NARROW_LINE
                                           : 0;
}

/* A narrow screen goes without the CPU and the peak. */
static void add_cells(Buf *text, const Frame *frame, const char *const cells[8])
{
    const int widths[] = {-frame->id_width, -5, 7, 4, 7, 7, 7, 7};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        if (frame->view->columns >= WIDE_COLUMNS || (i != 3 && i != 5))
            buf_printf(text, "%*s ", widths[i], cells[i]);
    }
    buf_add_char(text, ' ');
}

static void add_row(Buf *out, Frame *frame, const Row *row)
{
    AUTO_BUF Buf text = {0};
    Arena *arena = &frame->arena;
    int64_t run_s = row->run_s;
    const char *clock = arena_printf(arena, "%" PRId64 ":%02d:%02d", run_s / 3600,
                                     (int)(run_s / 60 % 60), (int)(run_s % 60));
    const char *time = run_s < 0       ? "-"
                       : run_s < 36000 ? clock
                                       : arena_printf(arena, "%" PRId64 " h", run_s / 3600);
    const char *cpu =
        row->cpu_percent < 0 ? "-" : arena_printf(arena, "%" PRId64, row->cpu_percent);
    add_cells(&text, frame,
              (const char *[]){job_id_text(row->id).text, row->state, time, cpu,
                               mib_text(row->used_mib).text, mib_text(row->peak_mib).text,
                               mib_text(row->lease_mib).text,
                               row->is_auto ? "auto" : mib_text(row->request_mib).text});
    if (line_width(frame->view))
        add_memory_line(&text, row, line_width(frame->view), frame->view->is_unicode);
    buf_add_cstr(&text, row->what);
    add_line(out, frame->view, row->colour, &text);
}

static void add_header(Buf *out, const Frame *frame, const Tally *tally)
{
    const TopView *view = frame->view;
    AUTO_BUF Buf text = {0};
    buf_printf(&text,
               "%s: %" PRId64 " running, %" PRId64 " suspended, %" PRId64 " idle, %" PRId64 " held",
               view->who->ids.count ? "In the whole pool" : "Jobs", tally->queued[JOB_RUNNING],
               tally->queued[JOB_SUSPENDED], tally->queued[JOB_IDLE] + tally->pending,
               tally->queued[JOB_HELD]);
    if (frame->waiters)
        buf_printf(&text, "; %" PRId64 " waiting for memory", frame->waiters);
    add_line(out, view, "1", &text);
    buf_printf(&text, "Memory: %s in use, %s leased, %s requested", mib_text(frame->used_mib).text,
               mib_text(frame->leased_mib).text, mib_text(frame->requests.requested_mib).text);
    request_sum_add_limits(&text, &frame->requests);
    add_line(out, view, "0", &text);
    if (view->rows)
        buf_printf(&text, "q quits, m sorts by %s, arrows scroll",
                   view->by_memory ? "job" : "memory");
    add_line(out, view, "2", &text);
    add_cells(&text, frame,
              (const char *[]){"JOB", "STATE", "TIME", "CPU%", "USE", "PEAK", "LEASE", "REQUEST"});
    if (line_width(view))
        buf_printf(&text, "%-*s ", (int)line_width(view), "OVER TIME");
    buf_printf(&text, "COMMAND");
    add_line(out, view, "1", &text);
}

bool top_frame(Buf *out, TopView *view, Error *err)
{
    Frame frame = {.view = view, .samples.arena = &frame.samples_arena, .id_width = 3};
    Tally tally;
    bool is_whole = gather(&frame, &tally, err);
    size_t count = frame.rows.count;
    size_t shown = view->rows ? MIN(count, MAX(view->rows, HEADER_ROWS) - HEADER_ROWS) : count;
    view->first_job = MIN(view->first_job, count - shown);
    if (is_whole)
        add_header(out, &frame, &tally);
    for (size_t i = 0; is_whole && i < shown; i++)
        add_row(out, &frame, &frame.rows.items[view->first_job + i]);
    arena_free(&frame.arena);
    top_view_free(view);
    view->samples_arena = frame.samples_arena;
    view->samples = frame.samples;
    view->samples.arena = &view->samples_arena;
    return is_whole;
}

void top_view_free(TopView *view)
{
    arena_free(&view->samples_arena);
}
