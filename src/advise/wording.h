/* The words and figures that the terminal and the page share. None holds any text of a user's. */
#pragma once

#include "advise/survey.h"
#include "base/counts.h"

/* Appends the two lines for a submit file, each after `indent`. */
void advice_add_lines(Buf *out, const Group *group, const char *indent);

/* Appends the value of the second: "2GB, 4GB". */
void advice_add_retries(Buf *out, const Group *group);

/* Appends "12 jobs: 9 finished, 3 stopped for memory". */
void advice_add_census(Buf *out, const Group *group);

/* Appends what the advice would change and what it should be read with, a paragraph to a line. */
void advice_add_outlook(Buf *out, const Group *group);

/* The last part of that alone: what the advice should be read with. It may be nothing. */
void advice_add_caveats(Buf *out, const Group *group);

/* If so, the caveats say why. */
bool advice_wastes_more(const Group *group);

/* "1.5 GB", or "-" for 0. */
ShortText mib_text(int64_t mib);

/* A figure that means nothing unless some request is known. */
static inline ShortText if_requested(const Costs *costs, ShortText figure)
{
    return costs->requests ? figure : (ShortText){"-"};
}

/* "0.25", "31.5", "12,400": MiB-seconds as gigabyte-hours. */
ShortText gb_hours_text(double mib_seconds);

/* "0%", "0.4%", "62%" */
ShortText percent_text(double share);

static inline double gb_hours(double mib_seconds)
{
    return mib_seconds / 1024 / 3600;
}
