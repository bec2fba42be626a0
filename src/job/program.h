/* Which jobs are alike, for sizing. */
#pragma once

#include "base/buf.h"
#include "classad/ad.h"

/*
 * Appends the job's PlimsollSizingGroup; or else its executable and, if that is an interpreter, a
 * space and the script that it runs.
 */
void job_add_program(Buf *out, const Ad *job);
