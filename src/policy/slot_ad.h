/* What a job's slot adds to its machine's ad. Everything that judges a running job uses these. */
#pragma once

#include "classad/ad.h"

/* A dynamic slot of this size. `machine` may be NULL. */
Ad *slot_ad_new(Arena *arena, const Ad *machine, int64_t cpus, int64_t memory_mib);

/* Copies what a startd publishes of the job that a slot runs. */
void slot_ad_show_job(Ad *slot, const Ad *job);
