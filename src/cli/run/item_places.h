/* The places for items in the command of `run --each`: {}, {.}, {/}, {2} and the like. */
#pragma once

#include "base/buf.h"

/*
 * Appends the line for the shell. There is an item from each list, and each becomes one word,
 * whatever is in it. They are the last words of a command that has no place for them.
 */
void item_places_fill(Buf *line, Str command, const Str *items, size_t count);
