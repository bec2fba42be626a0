/*
 * The nodes log, FILE.nodes.log. The pool appends the events of the DAG's jobs, and the manager its
 * own records, as events that any reader of event logs can pass over.
 */
#pragma once

#include "dag/course.h"
#include "eventlog/reader.h"

typedef struct {
    const char *path; /* absolute */
    int fd;
    EventReader *reader;
    Buf unwritten;
} Journal;

/* `journal->fd` must be -1 or open. Opening again starts again from the top. */
bool journal_open(Journal *journal, const char *path, bool emptied, Error *err);
void journal_close(Journal *journal);

/* Applies a record. It reaches the file at journal_flush. */
void journal_record(Journal *journal, Course *course, Record record);
bool journal_flush(Journal *journal, Error *err);

/* Applies all that the file holds, records too. */
bool journal_replay(Journal *journal, Course *course, Error *err);

/* Gives the next event of a job, which the caller applies. */
EventStatus journal_next(Journal *journal, Event *event, Error *err);
