/*
 * Writes each event to its log exactly once. Events are committed to the store together with the
 * change that they describe, and only then appended to the log. After a crash or a failed write,
 * what the log holds shows how much is still to be written. Events that cannot be written, for
 * whatever reason, wait in the store for up to a week.
 */
#pragma once

#include "eventlog/event.h"
#include "pool/state.h"

Outbox *outbox_new(void);
void outbox_free(Outbox *outbox);

/* Ends the process that writes the logs, until there is more to write. */
void outbox_dismiss_writer(Outbox *outbox);

void outbox_add(Outbox *outbox, const char *path, const Event *event, EventLogFormat format);
void outbox_add_text(Outbox *outbox, const char *path, Str text);

/* Before the commit, and after it. */
void outbox_store(Pool *pool);
void outbox_deliver(Pool *pool);

/* Whether events are waiting. After outbox_retry, the next delivery tries them again. */
bool outbox_is_blocked(const Outbox *outbox);
void outbox_retry(Outbox *outbox);

/* Whether they should keep an idle service from going. If not, the next service tries them. */
bool outbox_needs_service(const Outbox *outbox);
