/*
 * What one job is expected to hold from now on, given its program's forecast and what it has shown
 * so far. It is sampled at horizons that are each the root of two further off than the last, so
 * jobs of milliseconds and of days can be added together.
 */
#pragma once

#include "place/forecast.h"

enum {
    HORIZONS = 56,
    FIRST_FEW = 4, /* jobs that are started on a guess, before any like them has finished */
};

/* What a job has shown. The middle three are 0 before it starts. */
typedef struct {
    const Forecast *forecast;
    int64_t limit_mib;
    bool has_ceiling; /* the limit is a request, and not just the size of the node */
    int64_t worked_ms;
    int64_t used_mib;
    double mean_mib;     /* over the time that it has worked */
    int64_t peak_mib;    /* in this run or an earlier one */
    double stranger_mib; /* the usual peak, on its node, of a job whose program is unknown */
} Evidence;

typedef struct {
    float mean_mib[HORIZONS]; /* a job that has ended counts as 0 */
    float variance[HORIZONS];
    float need_mib[HORIZONS]; /* up to its claim; infinite once it has most likely ended */
    float shared_error; /* of the mean, as a share: siblings have the same, so it does not cancel */
    int64_t top_mib;    /* a peak that it is unlikely to pass */
    int64_t claim_mib;  /* the ceiling, or else that peak */
    int64_t fresh_until_ms;
} Outlook;

void outlook_compute(Outlook *outlook, const Evidence *evidence, int64_t now_ms);

/* Of a job that holds the same for ever. */
void outlook_flat(Outlook *outlook, double mib, int64_t claim_mib);

/* These are cheap, and go by the program and the job's peak alone. */
int64_t outlook_first_claim_mib(const Evidence *evidence, int64_t now_ms);
int64_t outlook_likely_peak_mib(const Evidence *evidence, int64_t now_ms);
