/*
 * Writes each event to its log exactly once. Events are committed to the store together with the
 * change that they describe, and only then appended to the log. After a crash or a failed write,
 * what the log holds shows how much is still to be written.
 */
#pragma once

#include "eventlog/event.h"
#include "pool/state.h"

Outbox *outbox_new(void);
void outbox_free(Outbox *outbox);

void outbox_add(Outbox *outbox, const char *path, const Event *event, EventLogFormat format);

/* Before the commit, and after it. */
void outbox_store(Pool *pool);
void outbox_deliver(Pool *pool);

/* Whether some log has no room for its events. They wait in the store for outbox_retry. */
bool outbox_is_blocked(const Outbox *outbox);
void outbox_retry(Outbox *outbox);
