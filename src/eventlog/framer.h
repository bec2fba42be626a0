/*
 * Private to this folder: gathers a log's lines into whole events. Each event shows its own form by
 * its first line, so the start of any event also ends one that was cut short before it.
 */
#pragma once

#include "base/buf.h"
#include "eventlog/event.h"

enum { EVENT_MAX_BYTES = 1 << 20 };

typedef struct {
    int64_t count;
    int64_t first_line;
} Skipped;

/* Start it zeroed. */
typedef struct {
    Buf text; /* of the event being gathered */
    EventLogFormat format;
    bool open;
    int depth; /* of XML's <c> elements */
    int64_t line;
    int64_t event_line;
    Skipped junk_lines;
    Skipped broken_events;
} Framer;

/* Takes a line without its ending. True if `text` is now a whole event. */
bool framer_add_line(Framer *framer, Str line);

/* Whether `line` would end an event, and so need not wait for its newline. */
bool framer_would_finish(const Framer *framer, Str line);

/* Counts the latest event as unreadable. */
void framer_reject(Framer *framer);
