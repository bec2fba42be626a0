#include "guard/meter/procfs_meter.h"

#include "sys/clock.h"

enum { MS = 1000 * 1000 };

/* How much CPU time censuses may have taken: an allowance, and a fraction of the job's age. */
typedef struct {
    int64_t allowance_ns, divisor;
} Budget;

static const Budget to_report = {.allowance_ns = 15 * MS, .divisor = 500};
static const Budget to_enforce = {.allowance_ns = 500 * MS, .divisor = 40};

enum {
    TOLERATED_DOUBT_BYTES = MIB / 2, /* a job that is growing settles this much by itself */
    CENSUS_REST_FACTOR = 20,
    RECOUNT_NS = 1000 * MS,
    CENSUS_BYTES_PER_BYTE_GROWN = 64, /* a census walks so much while a thread gains one */
};

void procfs_meter_reset(ProcfsMeter *meter, const Tree *tree)
{
    segments_reset(&meter->segments);
    hidden_reset(&meter->hidden, tree);
    meter->tally = (Tally){0};
    meter->began_ns = meter->census_at_ns = clock_steady_ns();
    meter->census_spent_ns = meter->census_rest_until_ns = meter->least_at_census_bytes = 0;
}

void procfs_meter_free(ProcfsMeter *meter)
{
    segments_free(&meter->segments);
    hidden_free(&meter->hidden);
}

static bool can_afford(const ProcfsMeter *meter, Budget budget)
{
    int64_t age_ns = clock_steady_ns() - meter->began_ns;
    return meter->census_spent_ns < budget.allowance_ns + age_ns / budget.divisor;
}

static Bounds read_bounds(ProcfsMeter *meter, Tree *tree)
{
    tree_refresh(tree, REFRESH_ACTIVE);
    segments_follow(&meter->segments, tree);
    return tally_update(&meter->tally, tree, &meter->segments);
}

/* It gives up once the cheap figures reach `enough_bytes`. */
static Bounds count_exactly(ProcfsMeter *meter, Tree *tree, int64_t enough_bytes)
{
    tally_begin_census(&meter->tally, tree);
    while (tally_step_census(&meter->tally, tree, &meter->segments)) {
        Bounds bounds = read_bounds(meter, tree);
        if (bounds.least >= enough_bytes)
            return bounds;
    }
    tree_refresh(tree, REFRESH_ALL);
    Bounds bounds = tally_end_census(&meter->tally, tree, &meter->segments);
    meter->least_at_census_bytes = bounds.least;
    meter->census_at_ns = clock_steady_ns();
    return bounds;
}

static Bounds take_census(ProcfsMeter *meter, Tree *tree, int64_t enough_bytes)
{
    int64_t began_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    Bounds bounds = count_exactly(meter, tree, enough_bytes);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_cpu_ns;
    meter->census_spent_ns += cost_ns;
    meter->census_rest_until_ns = clock_steady_ns() + cost_ns * CENSUS_REST_FACTOR;
    return bounds;
}

/* For a true report. Each step blinds us, so near the limit it waits for growth to stop. */
static bool is_worth_a_census(const ProcfsMeter *meter, Bounds bounds, int64_t limit_bytes,
                              bool is_calm)
{
    return bounds.most - bounds.least > MAX(MIB, bounds.least / 32) &&
           bounds.most < (is_calm ? limit_bytes : limit_bytes / 4 * 3) &&
           clock_steady_ns() >= meter->census_rest_until_ns && can_afford(meter, to_report);
}

/*
 * The parts of a sum are read at different moments, so memory that passed from one process to
 * another may be in it twice. That does not happen in two readings running.
 */
static Bounds read_again(ProcfsMeter *meter, Tree *tree, Bounds first)
{
    if (tree->processes.count == 1 && !meter->segments.total_bytes)
        return first;
    tree_refresh(tree, REFRESH_ACTIVE);
    if (meter->segments.total_bytes)
        segments_scan(&meter->segments, tree);
    return tally_update(&meter->tally, tree, &meter->segments);
}

static int64_t error_bytes(const ProcfsMeter *meter, const Tree *tree)
{
    int64_t figures = 0;
    VEC_EACH(process, &tree->processes)
        figures += 1 + ((*process)->memory.shmem > 0) + ((*process)->memory.swap > 0);
    return figures * meter->counter_error_bytes;
}

/* Whether to count a job that is so near its limit that the cheap figures' error decides. */
static bool needs_a_recount(const ProcfsMeter *meter, const Tree *tree, Bounds bounds,
                            int64_t limit_bytes, bool is_calm)
{
    int64_t error = error_bytes(meter, tree), gained = bounds.least - meter->least_at_census_bytes;
    bool soon_grows_clear = !is_calm && error < bounds.least / CENSUS_BYTES_PER_BYTE_GROWN;
    bool is_stale = tree->ran_at_ns > meter->census_at_ns &&
                    clock_steady_ns() - meter->census_at_ns > RECOUNT_NS;
    if (!error || bounds.least + error < limit_bytes || bounds.least - error >= limit_bytes ||
        soon_grows_clear)
        return false;
    return meter->tally.census_bytes + gained >= limit_bytes
               ? can_afford(meter, to_enforce)
               : is_stale && can_afford(meter, to_report);
}

static Bounds read_visible(ProcfsMeter *meter, Tree *tree, int64_t limit_bytes, const Pace *pace)
{
    int64_t began_ns = clock_steady_ns();
    Bounds bounds = read_bounds(meter, tree);
    bool is_calm = pace_is_calm(pace, began_ns, bounds.most);
    bool is_in_doubt = bounds.least < limit_bytes &&
                       bounds.most - TOLERATED_DOUBT_BYTES >= limit_bytes &&
                       can_afford(meter, to_enforce);
    int64_t error = meter->counter_error_bytes ? error_bytes(meter, tree) : 0;
    if (is_in_doubt || is_worth_a_census(meter, bounds, limit_bytes, is_calm) ||
        (error && needs_a_recount(meter, tree, bounds, limit_bytes, is_calm)))
        bounds = take_census(meter, tree, MIN(limit_bytes, INT64_MAX - error) + error);
    if (bounds.least >= limit_bytes)
        bounds = read_again(meter, tree, bounds);
    if (!error)
        return bounds;

    int64_t certain_bytes = bounds.least - error_bytes(meter, tree);
    if (meter->census_at_ns >= began_ns)
        certain_bytes = MAX(certain_bytes, meter->tally.census_bytes);
    bounds.least =
        certain_bytes >= limit_bytes ? certain_bytes : MIN(bounds.least, limit_bytes - 1);
    return (Bounds){bounds.least, MAX(bounds.least, bounds.most)};
}

Bounds procfs_meter_read(ProcfsMeter *meter, Tree *tree, int64_t limit_bytes, const Pace *pace)
{
    int64_t hidden_bytes = hidden_follow(&meter->hidden, tree);
    Bounds bounds = read_visible(meter, tree, MAX(limit_bytes - hidden_bytes, 1), pace);
    return (Bounds){bounds.least + hidden_bytes, bounds.most + hidden_bytes};
}
