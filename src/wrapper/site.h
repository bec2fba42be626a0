/*
 * What a wrapper learns from the two ads that the starter writes for each job. The site's policy
 * comes from the slot's ad too: a job may be unable to read the config, or may name another.
 */
#pragma once

#include "guard/supervisor.h"

/* Whether this program was run by a starter, as `WRAPPER EXECUTABLE ARG...`. */
bool site_runs_as_wrapper(const char *first_argument);

typedef struct {
    GuardTerms terms;    /* with no slot if the job has none, as in the local universe */
    const Ad *submitted; /* the job's ad as the starter wrote it, without this run's usage */
    const char *watcher; /* the name of its socket for tidings, or NULL */
    const char *wrapper; /* the site's own, or NULL */
    bool can_hold;       /* the startd's policy has the lines that answer a beacon */
} Site;

/*
 * `*site` is always fit for use. On failure it has the built-in limit in place of what was wrong,
 * or no slot at all, and `err` says which.
 */
bool site_read(Arena *arena, Site *site, Error *err);

/* What a rule that only warns has to say of this usage; or NULL. */
const Notice *site_warning_at(Arena *arena, const Site *site, Usage usage);
