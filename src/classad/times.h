/* Absolute and relative times, as text and as calendar fields. */
#pragma once

#include "base/buf.h"
#include "classad/value.h"

#include <time.h>

enum { MINUTE_SECONDS = 60, HOUR_SECONDS = 3600, DAY_SECONDS = 86400 };

static inline Value value_abstime(int64_t epoch, int64_t offset_seconds)
{
    return (Value){.type = VALUE_ABSTIME, .time = {epoch, offset_seconds}};
}

static inline Value value_reltime(double seconds)
{
    return (Value){.type = VALUE_RELTIME, .real = seconds};
}

/* How far east of Greenwich the local time zone is at that moment. */
int64_t local_offset_seconds(int64_t epoch);

/* The clock on the wall in the time's own zone. All zero if the year does not fit. */
struct tm abstime_fields(Value time);

/* "2024-02-29T12:30:00+02:00", and "1+01:01:01.5". */
void time_print(Buf *out, Value time);

/* These give ERROR if `text` is no such time. */
Value abstime_parse(Str text);
Value reltime_parse(Str text);
