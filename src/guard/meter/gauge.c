#include "guard/meter/gauge.h"

#include "base/units.h"
#include "sys/clock.h"

#include <stdio.h>

enum {
    MS = 1000 * 1000,
    CHASE_NS = 100 * MS,
    ALARM_REST_NS = 100 * MS, /* a job that is filling the file cache rings it again and again */
    ALARM_LEAST_LEAD_BYTES = MIB / 2, /* the kernel charges ahead, in batches of half this */
    ALARM_NEARNESS_BYTES = GIB, /* further from its limit, a job is read often enough anyway */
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
    *gauge = (Gauge){.mark = mark, .alarm.fd = -1};
    gauge->procfs.counter_error_bytes = proc_counter_error_bytes();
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
    procfs_meter_free(&gauge->procfs);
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

void gauge_reset(Gauge *gauge, const Tree *tree)
{
    if (gauge->cgroup)
        renew_cgroup(gauge);
    if (!gauge->cgroup)
        procfs_meter_reset(&gauge->procfs, tree);
}

void gauge_clear_alarm(Gauge *gauge)
{
    if (gauge->alarm.fd >= 0)
        cgroup_clear_alarm(gauge->cgroup);
    gauge->alarm.fd = -1;
}

/*
 * The kernel can watch only the whole charge, so the alarm allows for the file cache as it is now.
 * There is none where the cache has filled the cgroup, since growth then only takes its place.
 */
static void keep_alarm(Gauge *gauge, int64_t limit_bytes, int64_t now_ns)
{
    int64_t headroom_bytes = limit_bytes - gauge->memory_bytes;
    if (headroom_bytes > ALARM_NEARNESS_BYTES)
        return;
    int64_t level_bytes = gauge->charged_bytes + MAX(headroom_bytes, ALARM_LEAST_LEAD_BYTES);
    if (gauge->alarm_bytes > level_bytes + MIB || gauge->alarm_bytes <= gauge->charged_bytes)
        gauge_clear_alarm(gauge);
    if (gauge->alarm.fd >= 0 || now_ns < gauge->alarm_rest_until_ns ||
        level_bytes >= cgroup_limit_bytes(gauge->cgroup))
        return;
    gauge->alarm = cgroup_set_alarm(gauge->cgroup, level_bytes);
    gauge->alarm_bytes = level_bytes;
    gauge->alarm_rest_until_ns = now_ns + ALARM_REST_NS;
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
    if (bytes < limit_bytes && is_due)
        tree_refresh(tree, REFRESH_ACTIVE);
    if (bytes < limit_bytes && pace_is_calm(pace, now_ns, bytes))
        keep_alarm(gauge, limit_bytes, now_ns);
    /* The kernel adds up its counters in batches, so a tiny job can seem to hold nothing. */
    if (!bytes && tree->processes.count)
        bytes = MIN(tree->processes.items[0]->memory.anon, limit_bytes - 1);
    return (Bounds){bytes, bytes};
}

Bounds gauge_read(Gauge *gauge, Tree *tree, int64_t limit_bytes, const Pace *pace)
{
    return gauge->cgroup ? read_cgroup(gauge, tree, limit_bytes, pace)
                         : procfs_meter_read(&gauge->procfs, tree, limit_bytes, pace);
}

bool gauge_is_chasing(const Gauge *gauge, int64_t now_ns)
{
    return now_ns - gauge->procfs.segments.found_at_ns < CHASE_NS;
}

bool gauge_is_blind(const Gauge *gauge, const Tree *tree)
{
    return !gauge->cgroup && tree->hidden_count && !gauge->procfs.hidden.can_measure;
}

/* V1 refuses a limit below what it cannot reclaim. No backstop is better than an old, low one. */
bool gauge_set_backstop(Gauge *gauge, int64_t bytes, Error *err)
{
    if (!gauge->cgroup || cgroup_set_limit(gauge->cgroup, bytes))
        return true;
    error_set_errno(err, "the kernel's backstop cannot be set to %s", size_text(bytes).text);
    if (bytes > cgroup_limit_bytes(gauge->cgroup))
        cgroup_set_limit(gauge->cgroup, CGROUP_NO_LIMIT);
    gauge->is_spent = true;
    return false;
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
