/* Private to this folder: how times, amounts and notes are spelt in every form of the log. */
#pragma once

#include "base/buf.h"
#include "eventlog/event.h"

#define DAG_NODE_NOTE "DAG Node: "

/* Appends a number that is at least 0 with zeros in front. */
void spell_padded(Buf *out, int64_t number, size_t width);

/* "2027-01-02 06:12:12" in local time, with `separator` in the middle. */
void spell_time(Buf *out, int64_t epoch_ms, char separator);

/* "Usr 0 01:23:39, Sys 0 00:05:10" */
void spell_cpu_time(Buf *out, CpuTime time);
CpuTime parse_cpu_time(Str text);

/* "128" or "0.53"; empty for an unknown amount. */
ShortText spell_amount(double amount);
double parse_amount(Str text);

/* Takes `prefix` off the front of `*rest`, if it is there. */
bool take_prefix(Str *rest, const char *prefix);

/* Takes a number of at most 18 digits, and its sign. */
bool take_int(Str *rest, int64_t *number);

/* What the reading of one time hands on to the next. Start it zeroed. */
typedef struct {
    int64_t hour_key; /* mktime is slow, so it is asked once for each hour in the log */
    int64_t hour_epoch_s;
    int64_t last_epoch_s; /* old logs have no years: each date is put nearest to the one before */
} Calendar;

/* Takes "2027-01-02 06:12:12", "2027-01-02T06:12:12.297Z" or "01/02 06:12:12". */
bool take_time(Str *rest, Calendar *calendar, int64_t *epoch_ms);
