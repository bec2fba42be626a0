/* Job ads made from an event log, for -userlog. They have only what the events tell. */
#pragma once

#include "classad/ad.h"

typedef VEC(Ad *) Ads;

/* In the order in which the log first names them. All of it lives in `arena`. */
bool log_jobs_read(Arena *arena, const char *path, Ads *jobs, Error *err);
