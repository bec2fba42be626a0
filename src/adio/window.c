#include "adio/window.h"

#include "adio/reader.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

/* Small enough to stay in the processor's cache, with the ads made from it. */
enum { BLOCK_BYTES = 64 << 10 };

/* Each step at least doubles what is unread, so going over it again each time stays linear. */
static bool choose_step(const Window *window, size_t *step, Error *err)
{
    if (window->unread.len > AD_MAX_BYTES)
        return fail_at(err, window_origin(window), "an ad is longer than %d MB",
                       AD_MAX_BYTES >> 20);
    *step = MAX(window->unread.len, (size_t)BLOCK_BYTES);
    *step = MIN(*step, AD_MAX_BYTES + 1 - window->unread.len);
    return true;
}

/* Leaves `unread` at `position` in a buffer with room for `step` more bytes. */
static void make_room(Window *window, size_t step, size_t position)
{
    size_t kept = window->unread.len;
    size_t from = kept ? (size_t)(window->unread.ptr - window->bytes.ptr) : 0;
    window->bytes.len = from + kept;
    if (step > from)
        buf_reserve(&window->bytes, step - from);
    memmove(window->bytes.ptr + position, window->bytes.ptr + from, kept);
    window->unread.ptr = window->bytes.ptr;
}

static bool refuse_read(const Window *window, Error *err)
{
    return fail_errno(err, "cannot read %s", window->file_name);
}

bool window_extend(Window *window, Error *err)
{
    size_t step;
    if (!choose_step(window, &step, err))
        return false;
    make_room(window, step, 0);
    for (size_t goal = window->unread.len + step; !window->is_last && window->unread.len < goal;) {
        ssize_t count =
            read(window->fd, window->bytes.ptr + window->unread.len, goal - window->unread.len);
        if (count < 0 && errno != EINTR)
            return refuse_read(window, err);
        window->unread.len += (size_t)MAX(count, 0);
        window->is_last = count == 0;
    }
    return true;
}

bool window_extend_back(Window *window, Error *err)
{
    size_t step;
    if (!choose_step(window, &step, err))
        return false;
    step = MIN(step, (size_t)window->offset);
    make_room(window, step, step);
    window->offset -= (off_t)step;
    ssize_t count = pread(window->fd, window->bytes.ptr, step, window->offset);
    if (count < 0)
        return refuse_read(window, err);
    if ((size_t)count < step)
        return fail_at(err, window_origin(window), "the file shrank while it was being read");
    window->unread.len += step;
    window->is_last = window->offset == 0;
    return true;
}

void window_count_lines(Window *window, size_t count)
{
    if (window->line)
        window->line = (int)MIN((size_t)window->line + count, (size_t)INT_MAX);
}

void window_pass(Window *window, size_t bytes)
{
    size_t newlines = 0;
    for (Str rest = str_slice(window->unread, 0, bytes), line; str_cut(rest, '\n', &line, &rest);)
        newlines++;
    window_count_lines(window, newlines);
    window->unread = str_skip(window->unread, bytes);
}
