#include "guard/meter/monitor.h"

#include "base/units.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/scheduling.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MS = 1000 * 1000,
    LONGEST_DOZE_NS =
        1100 * MS, /* so that the look that the rules need each second serves for both */
    SHORTEST_DOZE_NS = 50 * MS,
    LIGHT_DOZE_NS = 200 * MS, /* with the next, what 0.1% of a core pays for */
    DOZE_PER_PROCESS_NS = 10 * MS,
    CHASE_SLEEP_NS = 1 * MS,
    LONGEST_GLANCING_NS = 100 * MS,
    READINGS_TO_COST = 64,
};

static int count_cpus(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

bool monitor_open(Monitor *monitor, MeterChoice meter, GuardMark mark, Error *err)
{
    *monitor = (Monitor){.exit_fd = -1, .cpu_count = count_cpus()};
    scheduling_ask_for_prompt_wakeups();
    return tree_open(&monitor->tree, mark, err) && gauge_open(&monitor->gauge, meter, mark, err);
}

void monitor_close(Monitor *monitor)
{
    fd_close(&monitor->exit_fd);
    tree_close(&monitor->tree);
    gauge_close(&monitor->gauge);
}

void monitor_begin(Monitor *monitor)
{
    tree_reset(&monitor->tree);
    gauge_reset(&monitor->gauge, &monitor->tree);
    monitor->timeline = (Timeline){0};
    monitor->reading = (Reading){0};
    monitor->remains = (Remains){0};
    monitor->is_dozing = false;
    monitor->began_ns = clock_steady_ns();
    monitor->ended_ns = monitor->still_readings = 0;
    monitor->due_ns = INT64_MAX;
    monitor->pace = pace_begin(monitor->cpu_count, monitor->began_ns);
}

static int64_t next_reading_ns(Monitor *monitor, int64_t now_ns, int64_t used_bytes)
{
    monitor->pace.has_alarm = monitor->gauge.alarm.fd >= 0;
    int64_t sleep_ns =
        pace_sleep_ns(&monitor->pace, now_ns, used_bytes, monitor->marks, monitor->tree.weight);
    if (gauge_is_chasing(&monitor->gauge, now_ns))
        sleep_ns = MIN(sleep_ns, CHASE_SLEEP_NS);
    return now_ns + sleep_ns;
}

/* An alarm rings only if a tick finds the job running, so short bursts of work may slip by it. */
static int64_t doze_end_ns(const Monitor *monitor, int64_t now_ns)
{
    int64_t affordable_ns = LIGHT_DOZE_NS + (int64_t)monitor->tree.weight * DOZE_PER_PROCESS_NS;
    int64_t longest_ns =
        monitor->gauge.alarm.fd >= 0 ? LONGEST_DOZE_NS : MIN(affordable_ns, LONGEST_DOZE_NS);
    return now_ns + MIN(4 * (now_ns - monitor->tree.ran_at_ns) + SHORTEST_DOZE_NS, longest_ns);
}

/*
 * A script starts its next command as the last one ends, and too briskly for any tick to find it
 * running. The end of the first process, our own child, is heard of anyway.
 */
static bool watch_for_exit(Monitor *monitor, bool is_calm)
{
    const Tree *tree = &monitor->tree;
    size_t last = tree->processes.count - 1;
    while (last > 0 && proc_is_zombie(&tree->processes.items[last]->stat))
        last--;

    /* The parent of one that has just ended is about to wake. */
    if (last + 1 < tree->processes.count && !is_calm)
        return false;
    pid_t pid = tree->processes.items[last]->pid;
    if (last == 0 || (monitor->exit_fd >= 0 && monitor->exit_pid == pid))
        return true;
    fd_close(&monitor->exit_fd);
    monitor->exit_pid = pid;
    monitor->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    return monitor->exit_fd >= 0;
}

void monitor_expect_growth(Monitor *monitor)
{
    fd_close(&monitor->exit_fd);
    gauge_clear_alarm(&monitor->gauge);
    monitor->still_readings = 0;
    monitor->due_ns = clock_steady_ns();
    pace_note_waking(&monitor->pace, monitor->due_ns);
}

void monitor_set_marks(Monitor *monitor, Marks marks)
{
    int64_t limit_bytes = MIN(marks.limit_bytes, marks.lease_bytes);
    monitor->marks = marks;
    if (limit_bytes == monitor->limit_bytes && monitor->due_ns != INT64_MAX)
        return;
    monitor->limit_bytes = limit_bytes;
    monitor->still_readings = 0;
    gauge_clear_alarm(&monitor->gauge);
    int64_t due_ns = next_reading_ns(monitor, clock_steady_ns(), monitor->reading.memory_bytes);
    monitor->due_ns = MIN(monitor->due_ns, due_ns);
}

void monitor_raise_peak(Monitor *monitor, int64_t bytes)
{
    Reading *reading = &monitor->reading;
    reading->peak_bytes = MAX(reading->peak_bytes, bytes);
    reading->image_bytes = MAX(reading->image_bytes, bytes);
    timeline_add(&monitor->timeline, (clock_steady_ns() - monitor->began_ns) / MS, bytes);
}

static void raise_cpu(Reading *reading, int64_t user_us, int64_t system_us)
{
    reading->user_cpu_us = MAX(reading->user_cpu_us, user_us);
    reading->system_cpu_us = MAX(reading->system_cpu_us, system_us);
}

static void add_up_processes(Monitor *monitor)
{
    Remains *remains = &monitor->remains;
    int64_t user_us = remains->user_cpu_us, system_us = remains->system_cpu_us, virtual_bytes = 0;
    Reading *reading = &monitor->reading;
    VEC_EACH(each, &monitor->tree.processes) {
        const ProcMemory *memory = &(*each)->memory;
        user_us += (*each)->stat.user_cpu_us;
        system_us += (*each)->stat.system_cpu_us;
        virtual_bytes += memory->virtual;
        reading->image_bytes = MAX(reading->image_bytes, memory->peak_virtual);
        remains->file_bytes = MAX(remains->file_bytes, memory->mapped - memory->shmem);
    }
    reading->image_bytes = MAX(reading->image_bytes, virtual_bytes);
    raise_cpu(reading, user_us, system_us);
}

/* Most of the cost is in waking with cold caches, so it is taken over a run of whole turns. */
static void follow_cost(Monitor *monitor, bool is_still)
{
    if (!is_still) {
        monitor->still_readings = 0;
        return;
    }
    if (monitor->still_readings++ % READINGS_TO_COST)
        return;
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (monitor->still_readings > 1)
        pace_note_cost(&monitor->pace, (cpu_ns - monitor->still_cpu_ns) / READINGS_TO_COST);
    monitor->still_cpu_ns = cpu_ns;
}

/* Between full readings of a job that sits still, so that it can be looked at more often. */
static bool glance_will_do(Monitor *monitor, int64_t now_ns)
{
    Tree *tree = &monitor->tree;
    return monitor->still_readings && !monitor->gauge.cgroup && !tree->has_forks &&
           now_ns - tree->refreshed_at_ns < LONGEST_GLANCING_NS &&
           !gauge_is_chasing(&monitor->gauge, now_ns) && tree_seems_level(tree);
}

bool monitor_read(Monitor *monitor)
{
    int64_t began_ns = clock_steady_ns();
    if (glance_will_do(monitor, began_ns)) {
        follow_cost(monitor, true);
        monitor->due_ns = next_reading_ns(monitor, began_ns, monitor->reading.memory_bytes);
        return false;
    }
    Bounds bounds =
        gauge_read(&monitor->gauge, &monitor->tree, monitor->limit_bytes, &monitor->pace);
    monitor->reading.memory_bytes = bounds.least;
    monitor_raise_peak(monitor, bounds.least);
    if (monitor->tree.refreshed_at_ns >= began_ns)
        add_up_processes(monitor);

    bool is_over = bounds.least >= monitor->limit_bytes;
    int64_t now_ns = clock_steady_ns();
    if (monitor->is_dozing && monitor->tree.active_count)
        pace_note_waking(&monitor->pace, now_ns);
    bool is_calm = pace_is_calm(&monitor->pace, now_ns, bounds.most);
    /* What hidden processes hold shows only at a second look. */
    monitor->is_dozing = !is_over && !monitor->tree.hidden_count && tree_doze(&monitor->tree) &&
                         watch_for_exit(monitor, is_calm);
    follow_cost(monitor, !monitor->is_dozing && is_calm);
    monitor->due_ns = monitor->is_dozing ? doze_end_ns(monitor, now_ns)
                                         : next_reading_ns(monitor, now_ns, bounds.most);
    return is_over;
}

static int64_t microseconds(struct timeval time)
{
    return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

void monitor_count_reaped(Monitor *monitor, const struct rusage *used)
{
    Remains *remains = &monitor->remains;
    remains->user_cpu_us += microseconds(used->ru_utime);
    remains->system_cpu_us += microseconds(used->ru_stime);
    remains->faults += used->ru_minflt + used->ru_majflt;
    remains->resident_bytes = MAX(remains->resident_bytes, used->ru_maxrss * KIB);
}

/*
 * The peak between two readings, or of a job too short for any. The kernel keeps the highest
 * resident size, but that includes mapped files, and our own size before the exec. Neither of those
 * takes a fault for each page, as the job's own memory does. Being an estimate, it condemns no job.
 */
static int64_t estimate_peak_bytes(const Monitor *monitor, int64_t rule_bytes)
{
    const Remains *remains = &monitor->remains;
    int64_t bytes =
        MIN(remains->resident_bytes - remains->file_bytes, remains->faults * page_bytes());
    return MIN(bytes, rule_bytes - 1);
}

void monitor_end(Monitor *monitor, int64_t rule_bytes)
{
    fd_close(&monitor->exit_fd);
    gauge_clear_alarm(&monitor->gauge);
    int64_t estimate_bytes = estimate_peak_bytes(monitor, rule_bytes);
    if (estimate_bytes > monitor->reading.peak_bytes)
        monitor_raise_peak(monitor, estimate_bytes);
    monitor_raise_peak(monitor, 0);
    monitor->reading.memory_bytes = 0;
    raise_cpu(&monitor->reading, monitor->remains.user_cpu_us, monitor->remains.system_cpu_us);
    monitor->ended_ns = clock_steady_ns();
}

Usage monitor_usage(const Monitor *monitor)
{
    const Reading *reading = &monitor->reading;
    int64_t until_ns = monitor->ended_ns ? monitor->ended_ns : clock_steady_ns();
    return (Usage){
        .memory_bytes = reading->peak_bytes,
        .image_bytes = reading->image_bytes,
        .user_cpu_seconds = (double)reading->user_cpu_us / 1e6,
        .system_cpu_seconds = (double)reading->system_cpu_us / 1e6,
        .wall_seconds = (double)(until_ns - monitor->began_ns) / 1e9,
    };
}
