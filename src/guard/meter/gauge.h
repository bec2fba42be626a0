/* A meter at work: it says how much memory a tree of processes holds, by cgroup or by procfs. */
#pragma once

#include "guard/meter.h"
#include "guard/meter/procfs_meter.h"
#include "guard/process/sweep.h"
#include "sys/cgroup.h"

typedef struct {
    MeterNote note;
    Cgroup *cgroup;      /* which the job must join; NULL under procfs */
    struct pollfd alarm; /* ready when the job may have reached its limit; `fd` is -1 for none */

    /* Private. */
    CgroupHome home;
    GuardMark mark;
    bool is_spent;                       /* the cgroup is not fit for another job */
    int64_t charged_bytes, memory_bytes; /* as the cgroup last gave them */
    int64_t alarm_bytes, alarm_rest_until_ns;
    ProcfsMeter procfs;
} Gauge;

/* Call gauge_close whether or not it succeeds. */
bool gauge_open(Gauge *gauge, MeterChoice choice, GuardMark mark, Error *err);
void gauge_close(Gauge *gauge);

/* Call this just before a job starts. */
void gauge_reset(Gauge *gauge, const Tree *tree);

/*
 * Refreshes the tree as far as it needs to, and never disturbs the job. `least` reaches
 * `limit_bytes` only if the job certainly has.
 */
Bounds gauge_read(Gauge *gauge, Tree *tree, int64_t limit_bytes, const Pace *pace);

/* Whether the job is making shared files, which can be seen only while it has them open. */
bool gauge_is_chasing(const Gauge *gauge, int64_t now_ns);

/* For when it has rung, the limit has changed or the job has ended. A later reading sets another.
 */
void gauge_clear_alarm(Gauge *gauge);

/* Whether some of the job is hidden from this meter, with no way round. */
bool gauge_is_blind(const Gauge *gauge, const Tree *tree);

/* Where the kernel can stop a job should we be late; a no-op under procfs. */
bool gauge_set_backstop(Gauge *gauge, int64_t bytes, Error *err);
bool gauge_hit_backstop(Gauge *gauge);

void gauge_kill(Gauge *gauge, Tree *tree);
