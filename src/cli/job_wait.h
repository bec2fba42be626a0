/* `wait` for jobs that are named by their ids, and need no log. */
#pragma once

#include "listing/selection.h"

/*
 * Waits until none of the jobs (all, if it names none) can go further, tells of those that did not
 * succeed, and gives the exit status. A `deadline_ms` of 0 is none.
 */
int job_wait(const Selection *who, int64_t deadline_ms);
