/* How a job's first process is started. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *const *argv; /* ends in NULL */
    const char *program;     /* the file to run; if NULL, argv[0] is looked up on our own PATH */
    const char *const *env;  /* ends in NULL; if NULL, this process's */
    const char *folder;      /* the working folder; if NULL, this process's */
    const int *streams;      /* three descriptors above 2, for 0, 1 and 2; if NULL, ours */
    int nice;                /* added to ours */

    /*
     * Set, the job stands in for this process: it shares our session and process group, and has
     * the signal mask and ignored signals that we began with. Unset, it has a session of its own
     * and default signal handling. Either way it inherits all that is not close-on-exec.
     */
    bool attached;
} Launch;

typedef enum {
    LAUNCH_DONE,
    LAUNCH_NO_PROCESS, /* the machine's fault */
    LAUNCH_NO_FOLDER,
    LAUNCH_NO_PROGRAM,
} LaunchResult;
