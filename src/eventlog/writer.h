/* Formats events as HTCondor does. It does no I/O. */
#pragma once

#include "base/buf.h"
#include "eventlog/event.h"

/*
 * Appends one whole event, whose kind must be one that EventKind names. Whatever its strings hold,
 * a reader sees exactly one event. A log has no header or trailer in any form.
 */
void event_write(Buf *out, const Event *event, EventLogFormat format);
