/* The launch of a job's program: its streams, folder and limits, and why it could not begin. */
#pragma once

#include "engine/run/run.h"

/* For a run that has no space, the places of uploads lie here, where no file can be. */
#define NO_STAGING "/dev/null/"

Remaps run_remaps(const Run *run);

/* The file that the job names for a stream; NULL if it has none. */
const char *stream_destination(const Run *run, int stream);

/* Where a diverted stream is written until it is delivered. */
const char *stream_in_scratch(const Run *run, int stream);

/* Fills `run->launch`, but for its descriptors. It touches no file. False if the run fails. */
bool program_describe(Run *run);

/* Turns `run->progress.launch` into a failure, in HTCondor's words. */
void program_explain_failure(Run *run);

/* Fails the run unless its Iwd can be entered. A spooled job does without. */
bool run_check_iwd(Run *run);

/* What the job's two ad files are to hold. The texts lie in `room`. */
AdTexts run_format_ads(const Run *run, Buf *room);
