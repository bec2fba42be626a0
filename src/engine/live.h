/*
 * What running jobs use now, for readers that must wake nobody. Each guard keeps its figures in a
 * small file in the pool's folder. Those of a local run are as fresh as the guard's last reading;
 * those of a run under Slurm are some seconds old.
 */
#pragma once

#include "base/vec.h"
#include "guard/meter/timeline.h"
#include "job/run.h"

typedef struct {
    RunId run;
    int64_t memory_bytes;
    int64_t peak_bytes;
    int64_t user_cpu_us;
    int64_t system_cpu_us;
    int64_t lease_bytes; /* 0 if it has none */
    bool is_held;        /* for want of memory */
    Timeline timeline;
} RunUsage;

typedef VEC(RunUsage) RunUsages;

/*
 * The runs in progress in the pool at `home`, under either engine, in no order. What cannot be read
 * is left out. A guard that was killed leaves its last figures until the service notices, so use an
 * entry only for a job that the queue says is running. The list lives in `arena`.
 */
RunUsages live_usage_list(Arena *arena, const char *home);
