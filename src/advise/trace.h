/*
 * A trace is a table with a row for each finished job, in the order in which they ran:
 *
 *     group,peak_mb,runtime_s,requested_mb,input_mb
 *
 * Only peak_mb must be there. The columns may come in any order, and others are ignored.
 */
#pragma once

#include "advise/log_usage.h"
#include "base/vec.h"

enum { TRACE_MAX_BYTES = 256 << 20 };

typedef struct {
    Str group;
    double peak_mib;
    double run_s;
    double request_mib; /* these two are 0 if not known */
    double input_mib;
} TraceRow;

typedef struct {
    VEC(TraceRow) rows; /* on the heap */
    bool lacks_run_times;
    size_t bad_rows;
    Error first_fault; /* if there are bad rows */
} Trace;

/* Whether a file that begins with `head` has the header of a trace. */
bool trace_recognise(Str head);

/* The rows point into `text` and `arena`. Fails only with no header, or too many rows. */
bool trace_parse(Trace *trace, Str text, const char *file_name, Arena *arena, Error *err);

/* Hands over each row as a job ad, which also has the columns under their own names. */
void trace_give_jobs(const Trace *trace, JobSink sink);

typedef struct {
    int64_t quantum_mib;
    size_t lag; /* the last so many rows of a group are still running */
    bool without_input;
} ReplayOptions;

/* Appends a line for each row: the ladder that the rows of its group before it would give. */
void trace_replay(Buf *out, const Trace *trace, ReplayOptions options);
