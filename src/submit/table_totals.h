/* The row of totals that a spreadsheet puts under a table. */
#pragma once

#include "base/str.h"

typedef enum {
    TOTALS_NONE,
    TOTALS_PERHAPS, /* a job's row may look the same */
    TOTALS_CLEARLY,
} TotalsLikeness;

/* Of the last of a Table's rows. Unless that is TOTALS_NONE, `*sign` says what shows it. */
TotalsLikeness table_judge_last_row(Str rows, size_t column_count, const char **sign);
