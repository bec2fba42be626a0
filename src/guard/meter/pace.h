/* When to read a job's memory next: before it can have reached its limit, and no sooner. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For each CPU. One core clears huge pages at 13 GB/s. */
enum { FASTEST_BYTES_PER_NS = 16 };

/* The usage at which a job needs a decision. Either may be INT64_MAX. */
typedef struct {
    int64_t limit_bytes; /* it must be caught at once */
    int64_t lease_bytes; /* a moment later will do */
} Marks;

typedef struct {
    int64_t bytes_per_ns; /* the fastest that a job can grow here */
    int64_t began_ns;
    int64_t level_bytes, rose_at_ns; /* the last time that it really grew */
    int64_t read_bytes, read_at_ns;  /* the last reading */
    int64_t still_sleep_ns;          /* the longest sleep, for a job that sits near its limit */
    bool has_alarm;                  /* the kernel will wake us if it reaches the limit */
} Pace;

Pace pace_begin(int cpu_count, int64_t now_ns);

/* Whether a job that now has `used_bytes` has stopped growing, for the present. */
bool pace_is_calm(const Pace *pace, int64_t now_ns, int64_t used_bytes);

/* A job that has slept may be about to grow, however still it was before. */
void pace_note_waking(Pace *pace, int64_t now_ns);

/* Takes what a reading of a still job has cost of late, with the wake-up and all other work. */
void pace_note_cost(Pace *pace, int64_t reading_ns);

/* The time until the next reading of a job that costs as much to read as `weight` processes. */
int64_t pace_sleep_ns(Pace *pace, int64_t now_ns, int64_t used_bytes, Marks marks, size_t weight);
