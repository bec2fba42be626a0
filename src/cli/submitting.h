/* The way from a submit file to queued clusters, which `submit` and `run` share. */
#pragma once

#include "check/finding.h"
#include "client/client.h"
#include "submit/expand.h"

typedef struct {
    int32_t cluster;
    int32_t job_count;
} QueuedCluster;

typedef VEC(QueuedCluster) QueuedClusters;

/* If `word` is NAME=VALUE, adds it to the source and returns true. */
bool submitting_take_variable(Arena *arena, SubmitSource *source, const char *word);

#define PACK_HELP "take requests as ceilings, and fill the machine by what the jobs use"

/* What --pack adds to a file. */
void submitting_ask_to_pack(Arena *arena, SubmitSource *source);

/* The config as submit sees it. Loading it may run commands. */
const Config *submitting_config(Arena *arena, Error *err);

/* Prints the errors and warnings among them on standard error. */
void submitting_print_findings(const Findings *findings);

/* Loads the config, then reads the file; both may run commands. */
SubmitFile *submitting_read(Arena *arena, SubmitSource source, Error *err);

/* A job that is about to be queued. One that is not wanted leaves its id to the next. */
typedef struct {
    JobId id;
    const Ad *cluster;
    const Queue *queue;
    Str item;   /* its row, or empty */
    Buf *lines; /* its stored lines, which may be added to */
    bool is_wanted;
} JobOffer;

typedef struct {
    ExpandOptions expand;
    Client *client;        /* NULL queues nothing, and numbers the clusters from 1 */
    bool must_be_runnable; /* see client_commit */
    bool unchecked;        /* the file is our own, and needs no findings */

    /* Optional: is shown the whole ad of each job. */
    void (*show)(void *context, const Ad *job);
    /* Optional: may change or leave out each job. */
    bool (*offer)(void *context, JobOffer *offer, Error *err);
    void *context;
    Str cluster_lines; /* stored lines that override each cluster's */

    QueuedClusters clusters; /* the result, in the file's arena; empty if there were no jobs */
} Submission;

/*
 * Queues all of the file's jobs or none. Warnings, `check`'s findings and the ladder of memory
 * requests go to standard error; standard output is left alone.
 */
bool submitting_queue(Submission *submission, SubmitFile *file, Error *err);
