/* The process that moves a job's output from pipes to files, for capture.h. */
#pragma once

#include "engine/run/capture.h"

/*
 * One with no pipes ends the last. Its answer is an Error, whose code is 0 if all that was in the
 * pipes has reached the files.
 */
typedef struct {
    size_t count;
    int pipes[CAPTURED_STREAMS]; /* the ends to read */
    const char *paths[CAPTURED_STREAMS];
    bool appends; /* see CAPTURE_EVERY_RUN; or else a file that exists is emptied */
} CopyOrder;

/* Sends it, without waiting. False leaves the cause in errno. */
bool copier_order(int socket, const CopyOrder *order);

/* For a child just forked. It exits when the other end of the SOCK_SEQPACKET socket is closed. */
_Noreturn void copier_serve(int socket);
