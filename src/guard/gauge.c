#include "guard/gauge.h"

#include "base/units.h"
#include "sys/clock.h"

#include <stdio.h>

enum { MS = 1000 * 1000 };

/* How much CPU time censuses may have taken: an allowance, and a fraction of the job's age. */
typedef struct {
    int64_t allowance_ns, divisor;
} Budget;

static const Budget to_report = {.allowance_ns = 15 * MS, .divisor = 500};
static const Budget to_enforce = {.allowance_ns = 500 * MS, .divisor = 40};

enum {
    PAUSE_CHARGE_NS = 2 * MS,        /* a pause costs the job more than it costs us */
    TOLERATED_DOUBT_BYTES = MIB / 2, /* a job that is growing settles this much by itself */
    CENSUS_REST_FACTOR = 20,
    CHASE_NS = 100 * MS,
};

static bool make_cgroup(Gauge *gauge, Error *err)
{
    gauge->cgroup = cgroup_new(&gauge->home, mark_cgroup_name(gauge->mark).text, err);
    gauge->is_spent = false;
    return gauge->cgroup;
}

static void note_meter(Gauge *gauge, const char *name, const char *why, const char *detail)
{
    gauge->note.name = name;
    snprintf(gauge->note.why, sizeof gauge->note.why, "%s%s", why, detail);
}

bool gauge_open(Gauge *gauge, MeterChoice choice, GuardMark mark, Error *err)
{
    *gauge = (Gauge){.mark = mark};
    if (choice == METER_PROCFS) {
        note_meter(gauge, "procfs", "it was asked for", "");
    } else if (cgroup_home_find(&gauge->home, err) && cgroup_home_prepare(&gauge->home, err) &&
               make_cgroup(gauge, err)) {
        note_meter(gauge, gauge->home.version == 2 ? "cgroup v2" : "cgroup v1",
                   "cgroups may be made in ", gauge->home.path);
    } else if (choice == METER_AUTO) {
        note_meter(gauge, "procfs", "", err->message);
    } else {
        return fail_context(err, NO_ORIGIN, "the cgroup meter is not available");
    }
    return true;
}

void gauge_close(Gauge *gauge)
{
    cgroup_free(gauge->cgroup);
    segments_free(&gauge->segments);
}

/* Making a cgroup costs as much as a short job, so it is kept unless the last job left a trace. */
static void renew_cgroup(Gauge *gauge)
{
    if (!gauge->is_spent &&
        (cgroup_charged_bytes(gauge->cgroup) < MIB || cgroup_memory_bytes(gauge->cgroup) < MIB))
        return;
    cgroup_free(gauge->cgroup);
    Error err;
    if (!make_cgroup(gauge, &err))
        note_meter(gauge, "procfs", "", err.message);
}

void gauge_reset(Gauge *gauge)
{
    if (gauge->cgroup)
        renew_cgroup(gauge);
    if (!gauge->cgroup)
        segments_reset(&gauge->segments);
    gauge->tally = (Tally){0};
    gauge->began_ns = clock_steady_ns();
    gauge->census_spent_ns = gauge->census_rest_until_ns = 0;
}

/* The tree is needed only for CPU time, virtual size and knowing when the job sleeps. */
static Bounds read_cgroup(Gauge *gauge, Tree *tree, int64_t limit_bytes, const Pace *pace)
{
    int64_t now_ns = clock_steady_ns(), charged_bytes = cgroup_charged_bytes(gauge->cgroup);
    bool is_calm = pace_is_calm(pace, now_ns, gauge->memory_bytes);
    int64_t rest_ns = (is_calm ? 100 : 30) * MS + 2 * MS * (int64_t)MIN(tree->weight, 100);
    bool is_due = !tree->active_count || now_ns - tree->refreshed_at_ns > rest_ns;
    if (is_due || charged_bytes != gauge->charged_bytes || charged_bytes >= limit_bytes)
        gauge->memory_bytes = cgroup_memory_bytes(gauge->cgroup);
    gauge->charged_bytes = charged_bytes;

    int64_t bytes = gauge->memory_bytes;
    if (bytes >= limit_bytes)
        tree_pause(tree);
    else if (is_due)
        tree_refresh(tree, REFRESH_ACTIVE);
    /* The kernel adds up its counters in batches, so a tiny job can seem to hold nothing. */
    if (!bytes && tree->processes.count)
        bytes = MIN(tree->processes.items[0]->memory.anon, limit_bytes - 1);
    return (Bounds){bytes, bytes};
}

static bool can_afford(const Gauge *gauge, Budget budget)
{
    int64_t age_ns = clock_steady_ns() - gauge->began_ns;
    return gauge->census_spent_ns < budget.allowance_ns + age_ns / budget.divisor;
}

static Bounds read_bounds(Gauge *gauge, Tree *tree)
{
    tree_refresh(tree, REFRESH_ACTIVE);
    segments_follow(&gauge->segments, tree);
    return tally_update(&gauge->tally, tree, &gauge->segments);
}

/* It gives up if a job that is running may have reached its limit meanwhile. */
static Bounds count_exactly(Gauge *gauge, Tree *tree, int64_t limit_bytes)
{
    tally_begin_census(&gauge->tally, tree);
    while (tally_step_census(&gauge->tally, tree, &gauge->segments)) {
        if (tree->is_paused)
            continue;
        Bounds bounds = read_bounds(gauge, tree);
        if (bounds.most >= limit_bytes)
            return bounds;
    }
    tree_refresh(tree, REFRESH_ALL);
    return tally_end_census(&gauge->tally, tree, &gauge->segments);
}

static Bounds take_census(Gauge *gauge, Tree *tree, int64_t limit_bytes)
{
    int64_t began_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    Bounds bounds = count_exactly(gauge, tree, limit_bytes);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_cpu_ns;
    gauge->census_spent_ns += cost_ns;
    gauge->census_rest_until_ns = clock_steady_ns() + cost_ns * CENSUS_REST_FACTOR;
    return bounds;
}

/* Readings of running processes are from different moments, so no job is condemned on them. */
static Bounds read_paused(Gauge *gauge, Tree *tree, int64_t limit_bytes)
{
    bool was_paused = tree->is_paused;
    tree_pause(tree);
    if (gauge->segments.total_bytes)
        segments_scan(&gauge->segments, tree);
    Bounds bounds = tally_update(&gauge->tally, tree, &gauge->segments);
    if (bounds.least < limit_bytes && bounds.most >= limit_bytes)
        bounds = take_census(gauge, tree, limit_bytes);
    gauge->census_spent_ns += PAUSE_CHARGE_NS;
    if (bounds.least < limit_bytes && !was_paused)
        tree_resume(tree);
    return bounds;
}

/* For a true report. Each step blinds us, so near the limit it waits for growth to stop. */
static bool is_worth_a_census(const Gauge *gauge, Bounds bounds, int64_t limit_bytes,
                              const Pace *pace)
{
    int64_t now_ns = clock_steady_ns();
    bool is_calm = pace_is_calm(pace, now_ns, bounds.most);
    return bounds.most - bounds.least > MAX(MIB, bounds.least / 32) &&
           bounds.most < (is_calm ? limit_bytes : limit_bytes / 4) &&
           now_ns >= gauge->census_rest_until_ns && can_afford(gauge, to_report);
}

static Bounds read_procfs(Gauge *gauge, Tree *tree, int64_t limit_bytes, const Pace *pace)
{
    Bounds bounds = read_bounds(gauge, tree);
    if (is_worth_a_census(gauge, bounds, limit_bytes, pace))
        bounds = take_census(gauge, tree, limit_bytes);
    bool may_be_over = bounds.most - TOLERATED_DOUBT_BYTES >= limit_bytes;
    if (bounds.least >= limit_bytes || (may_be_over && can_afford(gauge, to_enforce)))
        bounds = read_paused(gauge, tree, limit_bytes);
    return bounds;
}

Bounds gauge_read(Gauge *gauge, Tree *tree, int64_t limit_bytes, const Pace *pace)
{
    return gauge->cgroup ? read_cgroup(gauge, tree, limit_bytes, pace)
                         : read_procfs(gauge, tree, limit_bytes, pace);
}

bool gauge_is_chasing(const Gauge *gauge, int64_t now_ns)
{
    return now_ns - gauge->segments.found_at_ns < CHASE_NS;
}

void gauge_set_backstop(Gauge *gauge, int64_t bytes)
{
    if (gauge->cgroup)
        cgroup_set_limit(gauge->cgroup, bytes);
}

bool gauge_hit_backstop(Gauge *gauge)
{
    if (!gauge->cgroup || !cgroup_ran_out(gauge->cgroup))
        return false;
    gauge->is_spent = true;
    return true;
}

void gauge_kill(Gauge *gauge, Tree *tree)
{
    if (gauge->cgroup) {
        /* Some kernels go on to kill whatever is born into a cgroup that was once killed. */
        cgroup_kill(gauge->cgroup);
        gauge->is_spent = true;
    }
    tree_kill(tree);
}
