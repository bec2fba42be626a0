/* Finds each ad's text in a JSON, XML or new-form file, so that it can be decoded on its own. */
#pragma once

#include "adio/format.h"
#include "adio/window.h"

/*
 * Leaves the window at the start of the next ad, and gives its text, which is empty at the end.
 * `*in_list` starts false, and is kept between calls.
 */
bool frame_next(Window *window, AdFormat format, bool *in_list, Str *frame, Error *err);
