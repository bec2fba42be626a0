/* What a job's ad tells of its restarts and its waits for memory, over all its runs. */
#pragma once

#include "classad/ad.h"

#define ATTR_LARGER_RESTARTS "PlimsollLargerRestarts"
#define ATTR_CUMULATIVE_WAIT "PlimsollCumulativeMemoryWait"

typedef enum {
    RESTART_LARGER,     /* with a larger request */
    RESTART_FOR_ROOM,   /* the pool had no room for it, or could not pause it */
    RESTART_AFTER_WAIT, /* it failed after a long wait for memory */
    RESTART_OTHER,      /* by a release, a rule, a command or a crash */
    RESTART_KIND_COUNT,
} RestartKind;

/* One for memory counts from the end of the run that it follows. */
typedef struct {
    int64_t of[RESTART_KIND_COUNT];
    int64_t total;
} Restarts;

Restarts job_restarts(const Ad *job);

double job_memory_wait_s(const Ad *job);
