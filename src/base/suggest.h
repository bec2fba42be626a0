/* "Did you mean": finds the known name that a mistyped one is nearest to. */
#pragma once

#include "base/str.h"

/* Insertions, deletions, changes and swaps of neighbours between two names, ignoring case. */
int edit_distance(Str a, Str b);

/* Start with {.typed = name}, offer each known name, then read `best`. */
typedef struct {
    Str typed;
    const char *best; /* NULL while nothing is near enough to be a slip */
    int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *known);
