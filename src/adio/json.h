/* One ad as a JSON object. An expression that JSON cannot hold is the string "\/Expr(...)\/". */
#pragma once

#include "classad/print.h"

/* The ad borrows `text`. On failure, `err->line` counts from the start of `text`. */
Ad *json_read_ad(Arena *arena, Str text, Error *err);

void json_write_ad(Buf *out, const AdEntries *entries, bool on_one_line);
