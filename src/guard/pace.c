#include "guard/pace.h"

#include "base/alloc.h"
#include "base/units.h"

enum {
    MS = 1000 * 1000,

    /* One core clears huge pages at 13 GB/s; past a few cores, memory itself is the bottleneck. */
    BYTES_PER_NS_PER_CPU = 16,
    MAX_CPUS = 8,

    /* Two threads gain half a MiB of small pages in this time. */
    SHORTEST_NS = 150 * 1000,
    SHORTEST_PER_PROCESS_NS = 15 * 1000,

    CALM_NS = 30 * MS,

    /* A job that sits still is read less and less often, however near its limit it is... */
    STILLNESS_DIVISOR = 16,
    LONGEST_WHEN_STILL_NS = 20 * MS,

    /* ...and one far from its limit is still sampled, for its peak and its timeline. */
    FIRST_SAMPLE_NS = 10 * MS,
    LONGEST_NS = 50 * MS,

    /* Both of those stretch with the cost of a reading. */
    STRETCH_PER_PROCESS_NS = 1 * MS,
    MAX_STRETCH_NS = 200 * MS,
};

Pace pace_begin(int cpu_count, int64_t now_ns)
{
    return (Pace){
        .bytes_per_ns = (int64_t)MIN(cpu_count, MAX_CPUS) * BYTES_PER_NS_PER_CPU,
        .began_ns = now_ns,
        .rose_at_ns = now_ns,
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

int64_t pace_sleep_ns(Pace *pace, int64_t now_ns, int64_t used_bytes, int64_t limit_bytes,
                      size_t weight)
{
    follow_level(pace, now_ns, used_bytes);
    int64_t stretch_ns = MIN((int64_t)weight * STRETCH_PER_PROCESS_NS, MAX_STRETCH_NS);
    int64_t shortest_ns = MAX(SHORTEST_NS, (int64_t)weight * SHORTEST_PER_PROCESS_NS);
    int64_t safe_ns = MAX((limit_bytes - used_bytes) / pace->bytes_per_ns, shortest_ns);
    int64_t still_ns =
        MIN((now_ns - pace->rose_at_ns) / STILLNESS_DIVISOR, LONGEST_WHEN_STILL_NS + stretch_ns);
    int64_t sample_ns =
        MIN(FIRST_SAMPLE_NS + (now_ns - pace->began_ns) / 8, LONGEST_NS + stretch_ns);
    return MIN(MAX(safe_ns, still_ns), sample_ns);
}
