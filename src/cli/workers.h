/* The pool's Slurm workers, for `status` and `q`. With none, these add nothing. */
#pragma once

#include "base/buf.h"

/* A slot ad for each: stored lines, then a blank line. */
void workers_add_ads(Buf *ads);

/* One line that sums them up. */
void workers_add_summary(Buf *out);

/* A row for each. */
void workers_add_table(Buf *out);
