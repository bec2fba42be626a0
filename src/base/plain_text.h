/* Tells a file of plain lines from one that was saved in another way. */
#pragma once

#include "base/error.h"

/* Fails, placed at `file`, on UTF-16 and on lines that end in a bare CR. */
bool plain_text_check(Str text, const char *file, Error *err);

/* The second alone, for a log or a history, in which a crash may leave NUL bytes. */
bool plain_text_check_line_ends(Str text, const char *file, Error *err);
