/*
 * A journal is a run of records, each with its length and a checksum: first the format's version,
 * then reports. Reading stops at the first record that is not whole, so a torn tail does no harm.
 */
#pragma once

#include "base/error.h"
#include "job/run.h"

typedef struct {
    int64_t serial; /* its place among one guard's numbered reports; 0 for any other */
    RunReport report;
} JournalEntry;

void journal_put_header(Buf *out);
void journal_put(Buf *out, const JournalEntry *entry);

/* Takes the header from `*rest`. It fails only for a journal of another version. */
bool journal_take_header(Str *rest, Error *err);

/* Takes the next entry, which points into the same bytes. False at the end, or at damage. */
bool journal_take(Str *rest, JournalEntry *entry);
