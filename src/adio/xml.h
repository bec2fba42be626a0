/* One ad as XML: <c><a n="Name"><i>1</i></a></c>. Strings keep the new syntax's escapes. */
#pragma once

#include "classad/print.h"

/* On failure, `err->line` counts from the start of `text`. */
Ad *xml_read_ad(Arena *arena, Str text, Error *err);

void xml_write_ad(Buf *out, const AdEntries *entries);
