/*
 * Reads a job event log in any of its three forms, in bounded memory. The log may be cut short,
 * still growing, or laden with junk: the reader gives every whole event, and counts the rest.
 *
 *     do {
 *         while ((status = event_reader_next(reader, &event, err)) == EVENT_READ)
 *             use(&event);
 *     } while (status == EVENT_NONE_YET && !done && event_reader_wait(reader, timeout_ms));
 */
#pragma once

#include "base/error.h"
#include "eventlog/event.h"

typedef struct EventReader EventReader;

/* A `path` of "-" is standard input. */
EventReader *event_reader_open(const char *path, Error *err);

/* Takes over `fd`, from which the caller has already read `head`. `name` is for messages. */
EventReader *event_reader_adopt(int fd, Str head, const char *name);

/* Takes NULL. */
void event_reader_free(EventReader *reader);

typedef enum {
    EVENT_READ,     /* `*event` is valid until the next call */
    EVENT_NONE_YET, /* the log ends here for now; a later call sees what has been added */
    EVENT_FAILED,   /* the file cannot be read */
} EventStatus;

EventStatus event_reader_next(EventReader *reader, Event *event, Error *err);

/*
 * Sleeps until the log may have grown, and returns true; or for `timeout_ms`, and returns false. A
 * negative timeout is none. It wakes at once for a write on this machine, and polls for NFS and
 * for a log that has been deleted and begun again.
 */
bool event_reader_wait(EventReader *reader, int64_t timeout_ms);

/*
 * For a caller with its own event loop: a descriptor that turns readable when the log is written on
 * this machine, or -1. Call event_reader_wait(reader, 0) to clear it, and then read. Read every
 * EVENT_POLL_MS as well, since NFS gives no notice of other machines' writes.
 */
int event_reader_watch(EventReader *reader);

enum { EVENT_POLL_MS = 500 };

/*
 * Appends one line, without a newline, that names the file and says what has been skipped so far,
 * an unfinished last event included. False if nothing has.
 */
bool event_reader_describe_skipped(const EventReader *reader, Buf *out);

/* Whether a file that begins with `head` holds events. */
bool event_log_recognise(Str head);
