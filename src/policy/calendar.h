/* When a job may start, by its deferral_time or its cron_* commands. */
#pragma once

#include "base/error.h"
#include "classad/ad.h"

typedef enum {
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY_OF_MONTH,
    CRON_MONTH,
    CRON_DAY_OF_WEEK,
    CRON_FIELD_COUNT,
} CronField;

/* Bit N of a field is set if it allows the value N. */
typedef struct {
    uint64_t allowed[CRON_FIELD_COUNT];
} CronTable;

/* Reads a list of values, ranges and stars, each with an optional /STEP. Empty text is a star. */
bool cron_read_field(CronTable *table, CronField field, Str text, Error *err);

/* The first minute after `time` that it allows, in local time; or 0 if there is none. */
int64_t cron_next(const CronTable *table, int64_t time);

typedef enum {
    START_ANY_TIME, /* it has no calendar */
    START_DUE,
    START_LATER,
    START_MISSED,
    START_NEVER, /* its calendar cannot be read, or names no day */
} StartTiming;

bool calendar_has_cron(const Ad *job);

/* For an idle job. `*time` is when it is, or was, to start; `why` is for the last two results. */
StartTiming calendar_timing(const Ad *job, int64_t now, int64_t *time, Error *why);
