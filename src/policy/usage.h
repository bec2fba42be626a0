/* A reading of what a run has used, and the attributes in which rules find it. */
#pragma once

#include "base/buf.h"
#include "classad/ad.h"

typedef struct {
    int64_t memory_bytes; /* the peak of this run */
    int64_t image_bytes;  /* peak virtual size; never shown as less than `memory_bytes` */
    int64_t disk_bytes;   /* 0 if it was not measured */
    double user_cpu_seconds, system_cpu_seconds;
    double wall_seconds; /* since the program started; 0 leaves CpusUsage out */
    double wait_seconds; /* of those, held for want of memory */
} Usage;

/* Sets MemoryUsage, ResidentSetSize, ImageSize, the CPU times and so on. `slot` may be NULL. */
void usage_write(Ad *job, Ad *slot, const Usage *usage);

/* The memory figures alone. */
void usage_write_memory(Ad *job, Ad *slot, int64_t resident_kib, int64_t image_kib);

/* Whether usage_write_memory sets this attribute. */
bool usage_is_memory_figure(const Name *name);

/* The job's peak resident memory, or 0 before the first reading. */
int64_t usage_resident_kib(const Ad *job);

/* Time held for want of memory, in the whole seconds that rules go by. */
int64_t usage_waited_seconds(double wait_seconds);

/* Makes the run seem to have started later by so much, so that no rule counts that time. */
void usage_discount_waiting(Ad *job, int64_t waited_seconds, int64_t now);

/* Appends what usage_write gives the job, as "Name = value" lines. */
void usage_format(Buf *out, const Usage *usage);
