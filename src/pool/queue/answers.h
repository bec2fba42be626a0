/* Replies to clients. They wait for the commit, and are kept for a client that asks again. */
#pragma once

#include "pool/state.h"

#define UNRUNNABLE_FORMAT "job %s can never start in this pool: %s"

/* Appends a line for a reply's text. */
void answer_add_warning(Buf *text, const char *warning);

/* Sends a reply now: it reports no change. */
void answer_now(Pool *pool, CallerId caller, Reply reply);

/* Sends it after the commit; if `token` is not 0, after a sync too, and it is kept as a receipt. */
Answer *answer_after_commit(Pool *pool, CallerId caller, int64_t token, Reply reply);

/* If a request with this token has been carried out, sends its reply again and returns true. */
bool answer_from_receipt(Pool *pool, CallerId caller, int64_t token);

/* Answers when the clusters have come to rest, or the time is up. */
void answer_at_rest(Pool *pool, CallerId caller, const Request *request);

/* Call it after each commit. */
void answers_note_commit(Pool *pool);
bool answers_send(Pool *pool, Error *err);

/* Sends those that are safely on disk, whatever else they wait for, and drops the rest. */
void answers_close(Pool *pool);
