/* So much of each resource. Those past the GPUs are the pool's own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RESOURCE_CPUS, RESOURCE_MEMORY, RESOURCE_DISK, RESOURCE_GPUS, MAX_RESOURCES = 16 };

/* Memory is in MiB and disk in KiB; the rest are counts. */
typedef struct {
    int64_t of[MAX_RESOURCES];
} Amounts;

static inline void amounts_add(Amounts *sum, const Amounts *part, int sign)
{
    for (int i = 0; i < MAX_RESOURCES; i++)
        sum->of[i] += sign * part->of[i];
}

/* A resource that is overdrawn stops only those who need some of it. */
static inline bool amounts_fit(const Amounts *need, const Amounts *room)
{
    for (int i = 0; i < MAX_RESOURCES; i++) {
        if (need->of[i] > 0 && need->of[i] > room->of[i])
            return false;
    }
    return true;
}
