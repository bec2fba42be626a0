/*
 * The work on users' event logs, which a process of its own does for the service (log_writer.h),
 * since any of it may hang.
 */
#pragma once

#include "base/buf.h"

#define LOG_WRITER_COMMAND "log-writer"

typedef struct {
    Str path;            /* ends in NUL */
    Str events;          /* to append; with none, the log is only measured */
    bool may_be_written; /* some of them, from `search_from` on; a failure may make it so */
    int64_t search_from;

    /* The outcome. */
    int code;    /* errno, or 0 */
    int64_t end; /* of the events in the log, or of a log that was measured */
    int64_t
        piped_bytes; /* of the events, taken before a failure by a log that cannot be searched */
    bool was_there_whole; /* nothing had to be written */
} LogTask;

void log_task_put(Buf *out, const LogTask *task);
void log_outcome_get(Str frame, LogTask *task);

/* Carries out the tasks that arrive as frames on standard input, a socket, and answers each. */
void log_files_serve(const char *home);
