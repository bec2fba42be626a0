#include "eventlog/reader.h"

#include "base/plain_text.h"
#include "eventlog/forms.h"
#include "eventlog/framer.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16 };

struct EventReader {
    int fd;
    int watch_fd;
    char *name;
    Buf input;
    size_t taken;   /* of `input` */
    bool line_used; /* the framer has had the current line, though its newline is yet to come */
    bool has_lines; /* a newline has been seen */
    Framer framer;
    Calendar calendar;
    Arena arena; /* of the latest event */
};

EventReader *event_reader_adopt(int fd, Str head, const char *name)
{
    EventReader *reader = xcalloc(1, sizeof *reader);
    *reader = (EventReader){.fd = fd, .watch_fd = -1, .name = xstrdup(name)};
    buf_add(&reader->input, head);
    return reader;
}

EventReader *event_reader_open(const char *path, Error *err)
{
    bool standard = strcmp(path, "-") == 0;
    int fd = file_open_input(path);
    if (fd < 0) {
        error_set_errno(err, "cannot open %s", path);
        return NULL;
    }
    return event_reader_adopt(fd, STR(""), standard ? "standard input" : path);
}

void event_reader_free(EventReader *reader)
{
    if (!reader)
        return;
    fd_close(&reader->fd);
    fd_close(&reader->watch_fd);
    buf_free(&reader->input);
    buf_free(&reader->framer.text);
    arena_free(&reader->arena);
    free(reader->name);
    free(reader);
}

static Str unread(const EventReader *reader)
{
    return str_skip(buf_str(&reader->input), reader->taken);
}

/* Feeds the framer from what has been read, until it has a whole event. */
static bool gather_event(EventReader *reader)
{
    for (;;) {
        Str line, rest;
        bool whole = str_cut(unread(reader), '\n', &line, &rest);
        if (!whole && line.len <= EVENT_MAX_BYTES && !framer_would_finish(&reader->framer, line))
            return false;
        reader->taken += line.len + whole;
        reader->has_lines |= whole;
        bool used = reader->line_used;
        reader->line_used = !whole;
        /* A writer may carry on straight after an event that had lost its last newline. */
        if (used && !text_is_headline(line))
            continue;
        if (framer_add_line(&reader->framer, line))
            return true;
    }
}

static bool parse_event(EventReader *reader, Event *event)
{
    Str text = buf_str(&reader->framer.text);
    arena_reset(&reader->arena);
    if (reader->framer.format == EVENT_LOG_TEXT)
        return text_parse(text, &reader->calendar, &reader->arena, event);
    return record_parse(text, reader->framer.format, &reader->calendar, &reader->arena, event);
}

/* How much of the file is past the read position: below 0 if it has been truncated. */
static int64_t bytes_ahead(const EventReader *reader)
{
    struct stat status;
    if (fstat(reader->fd, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    return status.st_size - lseek(reader->fd, 0, SEEK_CUR);
}

static ssize_t read_more(EventReader *reader)
{
    buf_drop_front(&reader->input, reader->taken);
    reader->taken = 0;
    if (bytes_ahead(reader) < 0 && lseek(reader->fd, 0, SEEK_SET) == 0) {
        buf_clear(&reader->input);
        reader->line_used = false;
    }
    char *room = buf_reserve(&reader->input, READ_BYTES);
    ssize_t count = TEMP_FAILURE_RETRY(read(reader->fd, room, READ_BYTES));
    reader->input.len += (size_t)MAX(count, 0);
    return count;
}

EventStatus event_reader_next(EventReader *reader, Event *event, Error *err)
{
    for (;;) {
        while (gather_event(reader)) {
            if (parse_event(reader, event))
                return EVENT_READ;
            framer_reject(&reader->framer);
        }
        if (!reader->has_lines && !plain_text_check_line_ends(unread(reader), reader->name, err))
            return EVENT_FAILED;
        ssize_t count = read_more(reader);
        if (count == 0)
            return EVENT_NONE_YET;
        if (count < 0) {
            error_set_errno(err, "cannot read %s", reader->name);
            return EVENT_FAILED;
        }
    }
}

int event_reader_watch(EventReader *reader)
{
    if (reader->watch_fd < 0) {
        char path[32];
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", reader->fd);
        reader->watch_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
        if (inotify_add_watch(reader->watch_fd, path, IN_MODIFY) < 0)
            fd_close(&reader->watch_fd);
    }
    return reader->watch_fd;
}

/* An NFS client trusts the size that it has cached for up to a minute, but asks again on open. */
static void open_again(EventReader *reader)
{
    struct stat old;
    AUTO_CLOSE int fd = open(reader->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(reader->fd, &old) != 0 || old.st_nlink > 0 || bytes_ahead(reader) > 0)
        return;

    /* The log has been deleted, and its writer has begun another. */
    fd_close(&reader->fd);
    fd_close(&reader->watch_fd);
    reader->fd = fd_take(&fd);
    reader->taken = reader->input.len;
    reader->line_used = false;
}

bool event_reader_wait(EventReader *reader, int64_t timeout_ms)
{
    for (int64_t began_ms = clock_steady_ms();;) {
        struct pollfd watch = {event_reader_watch(reader), POLLIN};
        char notices[4096];
        while (read(watch.fd, notices, sizeof notices) > 0) {
        }
        if (bytes_ahead(reader) != 0)
            return true;
        int64_t left_ms =
            timeout_ms < 0 ? EVENT_POLL_MS : timeout_ms - (clock_steady_ms() - began_ms);
        if (left_ms <= 0)
            return false;
        if (poll(&watch, 1, (int)MIN(left_ms, EVENT_POLL_MS)) == 0)
            open_again(reader);
    }
}

static void describe(Buf *out, const char **separator, Skipped skipped, const char *what)
{
    if (!skipped.count)
        return;
    buf_printf(out, "%s%lld %s%s (%sline %lld)", *separator, (long long)skipped.count, what,
               skipped.count > 1 ? "s" : "", skipped.count > 1 ? "from " : "",
               (long long)skipped.first_line);
    *separator = ", ";
}

bool event_reader_describe_skipped(const EventReader *reader, Buf *out)
{
    const Framer *framer = &reader->framer;
    Skipped unfinished = {framer->open || str_trim(unread(reader)).len,
                          framer->open ? framer->event_line : framer->line + 1};
    if (!unfinished.count && !framer->junk_lines.count && !framer->broken_events.count)
        return false;
    const char *separator = ": skipped ";
    buf_add_cstr(out, reader->name);
    describe(out, &separator, framer->junk_lines, "junk line");
    describe(out, &separator, framer->broken_events, "damaged event");
    describe(out, &separator, unfinished, "unfinished last event");
    return true;
}

bool event_log_recognise(Str head)
{
    if (str_find(head, STR("\"EventTypeNumber\"")) >= 0)
        return true;
    for (Str line; str_next_line(&head, &line);)
        if (text_is_headline(str_skip_bom(line)))
            return true;
    return false;
}
