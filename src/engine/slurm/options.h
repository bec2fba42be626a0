/* The PLIMSOLL_SLURM_* knobs. */
#pragma once

#include "engine/engine.h"
#include "engine/settings.h"
#include "engine/slurm/arguments.h"

/* How sbatch is asked for memory, in the order in which they are tried. */
typedef enum { MEMORY_PER_NODE, MEMORY_PER_CPU, MEMORY_UNSAID } MemoryOption;

typedef struct {
    const char *partition, *account, *qos; /* each may be empty */
    UserArguments arguments;
    int64_t max_jobs;
    int64_t poll_interval_s, pack_time_s, result_wait_s;
    int64_t memory_margin_mib;
    MemoryOption memory_option;

    NodeSize worker; /* all 0 if there are no workers */
    int64_t worker_time_s, worker_idle_s, max_workers;
    const char *memory_rounding; /* these three are the pool's, for the workers */
    bool grows_in_place;
    int64_t grow_wait_ms;

    Str encoded_settings; /* for the tasks */
    RunSettings settings;
} SlurmOptions;

/* Only jobs that need GPUs get workers that have them. */
static inline NodeSize worker_size(const SlurmOptions *options, int64_t gpus_needed)
{
    NodeSize size = options->worker;
    size.gpus = gpus_needed ? size.gpus : 0;
    return size;
}

/* The options live in `arena`, and borrow nothing. */
bool slurm_options_load(SlurmOptions *options, Arena *arena, const Config *config, Str machine_ad,
                        Error *err);
