/* Finds mistakes in config and submit files that are already read. It opens and runs nothing. */
#pragma once

#include "check/finding.h"
#include "submit/file.h"

Findings check_config(Arena *arena, const Config *config);

/*
 * Whether a pool can carry out this config's policy. `out` gains, rendered, the errors that
 * stand in the way; or, if there are none, all that is above a note, as warnings.
 */
bool check_policy_is_usable(const Config *config, Buf *out);

/* The file's `source.config` is the site's policy, against which its retries are judged. */
Findings check_submit(Arena *arena, SubmitFile *file);

/* The same, for a file that is not being submitted: it adds any error that submitting would give.
 */
Findings check_submit_offline(Arena *arena, SubmitFile *file);
