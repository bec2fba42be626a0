/* Reading a file of ads for a command, which must not pass over damage in silence. */
#pragma once

#include "adio/reader.h"

/*
 * As ad_reader_next. At the end it warns of which lines were skipped, and fails if
 * there was nothing else. `*count` counts the ads, from 0.
 */
bool ad_file_next(AdReader *reader, size_t *count, Ad **ad, Error *err);
