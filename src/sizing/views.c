#include "sizing/forecast.h"

#include "base/alloc.h"

#include <math.h>

/* Halves a job's weight in the recent view for every three that finish after it. */
static const double RECENCY = 0.7937;

/* The slope of the line with the least absolute error, by reweighted least squares; at least 0. */
static double fit_slope(const double *input, const double *peak, int count)
{
    double slope = 0, intercept = 0;
    for (int round = 0; round < 8; round++) {
        double sum = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0;
        for (int i = 0; i < count; i++) {
            double x = input[i], y = peak[i], miss = fabs(y - intercept - slope * x);
            double weight = x == 0 ? 0 : round ? 1 / MAX(miss, y / 512) : 1;
            sum += weight;
            sum_x += weight * x;
            sum_y += weight * y;
            sum_xx += weight * x * x;
            sum_xy += weight * x * y;
        }
        double spread = sum_xx - sum_x * sum_x / sum, rise = sum_xy - sum_x * sum_y / sum;
        slope = spread > 1e-9 * sum_xx && rise > 0 ? rise / spread : 0;
        intercept = (sum_y - slope * sum_x) / sum;
    }
    return slope;
}

static bool inputs_differ(const double *input, int count)
{
    double first = 0;
    for (int i = 0; i < count; i++) {
        if (first == 0)
            first = input[i];
        else if (input[i] != 0 && input[i] != first)
            return true;
    }
    return false;
}

static void add_input_views(Views *views, const double *input, double new_input)
{
    double least = INFINITY, most = 0, slope = fit_slope(input, views->peak_mib, views->count);
    for (int i = 0; i < views->count; i++) {
        least = MIN(least, views->peak_mib[i]);
        most = MAX(most, views->peak_mib[i]);
    }
    for (int i = 0; i < views->count; i++) {
        double heights[BLUR_COUNT];
        blur_heights(MIN(input[i], new_input) / MAX(input[i], new_input), heights);
        /* The tiny terms let the least unlike jobs speak when none is alike. */
        double loosely = heights[0] * heights[0] + 1e-20, closely = heights[2] + 1e-20 * loosely;
        views->weight[VIEW_LIKE_INPUT][i] = views->weight[VIEW_ALL][i] * closely;
        views->weight[VIEW_RESCALED][i] = views->weight[VIEW_ALL][i] * loosely;

        double moved = views->peak_mib[i] + slope * (new_input - input[i]);
        views->rescaled_mib[i] = MIN(MAX(moved, least / 2), most * 4);
    }
}

static void normalise(double *weights, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += weights[i];
    for (int i = 0; i < count; i++)
        weights[i] *= 1 / sum;
}

void views_take(Views *views, const History *history, SizingQuery query)
{
    double input[SIZING_HISTORY], *all = views->weight[VIEW_ALL], total_s = 0;
    int count = 0;
    for (const Observation *job = history->items; job < history->items + history->count; job++) {
        if (job->stopped)
            continue;
        views->peak_mib[count] = (double)job->peak_mib;
        input[count] = (double)job->input_bytes;
        total_s += all[count++] = job->run_s;
    }
    views->count = count;
    views->mean_run_s = count ? total_s / count : 0;
    views->usable = query.for_batch ? VIEW_ALL + 1 : VIEW_RECENT + 1;

    /* Waste is memory times time, so a job counts by its run time; the briefest count a little. */
    double recency = 1;
    for (int i = count; i-- > 0; recency *= RECENCY) {
        all[i] += views->mean_run_s / 50 + 0.001;
        views->weight[VIEW_RECENT][i] = all[i] * recency;
    }
    if (!query.for_batch && query.input_bytes > 0 && inputs_differ(input, count)) {
        add_input_views(views, input, (double)query.input_bytes);
        views->usable = VIEW_COUNT;
    }
    for (int view = 0; view < views->usable; view++)
        normalise(views->weight[view], count);
}
