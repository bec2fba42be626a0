/* Formats events as HTCondor does. It does no I/O. */
#pragma once

#include "base/buf.h"
#include "eventlog/event.h"

/* Whether EventKind names it. */
bool event_kind_is_known(EventKind kind);

/*
 * Appends one whole event, whose kind must be known. Whatever its strings hold,
 * a reader sees exactly one event. A log has no header or trailer in any form.
 */
void event_write(Buf *out, const Event *event, EventLogFormat format);
