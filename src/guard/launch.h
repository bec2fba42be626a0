/* How a job's first process is started. */
#pragma once

#include "base/error.h"
#include "sys/process_limits.h"

enum { STREAM_COUNT = 3 };

typedef enum {
    LAUNCH_DONE,
    LAUNCH_NO_PROCESS, /* the machine's fault */
    LAUNCH_NO_FOLDER,
    LAUNCH_NO_PROGRAM,
    LAUNCH_NO_STREAM,
    LAUNCH_OUTPUT_IS_INPUT, /* to open it would have emptied standard input */
} LaunchResult;

typedef struct {
    LaunchResult result;
    int code;   /* errno */
    int stream; /* for the last two results */
} LaunchOutcome;

/* A process may wait for ever before its program runs: for a FIFO, or a server that has gone. */
typedef struct {
    int fd; /* -1, or the caller's to close: it hangs up once the wait is over */
    const volatile LaunchOutcome *outcome; /* final by then, and valid until the next launch */
} LaunchProgress;

typedef struct {
    const char *path; /* if NULL, the stream is left as it is */
    int flags;        /* as for open */
} LaunchFile;

typedef struct {
    const char *const *argv; /* ends in NULL */
    const char *program;     /* the file to run; if NULL, argv[0] is looked up on our own PATH */
    const char *const *env;  /* ends in NULL; if NULL, this process's */
    const char *folder;      /* the working folder; if NULL, this process's */
    const int *streams;      /* three descriptors above 2, for 0, 1 and 2; if NULL, ours */
    LaunchFile files[STREAM_COUNT]; /* over those; only the job opens and closes them */
    const ProcessLimits *limits;    /* within ours (see process_limits_fit); if NULL, ours */
    bool is_jvm;                    /* so it can be told its size among its arguments */

    /*
     * If NULL, a launch waits until the program runs. Otherwise one that is slow counts as done,
     * with the waiting process as the job, and this tells how it goes on. It needs `program`.
     */
    LaunchProgress *progress;

    /*
     * Set, the job stands in for this process: it shares our session and process group, and has
     * the signal mask and ignored signals that we began with. Unset, it has a session of its own
     * and default signal handling. Either way it inherits all that is not close-on-exec.
     */
    bool attached;
} Launch;
