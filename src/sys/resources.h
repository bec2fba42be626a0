/* What this process may really use: the machine, less what affinity, cgroups and Slurm withhold. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `root` is put before /proc and /sys, and is "" outside tests. Both are at least 1. */
int64_t usable_cpus(const char *root);
int64_t usable_memory_mib(const char *root);

/* The id of the Slurm job that this process is part of, or "". */
const char *slurm_allocation(void);

/* Of the machine and those cgroups, whichever is tighter. File cache counts as free. */
typedef struct {
    int64_t spare_mib;  /* before only a small reserve is left; 0 or less means that it is short */
    bool is_threatened; /* less than half of that reserve is left */
} MachineMemory;

MachineMemory machine_memory(const char *root);
