/*
 * Learns the parts' shares by expectation-maximisation. Each finished job hands out one credit, in
 * proportion to share times density at its peak. The latest jobs hand theirs out afresh each time,
 * which lets a group of five learn as much as its five peaks can teach.
 */
#include "sizing/forecast.h"

#include "base/alloc.h"

/* Before any job has spoken, the parts have this much credit between them. */
static const double PRIOR_CREDIT = 0.25;

/* Credit lasts about thirty jobs. */
static const double CREDIT_KEPT = 0.97;

enum { ROUNDS_WHILE_YOUNG = 4 };

Parts mixture_shares(const Mixture *mixture, int usable_views)
{
    Parts shares = {0};
    int count = usable_views * BLUR_COUNT;
    double sum = 0;
    for (int part = 0; part < count; part++)
        sum += shares.of[part] = mixture->credit.of[part] + PRIOR_CREDIT / count;
    for (int part = 0; part < count; part++)
        shares.of[part] /= sum;
    return shares;
}

static void set_densities(double densities[BLUR_COUNT], const Views *views, int view, double at_mib)
{
    const double *peaks = view_peaks(views, view), *weights = views->weight[view];
    double sums[BLUR_COUNT] = {0};
    for (int i = 0; i < views->count; i++) {
        if (weights[i] < 1e-6)
            continue;
        double heights[BLUR_COUNT];
        blur_heights(MIN(peaks[i], at_mib) / MAX(peaks[i], at_mib), heights);
#pragma GCC unroll 5
        for (int blur = 0; blur < BLUR_COUNT; blur++)
            sums[blur] += weights[i] * heights[blur];
    }
    for (int blur = 0; blur < BLUR_COUNT; blur++)
        densities[blur] = sums[blur] * (2 << 2 * blur);
}

static void hand_out(Parts *credit, const Parts *shares, const Parts *densities)
{
    double sum = 1e-300;
    for (int part = 0; part < PART_COUNT; part++)
        sum += shares->of[part] * densities->of[part];
    double scale = 1 / sum;
    for (int part = 0; part < PART_COUNT; part++)
        credit->of[part] =
            credit->of[part] * CREDIT_KEPT + shares->of[part] * densities->of[part] * scale + 1e-30;
}

void mixture_learn(Mixture *mixture, const Views *views, double peak_mib)
{
    Parts *densities = &mixture->densities[mixture->lessons % UNSETTLED_JOBS];
    bool young = mixture->lessons < UNSETTLED_JOBS;
    if (!young) {
        Parts shares = mixture_shares(mixture, VIEW_COUNT);
        hand_out(&mixture->settled, &shares, densities);
    }
    *densities = (Parts){0};
    for (int view = 0; view < views->usable; view++)
        set_densities(&densities->of[(size_t)view * BLUR_COUNT], views, view, peak_mib);
    mixture->lessons++;

    for (int round = 0; round < (young ? ROUNDS_WHILE_YOUNG : 1); round++) {
        Parts shares = mixture_shares(mixture, VIEW_COUNT);
        mixture->credit = mixture->settled;
        for (int64_t job = MAX(mixture->lessons - UNSETTLED_JOBS, 0); job < mixture->lessons; job++)
            hand_out(&mixture->credit, &shares, &mixture->densities[job % UNSETTLED_JOBS]);
    }
}
