/*
 * A group's peaks in bins. Each doubling of size is cut into equal bins, as few or many as fit, so
 * the edges are round numbers and one outlier does not squeeze the rest into a single bar.
 */
#pragma once

#include "advise/survey.h"

enum { HISTOGRAM_MAX_BINS = 48 };

typedef struct {
    int64_t above_mib;
    int64_t up_to_mib;
    size_t jobs;
    size_t stopped; /* of those */
} Bin;

typedef struct {
    Bin bins[HISTOGRAM_MAX_BINS];
    size_t count;
    size_t tallest; /* the most jobs in one bin */
} Histogram;

/* Of a group with measured jobs. There are more than `bins` only if there are more doublings. */
Histogram histogram_of(const Group *group, size_t bins);
