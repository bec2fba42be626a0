/* What this process may really use: the machine, less what affinity, cgroups and Slurm withhold. */
#pragma once

#include <stdint.h>

/* `root` is put before /proc and /sys, and is "" outside tests. Both are at least 1. */
int64_t usable_cpus(const char *root);
int64_t usable_memory_mib(const char *root);

/* The id of the Slurm job that this process is part of, or "". */
const char *slurm_allocation(void);

/*
 * What could still be used, on the machine and in those cgroups, before only a small reserve is
 * left; 0 or less means that memory is short. File cache counts as free.
 */
int64_t memory_spare_mib(const char *root);
