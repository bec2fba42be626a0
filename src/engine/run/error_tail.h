/*
 * The end of what a job writes to standard error when it names no file for that. It goes to a pipe,
 * which serves job after job, and only a run that fails has its last lines put into its ad.
 */
#pragma once

#include "base/error.h"
#include "classad/ad.h"

/* Printable lines, parted by tabs. */
#define ATTR_ERROR_TAIL "PlimsollErrorTail"

enum { ERROR_TAIL_BYTES = 2048, ERROR_TAIL_LINES = 10 };

typedef struct {
    int reader, writer;
    int64_t rests_until_ms;
    Buf kept;
} ErrorTail;

/* Close it even if this fails. */
bool error_tail_open(ErrorTail *tail, Error *err);
void error_tail_close(ErrorTail *tail);

/* Forgets the last program's lines, and gives the descriptor for the next. */
int error_tail_begin(ErrorTail *tail);

/* The descriptor to poll. While it rests, that is -1, and `*due_ms` is brought forward. */
int error_tail_watch(const ErrorTail *tail, int64_t *due_ms);

/* Reads once, and gives how many bytes there were. */
size_t error_tail_read(ErrorTail *tail);

/* Reads all that a program which has ended has left. */
void error_tail_drain(ErrorTail *tail);

/* Appends the stored line, if the run failed or the job has an earlier run's. */
void error_tail_store(const ErrorTail *tail, const Ad *job, int wait_status, Buf *lines);

/* Appends the last lines of `text`, in the form of the attribute. */
void error_tail_format(Buf *out, Str text);
