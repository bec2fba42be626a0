/* Where outputs go, by transfer_output_remaps, output_destination and output_directory. */
#pragma once

#include "base/map.h"
#include "classad/ad.h"

/* A file or folder that stands for a URL until it is uploaded. */
typedef struct {
    const char *place, *url;
} Upload;

/* Likewise, for a path until `transfer-data`: see spooled_outputs.h. */
typedef struct {
    const char *place, *destination;
} Withheld;

typedef struct {
    const char *folder; /* for outputs that have no remap, or one that is relative */
    Map places;
    VEC(Upload) uploads;
    VEC(Withheld) withheld;
} Remaps;

/* They live in the job ad's arena. The places of uploads lie in the folder `staging`. */
Remaps remaps_read(const Ad *job, const char *iwd, const char *staging);

/* Its output_directory, or else `iwd`. */
const char *remaps_local_folder(const Ad *job, const char *iwd);

/* The path to which a remap sends `name`, or NULL. */
const char *remaps_find(const Remaps *remaps, Arena *arena, const char *name);
