/*
 * The reports that a guard must not lose: in memory, and in its journal in case it dies. The
 * journal is not synced, and has room set aside. If the disk fills up all the same, the journal
 * falls behind, and catches up when it can.
 */
#pragma once

#include "engine/journal.h"

#include <sys/types.h>

typedef struct {
    char *path;
    int fd;
    off_t written_bytes;
    Buf unwritten;
    Buf alive;       /* the RUN_ALIVE of the present run, if there is one */
    Buf uncommitted; /* numbered reports */
    int64_t last_serial;
} Backlog;

bool backlog_open(Backlog *backlog, const char *path, Error *err);
void backlog_close(Backlog *backlog);

/* Takes a RUN_ALIVE or a numbered report, and gives its entry as bytes until the next call. */
Str backlog_add(Backlog *backlog, const RunReport *report);

/* Writes what has been added. Returns whether the journal is up to date. */
bool backlog_write(Backlog *backlog);

/* Forgets the reports up to `serial`. The journal is cut down only once it has grown large. */
void backlog_commit(Backlog *backlog, int64_t serial);

/* Cuts the journal down to what has not been committed. */
void backlog_compact(Backlog *backlog);

/* Appends that same journal. */
void backlog_format(const Backlog *backlog, Buf *out);
