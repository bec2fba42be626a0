/* Users' edits to a job's ad. */
#pragma once

#include "base/error.h"
#include "job/job.h"

/* Reads stored lines into a new ad. Fails if one names an attribute that the pool owns. */
Ad *job_edits_read(Arena *arena, Str lines, Error *err);

/* Whether this edit is RequestMemory = auto, which leaves the request to the pool. */
bool edit_asks_for_auto(Str name, const Expr *value);

void job_edit(const Site *site, Job *job, const Ad *edits);

/* Applies those that belong to a whole cluster, such as its max_idle. False if there are none. */
bool cluster_edit(Ad *cluster, const Ad *edits);
