/* Follows what a job uses, and says when to look again. It knows a limit, but no policy. */
#pragma once

#include "guard/meter/gauge.h"
#include "guard/meter/pace.h"
#include "guard/meter/timeline.h"
#include "policy/usage.h"

#include <sys/resource.h>

typedef struct {
    int64_t memory_bytes, peak_bytes, image_bytes;
    int64_t user_cpu_us, system_cpu_us;
} Reading;

/* What is known of the processes that have ended. */
typedef struct {
    int64_t user_cpu_us, system_cpu_us, faults;
    int64_t resident_bytes; /* the most that any one had */
    int64_t file_bytes;     /* the most of mapped files that any one was seen with */
} Remains;

typedef struct {
    Tree tree;
    Gauge gauge;
    Timeline timeline;
    Reading reading;
    Marks marks;
    int64_t limit_bytes; /* the lower of them */
    int64_t due_ns;      /* of the next reading */
    bool is_dozing;      /* read at SIGCHLD too: it may mean that the job has woken */
    int exit_fd;         /* readable once the last-born process has ended; or -1 */

    /* Private. */
    pid_t exit_pid;
    int cpu_count;
    Pace pace;
    int64_t began_ns, ended_ns;
    int64_t still_readings, still_cpu_ns; /* how many in a row, and our CPU time at the first */
    Remains remains;
} Monitor;

/* Call monitor_close whether or not it succeeds. */
bool monitor_open(Monitor *monitor, MeterChoice meter, GuardMark mark, Error *err);
void monitor_close(Monitor *monitor);

/* Call this just before a job starts, and then set its marks. */
void monitor_begin(Monitor *monitor);

void monitor_set_marks(Monitor *monitor, Marks marks);

/* True if the job has reached the limit. */
bool monitor_read(Monitor *monitor);

/* The job may be about to grow, however still it has been: the next reading is due now. */
void monitor_expect_growth(Monitor *monitor);

/* Raises the peak to a figure that the job is known by other means to have reached. */
void monitor_raise_peak(Monitor *monitor, int64_t bytes);

void monitor_count_reaped(Monitor *monitor, const struct rusage *used);

/* Completes the reading once every process has been reaped. No estimate reaches `rule_bytes`. */
void monitor_end(Monitor *monitor, int64_t rule_bytes);

Usage monitor_usage(const Monitor *monitor);
