/* What hold, release, rm and vacate-job share: naming jobs, and HTCondor's words for the outcome.
 */
#pragma once

#include "cli/args.h"
#include "client/protocol.h"
#include "listing/selection.h"

typedef struct {
    const char *verb;       /* Couldn't find/VERB all jobs */
    const char *done;       /* Job 1.0 DONE */
    const char *ineligible; /* Job 1.0 INELIGIBLE */
    const char *only;       /* if it is for some jobs only: No jobs are ONLY */
} ActionWords;

typedef struct {
    Change change; /* the command fills all but `only` and `constraint`, and zeroes the rest */
    ActionWords words;

    Arena arena;
    Selection who;
    const char *constraint; /* all of them, as they were typed; or NULL */
    bool all;
    bool totals;
} JobAction;

/* Their ids are above those of any command's own flags. */
extern const Flag job_action_flags[];

/* Takes the operand just read, or a flag of job_action_flags or pool_flags. */
void job_action_take(JobAction *action, Args *args);

/* Asks the pool, prints the outcome, frees the arena and gives the exit status. */
int job_action_run(JobAction *action, const Args *args);
