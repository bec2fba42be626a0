/* A subject as it would be at another memory usage, for asking "what if". */
#pragma once

#include "policy/pass.h"

#define LOW_USAGE_MIB 1 /* less than any program needs */
#define LOW_USAGE_KIB (LOW_USAGE_MIB * KIB)
#define HUGE_USAGE_KIB ((int64_t)1 << 40) /* more than any machine has */

typedef struct {
    Pass pass;                       /* a trial, over these two ads */
    Ad *job, *slot;                  /* chained to the subject's; `slot` is NULL if it has none */
    int64_t resident_kib, image_kib; /* the real figures */
} Probe;

Probe probe_new(const Subject *subject, Arena *arena);

void probe_set(Probe *probe, int64_t resident_kib, int64_t image_kib);

typedef bool UsageTest(void *context, int64_t usage);

/* A usage at which `test` is true, and false just below: false at `low`, it is true at `high`. */
int64_t probe_bisect(UsageTest *test, void *context, int64_t low, int64_t high);
