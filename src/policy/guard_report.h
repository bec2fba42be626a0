/* What a guard that runs inside real HTCondor puts into its job's ad, and how to read it. */
#pragma once

#include "classad/ad.h"

/* By default a starter passes on only attributes whose names begin with Chirp. */
#define ATTR_GUARD_VERSION "ChirpPlimsollVersion"
#define ATTR_GUARD_PEAK "ChirpPlimsollPeak"         /* MiB, over all runs */
#define ATTR_GUARD_TIMELINE "ChirpPlimsollTimeline" /* as MemoryTimeline */
#define ATTR_GUARD_WARNING "ChirpPlimsollWarning"   /* what a warn-only rule would have done */

/*
 * The latest stop: [Run; Used; Limit]. `Run` is the JobCurrentStartDate of that run, and `Limit`
 * the size that proved too small.
 */
#define ATTR_GUARD_STOP "ChirpPlimsollStop"

/* The program could not be run: [Run; Reason; Errno]. */
#define ATTR_GUARD_FAILURE "ChirpPlimsollFailure"

/* A job that brings its own guard has that as Cmd, under this name, and its program in these. */
#define SHIPPED_GUARD_NAME "plimsoll-job"
#define ATTR_OWN_CMD "PlimsollCmd"
#define ATTR_OWN_CMD_IS_SENT "PlimsollTransferCmd" /* as TransferExecutable */

/* How the reason for a guard's hold goes: BEFORE_LIMIT 128 BEFORE_USAGE 129 AFTER_USAGE. */
#define STOP_REASON_BEFORE_LIMIT "Job has gone over memory limit of "
#define STOP_REASON_BEFORE_USAGE " megabytes. Last measured usage: "
#define STOP_REASON_AFTER_USAGE " megabytes. It was stopped there"

typedef struct {
    int64_t used_mib, limit_mib;
} Overrun;

/* The figures in the reason of the job's present hold, if a guard's stop led to it. */
bool guard_report_hold(const Ad *job, Overrun *overrun);

/* The greatest usage that a guard has seen, or 0. */
int64_t guard_report_peak_mib(const Ad *job);

/* A member of ATTR_GUARD_STOP, or 0. */
int64_t guard_report_stop(const Ad *job, const char *member);

/* The job with its own program as Cmd, and the guard's figures in place of HTCondor's samples. */
const Ad *guard_report_apply(Arena *arena, const Ad *job);
