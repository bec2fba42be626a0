/* The way from a submit file to queued clusters, which `submit` and `run` share. */
#pragma once

#include "client/client.h"
#include "submit/expand.h"

typedef struct {
    int32_t cluster;
    int32_t job_count;
} QueuedCluster;

typedef VEC(QueuedCluster) QueuedClusters;

/* If `word` is NAME=VALUE, adds it to the source and returns true. */
bool submitting_take_variable(Arena *arena, SubmitSource *source, const char *word);

/* Loads the config, then reads the file; both may run commands. */
SubmitFile *submitting_read(Arena *arena, SubmitSource source, Error *err);

typedef struct {
    ExpandOptions expand;
    Client *client;        /* NULL queues nothing, and numbers the clusters from 1 */
    bool must_be_runnable; /* see client_commit */

    /* Optional: is shown the whole ad of each job. */
    void (*show)(void *context, const Ad *job);
    void *context;

    QueuedClusters clusters; /* the result, in the file's arena; empty if there were no jobs */
} Submission;

/*
 * Queues all of the file's jobs or none. Warnings, `check`'s findings and the ladder of memory
 * requests go to standard error; standard output is left alone.
 */
bool submitting_queue(Submission *submission, SubmitFile *file, Error *err);
