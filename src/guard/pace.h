/* When to read a job's memory next: before it can have reached its limit, and no sooner. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t bytes_per_ns; /* the fastest that a job can grow here */
    int64_t began_ns;
    int64_t level_bytes, rose_at_ns; /* the last time that it really grew */
} Pace;

Pace pace_begin(int cpu_count, int64_t now_ns);

/* Whether a job that now has `used_bytes` has stopped growing, for the present. */
bool pace_is_calm(const Pace *pace, int64_t now_ns, int64_t used_bytes);

/* A job that has slept may be about to grow, however still it was before. */
void pace_note_waking(Pace *pace, int64_t now_ns);

/* The time until the next reading of a job that costs as much to read as `weight` processes. */
int64_t pace_sleep_ns(Pace *pace, int64_t now_ns, int64_t used_bytes, int64_t limit_bytes,
                      size_t weight);
