/*
 * Private to this folder. A forecast of a job's peak is a mixture of parts. Each part is one view
 * of the past peaks, blurred to one width; the parts earn their shares by foretelling new peaks.
 *
 * A blur falls off as (smaller / larger) ^ sharpness on both sides of a peak. The sharpnesses are
 * 2, 8, 32, 128 and 512, which is widths from 50% to 0.2%, so squaring gives each from the last.
 */
#pragma once

#include "sizing/sizing.h"

typedef enum {
    VIEW_ALL,
    VIEW_RECENT,
    VIEW_LIKE_INPUT,
    VIEW_RESCALED, /* of peaks moved along the line that fits them to the input sizes */
    VIEW_COUNT,
} View;

enum { BLUR_COUNT = 5, PART_COUNT = VIEW_COUNT * BLUR_COUNT, UNSETTLED_JOBS = 32 };

typedef struct {
    Observation items[SIZING_HISTORY]; /* oldest first */
    int count;
} History;

/* The finished jobs of a history, as they bear on one new job. */
typedef struct {
    int count;
    double peak_mib[SIZING_HISTORY];
    double rescaled_mib[SIZING_HISTORY];
    double weight[VIEW_COUNT][SIZING_HISTORY]; /* each usable view's add up to 1 */
    int usable;                                /* the first so many views */
    double mean_run_s;
} Views;

void views_take(Views *views, const History *history, SizingQuery query);

static inline const double *view_peaks(const Views *views, int view)
{
    return view == VIEW_RESCALED ? views->rescaled_mib : views->peak_mib;
}

/* A figure for each part, view by view. */
typedef struct {
    double of[PART_COUNT];
} Parts;

/* Start it zeroed. */
typedef struct {
    Parts credit;
    Parts settled;                   /* the credit from all but the latest jobs */
    Parts densities[UNSETTLED_JOBS]; /* a ring: what each part gave to those jobs' peaks */
    int64_t lessons;
} Mixture;

/* `views` are of the jobs before the one that reached `peak_mib`. */
void mixture_learn(Mixture *mixture, const Views *views, double peak_mib);

/* They add up to 1 over the usable views. */
Parts mixture_shares(const Mixture *mixture, int usable_views);

/* The height of each blur, relative to its middle, at a `ratio` of at most 1. */
static inline void blur_heights(double ratio, double heights[BLUR_COUNT])
{
    double height = ratio * ratio;
#pragma GCC unroll 5
    for (int blur = 0; blur < BLUR_COUNT; blur++) {
        heights[blur] = height;
        height += 1e-30; /* subnormal numbers are slow, and so is a test for them */
        height *= height;
        height *= height;
    }
}

/* A request that could be made, and the chance that the peak is above it. */
typedef struct {
    int64_t mib;
    double exceeded;
} Candidate;

/* Rising, from the least past peak to far above the greatest. The caller frees them. */
Candidate *candidates_list(const Views *views, const Parts *shares, const History *history,
                           SizingQuery query, size_t *count);

/* The cheapest ladder, where a retry costs `retry_mib` on top of the request that failed. */
SizingLadder ladder_choose(const Candidate *candidates, size_t count, int64_t floor_mib,
                           double retry_mib);
