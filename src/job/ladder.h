/*
 * The retry ladder: what a job requests after each stop for too much memory. It is read from the
 * ad as condor_submit writes it, TransformBody_RequestMemory, so it works on HTCondor's ads too.
 */
#pragma once

#include "base/buf.h"
#include "classad/ad.h"

/* The job's RequestMemory, rounded up; or 0 if it is not a number above 0. */
int64_t job_request_mib(const Ad *job, int64_t now);

bool ladder_exists(const Ad *job);

/*
 * Takes one step: sets RequestMemory in `job`, and the ladder's own counters, and returns the new
 * request. Returns 0, and changes nothing, if there is no step or it would not ask for more.
 */
int64_t ladder_step(Ad *job, int64_t now);

enum { LADDER_SHOWN_STEPS = 6 };

typedef struct {
    int64_t first_mib;
    int64_t steps_mib[LADDER_SHOWN_STEPS];
    size_t count;
    bool goes_on; /* there are more steps than these */
} LadderPreview;

/* The steps that are left to the job. */
LadderPreview ladder_preview(const Ad *job, int64_t now);

/* Appends "128 MB, then 256 MB, 512 MB", with ", ..." if it goes on. */
void ladder_format(Buf *out, const LadderPreview *ladder);
