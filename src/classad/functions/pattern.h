/* Regular expressions in HTCondor's dialect, which is PCRE2's, with bounds on their work. */
#pragma once

#include "classad/functions/call.h"

typedef struct Pattern Pattern;

/*
 * NULL if `text` is not a regular expression. `options` may hold i, m, s and x, in either case.
 * A policy matches the same few patterns over and over, so they are kept compiled. The result is
 * valid until the next pattern_get, which evaluating anything may call.
 */
Pattern *pattern_get(Call *call, Str text, Str options);

/* Searches from byte `from`. A search that passes its limits ends the evaluation. */
bool pattern_match(Call *call, Pattern *pattern, Str subject, size_t from);

/* Of the last match: how many groups it set, the whole match being the first; and one of them. */
size_t pattern_group_count(const Pattern *pattern);
Str pattern_group(const Pattern *pattern, Str subject, size_t group);
