/*
 * Private to this folder: the writers and parsers of single events. The XML and JSON forms both
 * hold records of named values, and differ only in punctuation.
 */
#pragma once

#include "base/arena.h"
#include "eventlog/spelling.h"

void text_write(Buf *out, const Event *event);
void record_write(Buf *out, const Event *event, EventLogFormat format);

/* Whether `line` is the first of an event in the text form. */
bool text_is_headline(Str line);

/* Each is given one whole event. The result points into `text` and `arena`. */
bool text_parse(Str text, Calendar *calendar, Arena *arena, Event *event);
bool record_parse(Str text, EventLogFormat format, Calendar *calendar, Arena *arena, Event *event);

/* Longer text is cut, since HTCondor's reader refuses it. */
static inline Str event_text_to_write(const Event *event)
{
    enum { GENERIC_BYTES = 127, OTHER_BYTES = 2000 };
    size_t length = event->kind == EVENT_GENERIC ? GENERIC_BYTES : OTHER_BYTES;
    while (length && length < event->text.len && (event->text.ptr[length] & 0xC0) == 0x80)
        length--;
    return str_slice(event->text, 0, length);
}
