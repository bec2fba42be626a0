/* Which jobs are alike, for sizing and forecasts. */
#pragma once

#include "base/buf.h"
#include "classad/ad.h"

/*
 * Appends the job's PlimsollSizingGroup; or else its executable and, if that is an interpreter, a
 * space and the script that it runs, be that through `env`, a second interpreter or after a `cd`.
 * What a workflow manager varies from job to job is left out.
 */
void job_add_program(Buf *out, const Ad *job);

int64_t job_program_key(const Ad *job);
