/* transfer_output_remaps: where outputs go that do not keep their names. */
#pragma once

#include "base/map.h"
#include "classad/ad.h"

typedef struct {
    const char *iwd;
    Map places;
} Remaps;

/* They live in the job ad's arena. */
Remaps remaps_read(const Ad *job, const char *iwd);

/* The path to which a remap sends `name`, or NULL. */
const char *remaps_find(const Remaps *remaps, Arena *arena, const char *name);
