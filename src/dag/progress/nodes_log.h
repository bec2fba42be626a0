/*
 * The nodes log, FILE.nodes.log. The pool appends the events of the DAG's jobs, and the manager its
 * own records, as events that any reader of event logs can pass over.
 */
#pragma once

#include "dag/progress/progress.h"
#include "eventlog/reader.h"

#include <sys/types.h>

typedef struct {
    const char *path; /* absolute */
    int fd;
    off_t size; /* when it was last looked at */
    EventReader *reader;
    Buf unwritten;
} NodesLog;

/* `log->fd` must be -1 or open. Opening again starts again from the top. */
bool nodes_log_open(NodesLog *log, const char *path, bool emptied, Error *err);
void nodes_log_close(NodesLog *log);

/* Whether the file has been deleted, replaced or cut short, or its mount has died. */
bool nodes_log_is_lost(NodesLog *log);

/* Opens whatever is at its path now, and records there all that `progress` has come to. */
bool nodes_log_begin_again(NodesLog *log, const DagProgress *progress, Error *err);

/* Applies a record. It reaches the file at nodes_log_flush, which keeps what it cannot write. */
void nodes_log_record(NodesLog *log, DagProgress *progress, Record record);
bool nodes_log_flush(NodesLog *log, Error *err);

/* Applies all that the file holds, records too. */
bool nodes_log_replay(NodesLog *log, DagProgress *progress, Error *err);

/* Gives the next event of a job, which the caller applies. */
EventStatus nodes_log_next(NodesLog *log, Event *event, Error *err);
