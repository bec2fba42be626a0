/* Counts as people read them. */
#pragma once

#include "base/units.h"

/* "12,345". */
ShortText count_text(size_t count);

/* "1 job", "12,345 jobs"; the noun is a short one. */
ShortText counted(size_t count, const char *noun);
