#include "cli/progress.h"

#include "base/units.h"
#include "cli/output.h"
#include "sys/clock.h"

#include <inttypes.h>

enum { WIDEST_BAR = 30, NARROWEST_BAR = 8, LEAST_LINE_GAP_MS = 1000, LONGEST_LINE_GAP_MS = 60000 };

#define CLEAR_LINE "\r\033[K"

ProgressView progress_begin(void)
{
    return (ProgressView){.is_live = is_terminal(stdout), .began_ms = clock_steady_ms()};
}

static void add_counts(Buf *out, const ProgressView *view, const Progress *progress, int64_t now_ms)
{
    buf_printf(out, "%" PRId64 "/%" PRId64 " done", progress->done, progress->total);
    if (progress->failed)
        buf_printf(out, " (%" PRId64 " failed)", progress->failed);
    buf_printf(out,
               ", %" PRId64 " running, %" PRId64 " idle, %" PRId64 " held, %" PRId64 " retried",
               progress->running, progress->idle, progress->held, progress->retried);

    /* The rest are expected at the rate of those so far. */
    int64_t to_come = progress->total - progress->done - progress->held;
    if (progress->done == 0 || to_come <= 0)
        return;
    double each_ms = (double)(view->last_done_ms - view->began_ms) / (double)progress->done;
    double left_ms = each_ms * (double)to_come - (double)(now_ms - view->last_done_ms);
    if (left_ms > 0)
        buf_printf(out, ", %s left", duration_text(left_ms / 1000).text);
}

static void add_bar(Buf *out, const Progress *progress, int64_t width)
{
    const struct {
        int64_t count;
        char mark;
        const char *colour;
    } parts[] = {
        {progress->done - progress->failed, '#', "32"},
        {progress->failed, 'x', "31"},
        {progress->held, '!', "33"},
        {progress->running, '>', "36"},
        {progress->total, '.', "2"},
    };
    bool coloured = wants_colour(stdout);
    int64_t counted = 0, drawn = 0;
    buf_add_char(out, '[');
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        counted = MIN(counted + parts[i].count, progress->total);
        int64_t end = divide_up(counted * width, MAX(progress->total, 1));
        if (coloured)
            buf_printf(out, "\033[0;%sm", parts[i].colour);
        buf_add_repeated(out, parts[i].mark, (size_t)MAX(end - drawn, 0));
        drawn = end;
    }
    buf_add(out, coloured ? STR("\033[0m] ") : STR("] "));
}

static void draw(const Progress *progress, Str counts)
{
    /* A line that wrapped could not be drawn over. */
    int64_t columns = terminal_columns(stdout) - 1;
    int64_t width = MIN(columns - (int64_t)counts.len - 3, WIDEST_BAR);
    AUTO_BUF Buf line = {0};
    buf_add(&line, STR(CLEAR_LINE));
    if (width >= NARROWEST_BAR)
        add_bar(&line, progress, width);
    buf_add(&line, str_slice(counts, 0, (size_t)columns));
    out_write(&line);
}

/* Lines come ever more seldom, so that the log of a long run stays short. */
static bool is_line_due(const ProgressView *view, const Progress *progress, int64_t now_ms)
{
    int64_t gap_ms =
        MIN(MAX((now_ms - view->began_ms) / 10, LEAST_LINE_GAP_MS), LONGEST_LINE_GAP_MS);
    return view->shown_ms == 0 || (now_ms - view->shown_ms >= gap_ms &&
                                   memcmp(progress, &view->shown, sizeof *progress) != 0);
}

void progress_show(ProgressView *view, const Progress *progress)
{
    int64_t now_ms = clock_steady_ms();
    if (!view->is_live && !is_line_due(view, progress, now_ms))
        return;
    if (progress->done > view->shown.done)
        view->last_done_ms = now_ms;

    AUTO_BUF Buf counts = {0};
    add_counts(&counts, view, progress, now_ms);
    if (view->is_live)
        draw(progress, buf_str(&counts));
    else
        say("%s", buf_cstr(&counts));
    fflush(stdout);
    view->shown = *progress;
    view->shown_ms = now_ms;
}

void progress_clear(const ProgressView *view)
{
    if (view->is_live && view->shown_ms)
        fputs(CLEAR_LINE, stdout);
    fflush(stdout);
}
