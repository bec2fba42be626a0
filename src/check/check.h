/* Finds mistakes in config and submit files that are already read. It opens and runs nothing. */
#pragma once

#include "check/finding.h"
#include "submit/file.h"

/* How much of all that HTCondor would read is at hand. It bounds what may be said of a name. */
typedef enum {
    EXTENT_FRAGMENT, /* any name may be set, listed or published elsewhere */
    EXTENT_LIKELY,   /* it looks whole */
    EXTENT_WHOLE,
} Extent;

typedef struct {
    const Config *config;
    Extent extent;
} Host;

/* The configs of some hosts of one pool, each judged beside the others. `states` may be NULL. */
Findings check_hosts(Arena *arena, const Host *hosts, size_t count, SettingStates *states);

/* A config that may be a fragment. */
Findings check_config(Arena *arena, const Config *config);

/*
 * Whether a pool can carry out this config's policy. `out` gains, rendered, the errors that
 * stand in the way; or, if there are none, all that is above a note, as warnings.
 */
bool check_policy_is_usable(const Config *config, Buf *out);

/* The file's `source.config` is the site's policy, against which its retries are judged. */
Findings check_submit(Arena *arena, SubmitFile *file);

/* The same for a file that is not being submitted, with any error that submitting would give. */
Findings check_submit_offline(Arena *arena, SubmitFile *file);

/* The same again, for one to which a command line or a DAG may yet add. */
Findings check_submit_fragment(Arena *arena, SubmitFile *file, Extent site, SettingStates *states);
