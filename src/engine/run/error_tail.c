#include "engine/run/error_tail.h"

#include "base/escape.h"
#include "classad/lines.h"
#include "sys/clock.h"
#include "sys/fd.h"

#include <fcntl.h>
#include <unistd.h>

/* After a small read the pipe is left to fill, so that a job does not wake us for each line. */
enum { PIPE_BYTES = 65536, LARGEST_PIPE_BYTES = 1 << 20, SMALL_READ_BYTES = 2048, REST_MS = 2 };
enum { LONGEST_LINE_BYTES = 400 };

bool error_tail_open(ErrorTail *tail, Error *err)
{
    int ends[2] = {-1, -1};
    bool is_open =
        pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0 || fail_errno(err, "cannot make a pipe");
    *tail = (ErrorTail){.reader = ends[0], .writer = ends[1]};
    return is_open;
}

void error_tail_close(ErrorTail *tail)
{
    fd_close(&tail->reader);
    fd_close(&tail->writer);
    buf_free(&tail->kept);
}

int error_tail_begin(ErrorTail *tail)
{
    buf_clear(&tail->kept);
    fcntl(tail->writer, F_SETFL, 0); /* the last job may have left it non-blocking */
    return tail->writer;
}

int error_tail_watch(const ErrorTail *tail, int64_t *due_ms)
{
    if (clock_steady_ms() >= tail->rests_until_ms)
        return tail->reader;
    *due_ms = MIN(*due_ms, tail->rests_until_ms);
    return -1;
}

size_t error_tail_read(ErrorTail *tail)
{
    Buf *kept = &tail->kept;
    ssize_t got = read(tail->reader, buf_reserve(kept, PIPE_BYTES), PIPE_BYTES);
    if (got <= 0)
        return 0;
    kept->len += (size_t)got;
    if (kept->len > ERROR_TAIL_BYTES)
        buf_drop_front(kept, kept->len - ERROR_TAIL_BYTES);
    if (got < SMALL_READ_BYTES)
        tail->rests_until_ms = clock_steady_ms() + REST_MS;
    return (size_t)got;
}

/* The job may have made the pipe larger than one read. */
void error_tail_drain(ErrorTail *tail)
{
    for (int left = LARGEST_PIPE_BYTES / PIPE_BYTES; left && error_tail_read(tail) == PIPE_BYTES;)
        left--;
}

void error_tail_store(const ErrorTail *tail, const Ad *job, int wait_status, Buf *lines)
{
    AUTO_BUF Buf text = {0};
    if (wait_status)
        error_tail_format(&text, buf_str(&tail->kept));
    if (text.len || ad_lookup(job, NAME(ATTR_ERROR_TAIL)))
        line_store_value(lines, ATTR_ERROR_TAIL, value_string(buf_str(&text)));
}

void error_tail_format(Buf *out, Str text)
{
    text = str_trim_right(text);
    size_t start = text.len;
    for (int breaks = 0; start > 0; start--) {
        if (text.ptr[start - 1] == '\n' && ++breaks == ERROR_TAIL_LINES)
            break;
    }
    text = str_skip(text, start);
    for (Str line; str_next_line(&text, &line);) {
        /* Of a progress bar that drew over itself, only its last state. */
        const char *turn = memrchr(line.ptr, '\r', line.len);
        line = turn ? str_skip(line, (size_t)(turn - line.ptr) + 1) : line;
        if (line.len > LONGEST_LINE_BYTES) {
            buf_add(out, STR("..."));
            line = str_skip(line, line.len - LONGEST_LINE_BYTES);
        }
        escape_printable(out, line);
        buf_add_repeated(out, '\t', text.len > 0);
    }
}
