/* The PLIMSOLL_SLURM_* knobs. */
#pragma once

#include "engine/settings.h"

typedef struct {
    const char *partition, *account, *qos; /* each may be empty */
    StrVec arguments;                      /* more for sbatch */
    int64_t max_jobs;
    int64_t poll_interval_s, pack_time_s, result_wait_s;
    int64_t memory_margin_mib;
    Str encoded_settings; /* for the tasks */
    RunSettings settings;
} SlurmOptions;

/* The options live in `arena`, and borrow nothing. */
bool slurm_options_load(SlurmOptions *options, Arena *arena, const Config *config, Str machine_ad,
                        Error *err);

/* Splits arguments for sbatch at blanks, but not within quotes, and refuses those that we cannot
 * follow. */
bool sbatch_arguments_split(Arena *arena, Str text, StrVec *arguments, Error *err);
