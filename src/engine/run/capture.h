/*
 * The output of a job that was given as a command. It gets pipes, not its files, because
 * `> /dev/stdout` opens a file anew and empties it. A copier process, which serves job after job,
 * moves the bytes on: so neither the service nor a client is needed, and a slow disk never holds up
 * the guard. A file is made only once there is something to put in it.
 */
#pragma once

#include "base/error.h"
#include "classad/ad.h"

#include <sys/types.h>

/* The CAPTURE_* bits of a job. */
#define ATTR_CAPTURE "PlimsollCapture"

enum {
    CAPTURE_OUTPUT = 1,
    CAPTURE_ERRORS = 2,
    /*
     * The files are being shown, so a new run cannot empty them. If it writes the same again, it
     * adds only what goes further; if not, it adds all.
     */
    CAPTURE_EVERY_RUN = 4,
};

enum { CAPTURED_STREAMS = 2 };

typedef enum { CAPTURE_IDLE, CAPTURE_COPYING, CAPTURE_FINISHING } CaptureStage;

/* A zeroed one is idle, and has no process. */
typedef struct {
    CaptureStage stage;
    pid_t copier;
    int socket;
    int writers[CAPTURED_STREAMS]; /* while copying; -1 for a stream that is not captured */
    int64_t finishing_since_ms;
} Capture;

/* For STDOUT_FILENO or STDERR_FILENO. */
bool capture_takes(const Ad *job, int stream);

/*
 * Only between programs. Either path may be NULL. Streams with the same path share a pipe, and so
 * keep their order.
 */
bool capture_begin(Capture *capture, const Ad *job, const char *output, const char *errors,
                   Error *err);

/* The descriptor for a program's stream, or `otherwise`. */
int capture_writer(const Capture *capture, int stream, int otherwise);

/* Call it once the run's processes have gone. */
void capture_finish(Capture *capture);

/* It is readable when capture_hear will make the capture idle; -1 unless it is finishing. */
int capture_watch(const Capture *capture);

/* Fails unless all of the output is in its files. */
bool capture_hear(Capture *capture, Error *err);

/* Kills the copier, and does not wait for one that may be stuck. */
void capture_close(Capture *capture);
