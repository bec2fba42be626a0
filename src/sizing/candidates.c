/*
 * Turns a forecast into the chance that each possible request is too small. Requests are counted in
 * quanta and grouped into cells about 0.3% wide. A blur's tail shrinks by a constant factor from
 * one cell to the next, so a pass in each direction sums all the tails exactly.
 */
#include "sizing/forecast.h"

#include "base/alloc.h"
#include "base/units.h"

#include <math.h>

/* Jobs fall short of their siblings, by failing or by having little to do, more than they soar. */
static const double SHARE_ABOVE_PEAK = 1.0 / 3;

enum { CELLS_PER_DOUBLING = 256, REACH_PAST_GREATEST = 16 };

typedef struct {
    double mass;                /* of the peaks in this cell */
    double rising[BLUR_COUNT];  /* of lower peaks, blurred to above this cell's request */
    double falling[BLUR_COUNT]; /* of higher peaks, blurred to below it */
    double stops;
} Cell;

typedef struct {
    int64_t quantum_mib;
    size_t first;
    size_t count;
    Cell *cells;
    Candidate *candidates;
} Grid;

/* Cells are numbered like floating-point numbers: an exponent, then nine leading bits. */
static size_t cell_of(int64_t quanta)
{
    int shift = MAX(64 - __builtin_clzll((uint64_t)quanta) - 9, 0);
    return (size_t)((int64_t)shift * CELLS_PER_DOUBLING + divide_up(quanta, (int64_t)1 << shift));
}

static int64_t top_of_cell(size_t cell)
{
    size_t shift = MAX(cell / CELLS_PER_DOUBLING, 1) - 1;
    return (int64_t)(cell - shift * CELLS_PER_DOUBLING) << shift;
}

static int64_t quanta_for(const Grid *grid, double mib)
{
    return (int64_t)ceil(mib / (double)grid->quantum_mib);
}

static size_t index_for(const Grid *grid, double mib)
{
    return cell_of(quanta_for(grid, mib)) - grid->first;
}

/* Peaks are whole numbers, so the line between fitting and not lies halfway to the next. */
static double limit_at(const Grid *grid, size_t index)
{
    return (double)grid->candidates[index].mib + 0.5;
}

static void offer_request(Grid *grid, double mib)
{
    Candidate *candidate = &grid->candidates[index_for(grid, mib)];
    int64_t request_mib = quanta_for(grid, mib) * grid->quantum_mib;
    candidate->mib = MAX(candidate->mib, request_mib);
}

/* A cell's request is the least that holds all its peaks, or its top if it has none. */
static Grid grid_new(const Views *views, const History *history, SizingQuery query)
{
    const double *rescaled = view_peaks(views, views->usable - 1);
    double least = INFINITY, most = (double)query.floor_mib;
    for (int i = 0; i < history->count; i++) {
        least = MIN(least, (double)history->items[i].peak_mib);
        most = MAX(most, (double)history->items[i].peak_mib);
    }
    for (int i = 0; i < views->count; i++) {
        least = MIN(least, rescaled[i]);
        most = MAX(most, rescaled[i]);
    }
    Grid grid = {query.quantum_mib};
    grid.first = index_for(&grid, least);
    grid.count = index_for(&grid, MAX(most, (double)grid.quantum_mib) * REACH_PAST_GREATEST) + 1;
    grid.cells = xcalloc(grid.count, sizeof *grid.cells);
    grid.candidates = xcalloc(grid.count, sizeof *grid.candidates);
    for (int i = 0; i < views->count; i++) {
        offer_request(&grid, views->peak_mib[i]);
        offer_request(&grid, rescaled[i]);
    }
    for (size_t i = 0; i < grid.count; i++)
        if (!grid.candidates[i].mib)
            grid.candidates[i].mib = top_of_cell(grid.first + i) * grid.quantum_mib;
    return grid;
}

static void add_peak(Grid *grid, double peak_mib, double weight, const double shares[BLUR_COUNT])
{
    size_t at = index_for(grid, peak_mib);
    double up[BLUR_COUNT], down[BLUR_COUNT];
    blur_heights(peak_mib / limit_at(grid, at), up);
    blur_heights(at ? MIN(limit_at(grid, at - 1) / peak_mib, 1) : 0, down);
    for (int blur = 0; blur < BLUR_COUNT; blur++) {
        double mass = weight * shares[blur];
        grid->cells[at].mass += mass;
        grid->cells[at].rising[blur] += mass * SHARE_ABOVE_PEAK * up[blur];
        if (at)
            grid->cells[at - 1].falling[blur] += mass * (1 - SHARE_ABOVE_PEAK) * down[blur];
    }
}

static void carry_tails(double *to, const double *from, double ratio)
{
    double heights[BLUR_COUNT];
    blur_heights(ratio, heights);
    for (int blur = 0; blur < BLUR_COUNT; blur++)
        to[blur] += from[blur] < 1e-100 ? 0 : from[blur] * heights[blur];
}

static void sum_tails(Grid *grid)
{
    Cell *cells = grid->cells;
    for (size_t i = 1; i < grid->count; i++)
        carry_tails(cells[i].rising, cells[i - 1].rising,
                    limit_at(grid, i - 1) / limit_at(grid, i));
    double higher_mass = 0;
    for (size_t i = grid->count; i-- > 0; higher_mass += cells[i].mass) {
        if (i + 1 < grid->count)
            carry_tails(cells[i].falling, cells[i + 1].falling,
                        limit_at(grid, i) / limit_at(grid, i + 1));
        grid->candidates[i].exceeded = higher_mass;
        for (int blur = 0; blur < BLUR_COUNT; blur++)
            grid->candidates[i].exceeded += cells[i].rising[blur] - cells[i].falling[blur];
    }
}

/* As in Kaplan and Meier's estimate, a stopped job's weight goes to all that lies past its limit.
 */
static void allow_for_stops(Grid *grid, const History *history, int finished)
{
    for (int i = 0; i < history->count; i++)
        if (history->items[i].stopped)
            grid->cells[index_for(grid, (double)history->items[i].peak_mib)].stops++;
    double stops_ahead = history->count - finished, multiple = finished;
    for (size_t i = 0; i < grid->count; i++) {
        double exceeded = MAX(grid->candidates[i].exceeded, 1e-100);
        stops_ahead -= grid->cells[i].stops;
        multiple += grid->cells[i].stops / exceeded;
        grid->candidates[i].exceeded = (multiple * exceeded + stops_ahead) / history->count;
    }
}

Candidate *candidates_list(const Views *views, const Parts *shares, const History *history,
                           SizingQuery query, size_t *count)
{
    Grid grid = grid_new(views, history, query);
    for (int view = 0; view < views->usable; view++)
        for (int i = 0; i < views->count; i++)
            if (views->weight[view][i] >= 1e-6)
                add_peak(&grid, view_peaks(views, view)[i], views->weight[view][i],
                         &shares->of[(size_t)view * BLUR_COUNT]);
    sum_tails(&grid);
    if (views->count < history->count)
        allow_for_stops(&grid, history, views->count);
    free(grid.cells);
    *count = grid.count;
    return grid.candidates;
}
