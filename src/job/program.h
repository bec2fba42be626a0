/* Which jobs are alike, for sizing and forecasts. */
#pragma once

#include "base/buf.h"
#include "classad/ad.h"

/*
 * Appends the job's PlimsollSizingGroup; or else its executable and, if that is an interpreter, a
 * space and the script that it runs, be that through `env` or a second interpreter. A line of shell
 * gives the program of each command, and other inline code its text without numbers and strings.
 * What a workflow manager varies from job to job is left out.
 */
void job_add_program(Buf *out, const Ad *job);

int64_t job_program_key(const Ad *job);
