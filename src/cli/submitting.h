/* A submission with its warnings and findings printed, as `submit` and `run` make it. */
#pragma once

#include "check/finding.h"
#include "client/submission.h"

#define PACK_HELP "take requests as ceilings, and fill the machine by what the jobs use"

/* Prints the errors and warnings among them on standard error. */
void submitting_print_findings(const Findings *findings);

/*
 * Queues all of the file's jobs or none. Warnings, `check`'s findings and the ladder of memory
 * requests go to standard error; standard output is left alone.
 */
bool submitting_queue(Submission *submission, SubmitFile *file, Error *err);
