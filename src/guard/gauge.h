/* A meter at work: it says how much memory a tree of processes holds, by cgroup or by procfs. */
#pragma once

#include "guard/meter.h"
#include "guard/pace.h"
#include "guard/sweep.h"
#include "guard/tally.h"
#include "sys/cgroup.h"

typedef struct {
    MeterNote note;
    Cgroup *cgroup; /* which the job must join; NULL under procfs */

    /* Private. */
    CgroupHome home;
    GuardMark mark;
    bool is_spent;                       /* the cgroup is not fit for another job */
    int64_t charged_bytes, memory_bytes; /* as the cgroup last gave them */
    Tally tally;
    Segments segments;
    int64_t began_ns, census_spent_ns, census_rest_until_ns;
} Gauge;

/* Call gauge_close whether or not it succeeds. */
bool gauge_open(Gauge *gauge, MeterChoice choice, GuardMark mark, Error *err);
void gauge_close(Gauge *gauge);

/* Call this just before a job starts. */
void gauge_reset(Gauge *gauge);

/*
 * Refreshes the tree as far as it needs to. The job certainly holds `least`. If that reaches
 * `limit_bytes`, the tree is left paused; it may also be paused for a moment to settle a doubt.
 */
Bounds gauge_read(Gauge *gauge, Tree *tree, int64_t limit_bytes, const Pace *pace);

/* Whether the job is making shared files, which can be seen only while it has them open. */
bool gauge_is_chasing(const Gauge *gauge, int64_t now_ns);

/* Where the kernel can stop a job should we be late; a no-op under procfs. */
void gauge_set_backstop(Gauge *gauge, int64_t bytes);
bool gauge_hit_backstop(Gauge *gauge);

void gauge_kill(Gauge *gauge, Tree *tree);
