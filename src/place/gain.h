/* What packing would gain for jobs that reserve their requests. */
#pragma once

#include "place/amounts.h"
#include "place/forecast.h"

/* Jobs of one program that need the same. */
typedef struct {
    const Forecast *forecast;
    Amounts need;
    int64_t count;
    int64_t most_at_once; /* whatever the node has room for; 0 if there is no such limit */
} GainGroup;

/*
 * How many times sooner the jobs would be done on a node of this size: 1 or more. A program of
 * which no job has finished is judged by those that run, and gains nothing if none has been seen.
 */
double gain_estimate(const Amounts *total, const GainGroup *groups, size_t count);

static inline bool gain_is_worth_telling(double gain)
{
    return gain >= 1.5;
}
