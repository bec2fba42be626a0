/* Users' edits to a job's ad. */
#pragma once

#include "base/error.h"
#include "classad/ad.h"

/* Reads stored lines into a new ad. Fails if one names an attribute that the pool owns. */
Ad *job_edits_read(Arena *arena, Str lines, Error *err);

/* Applies them to a job's ad or a cluster's. */
void job_edits_apply(Ad *ad, const Ad *edits);
