#include "advise/histogram.h"

enum { FINEST = 6 };

/* The width of the bin that starts at `mib`, where a doubling has 2^fineness bins. */
static int64_t bin_width(int64_t mib, int fineness)
{
    int doublings = 63 - __builtin_clzll((uint64_t)mib | 1);
    return (int64_t)1 << MAX(doublings - fineness, 0);
}

/* False if they do not fit. */
static bool lay_bins(Histogram *histogram, const Group *group, int fineness, size_t most)
{
    int64_t edge = group_peak_mib(group, 0) - 1;
    edge -= edge % bin_width(edge, fineness);
    for (histogram->count = 0; edge < group_peak_mib(group, 1); edge += bin_width(edge, fineness)) {
        if (histogram->count == most)
            return false;
        histogram->bins[histogram->count++] = (Bin){edge, edge + bin_width(edge, fineness)};
    }
    return true;
}

Histogram histogram_of(const Group *group, size_t bins)
{
    Histogram histogram = {0};
    int fineness = FINEST;
    while (!lay_bins(&histogram, group, fineness,
                     fineness ? MIN(bins, HISTOGRAM_MAX_BINS) : HISTOGRAM_MAX_BINS))
        fineness--;

    Bin *bin = histogram.bins;
    for (const JobUse *job = group->jobs; job < group->jobs + group->costs.jobs; job++) {
        while (job->peak_mib > bin->up_to_mib)
            bin++;
        bin->jobs++;
        bin->stopped += job->kind == USE_STOPPED;
        histogram.tallest = MAX(histogram.tallest, bin->jobs);
    }
    return histogram;
}
