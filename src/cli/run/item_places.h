/* The places for items in the command of `run --each`: {}, {.}, {/}, {2} and the like. */
#pragma once

#include "base/buf.h"

/* One from each list. */
typedef struct {
    const Str *of;
    size_t count;
    bool are_numbered; /* if not, a pattern such as a{1} stays as it is */
} Items;

/*
 * Appends the line for the shell. Each item becomes one word, whatever is in it. They are the last
 * words of a command that has no place for them.
 */
void item_places_fill(Buf *line, Str command, Items items);
