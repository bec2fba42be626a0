#include "guard/meter/pace.h"

#include "base/alloc.h"
#include "base/units.h"
#include "sizing/lease.h"

enum {
    MS = 1000 * 1000,

    MAX_CPUS = 8, /* past a few cores, memory itself is the bottleneck */

    /* Two threads gain half a MiB of small pages in this time. */
    SHORTEST_NS = 150 * 1000,
    SHORTEST_PER_PROCESS_NS = 15 * 1000,

    /* A lease is not a limit, and dozens of jobs may sit at theirs: they must not keep a core busy.
     */
    LEASE_LEEWAY_NS = 1 * MS,

    CALM_NS = 30 * MS,

    /* A job that sits still near its limit is read less often, until that takes 0.45% of a core. */
    STILLNESS_DIVISOR = 16,
    SLEEP_PER_COST = 222,
    FIRST_WHEN_STILL_NS = 5 * MS,

    /* One far from its limit is still sampled, for its peak and its timeline. */
    FIRST_SAMPLE_NS = 10 * MS,
    LONGEST_NS = 50 * MS,

    /* That stretches with the cost of a reading. */
    STRETCH_PER_PROCESS_NS = 1 * MS,
    MAX_STRETCH_NS = 200 * MS,
};

Pace pace_begin(int cpu_count, int64_t now_ns)
{
    return (Pace){
        .bytes_per_ns = (int64_t)MIN(cpu_count, MAX_CPUS) * FASTEST_BYTES_PER_NS,
        .began_ns = now_ns,
        .rose_at_ns = now_ns,
        .still_sleep_ns = FIRST_WHEN_STILL_NS,
    };
}

bool pace_is_calm(const Pace *pace, int64_t now_ns, int64_t used_bytes)
{
    return used_bytes < pace->level_bytes + MIB && now_ns - pace->rose_at_ns > CALM_NS;
}

void pace_note_waking(Pace *pace, int64_t now_ns)
{
    pace->rose_at_ns = now_ns;
}

void pace_note_cost(Pace *pace, int64_t reading_ns)
{
    pace->still_sleep_ns = reading_ns * SLEEP_PER_COST;
}

/* Small ups and downs, as of an allocator that trims its heap, are not growth. */
static void follow_level(Pace *pace, int64_t now_ns, int64_t used_bytes)
{
    if (used_bytes >= pace->level_bytes + MIB) {
        pace->level_bytes = used_bytes;
        pace->rose_at_ns = now_ns;
    } else if (used_bytes < pace->level_bytes - pace->level_bytes / 4) {
        pace->level_bytes = used_bytes;
    }
}

/* Less for a job that is growing so fast that it would pass its lease by more than is allowed for.
 */
static int64_t lease_leeway_ns(Pace *pace, int64_t now_ns, int64_t used_bytes, int64_t lease_bytes)
{
    int64_t gained_bytes = used_bytes - pace->read_bytes, took_ns = now_ns - pace->read_at_ns;
    pace->read_bytes = used_bytes;
    pace->read_at_ns = now_ns;
    double room_bytes = (double)MAX(lease_bytes - used_bytes, 0) + OVERSHOOT_MIB * MIB;
    return gained_bytes > 0
               ? (int64_t)MIN(room_bytes * (double)took_ns / (double)gained_bytes, LEASE_LEEWAY_NS)
               : LEASE_LEEWAY_NS;
}

int64_t pace_sleep_ns(Pace *pace, int64_t now_ns, int64_t used_bytes, Marks marks, size_t weight)
{
    follow_level(pace, now_ns, used_bytes);
    int64_t stretch_ns = MIN((int64_t)weight * STRETCH_PER_PROCESS_NS, MAX_STRETCH_NS);
    int64_t shortest_ns = MAX(SHORTEST_NS, (int64_t)weight * SHORTEST_PER_PROCESS_NS);
    int64_t to_limit_ns = (marks.limit_bytes - used_bytes) / pace->bytes_per_ns;
    int64_t to_lease_ns = (marks.lease_bytes - used_bytes) / pace->bytes_per_ns +
                          lease_leeway_ns(pace, now_ns, used_bytes, marks.lease_bytes);
    int64_t safe_ns = MAX(MIN(to_limit_ns, to_lease_ns), shortest_ns);
    int64_t still_ns = MIN((now_ns - pace->rose_at_ns) / STILLNESS_DIVISOR,
                           pace->has_alarm ? INT64_MAX : pace->still_sleep_ns);
    int64_t sample_ns =
        MIN(FIRST_SAMPLE_NS + (now_ns - pace->began_ns) / 8, LONGEST_NS + stretch_ns);
    return MIN(MAX(safe_ns, still_ns), sample_ns);
}
