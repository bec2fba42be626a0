/* Goes through the jobs of one queue statement, keeping a scope's variables set for each. */
#pragma once

#include "submit/file.h"

enum { QUEUE_NUMBER_BYTES = 20, QUEUE_COUNTERS = 5 };

typedef struct {
    MacroScope scope; /* the file as of the statement, with the current job's variables */

    const Queue *queue;
    int64_t job_count;
    Str current; /* the job's row */

    /* Private. */
    size_t variable_count;
    const char *doubt;
    Str rows;
    Slice slice;
    int64_t row, step;
    MacroLive *counters[QUEUE_COUNTERS];
    char numbers[3][QUEUE_NUMBER_BYTES];
} QueueCursor;

/* Reads the statement's file, runs its command or matches its patterns. */
bool queue_open(QueueCursor *cursor, SubmitFile *file, const Queue *queue, Error *err);

/* Before the first job: a warning, if the items do not look as they were meant to; or NULL. */
const char *queue_doubt(const QueueCursor *cursor, Arena *arena);

/* Moves to the next job, and numbers it `proc`. False after the last. */
bool queue_next(QueueCursor *cursor, int32_t proc);

/*
 * The scope of the statement's first job, found without running any command, or reading any file
 * but a table's header. Where the items are not in the statement itself, each variable is "1". It
 * lives in the file's arena.
 */
MacroScope queue_sample(SubmitFile *file, const Queue *queue);
