/* Ads as HTCondor's tools print them: all that shows through each, sorted by name. */
#pragma once

#include "adio/format.h"
#include "classad/ad.h"

/* For a list of ads. Set the first fields and zero the rest. */
typedef struct {
    AdFormat format;
    const Name *const *only; /* if not NULL, just these `only_count` attributes are written */
    size_t only_count;
    size_t written;
} AdWriter;

/*
 * Each ad is the list's opening or a separator, and then a body. They are apart so that a caller
 * can put the ads in order after they are written. `out` may be emptied between calls.
 */
void ad_writer_begin(AdWriter *writer, Buf *out);
void ad_writer_body(const AdWriter *writer, Buf *out, const Ad *ad);

/* Appends what closes the list, or a whole empty one. */
void ad_writer_finish(AdWriter *writer, Buf *out);
