/* One pass over a queue for q: the title, the rows in one of four forms, and the totals. */
#pragma once

#include "cli/query.h"
#include "client/job_source.h"

typedef enum { SHOW_JOBS, SHOW_DAG_TREE, SHOW_BATCHES, SHOW_HOLD_CODES, SHOW_TOTALS } Show;

/* For SHOW_JOBS the query must have its layout and order. `wanted.only` is worked out here. */
bool queue_view_show(Query *query, JobQuery wanted, Show show, Error *err);
