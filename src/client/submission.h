/* The way from a submit file to the pool. */
#pragma once

#include "client/client.h"
#include "client/spooling.h"
#include "submit/expand.h"

typedef struct {
    int32_t cluster;
    int32_t job_count;
} QueuedCluster;

typedef VEC(QueuedCluster) QueuedClusters;

/* If `word` is NAME=VALUE, adds it to the source and returns true. */
bool submission_take_variable(Arena *arena, SubmitSource *source, const char *word);

/* What --pack adds to a file. */
void submission_ask_to_pack(Arena *arena, SubmitSource *source);

/* The config as submit sees it. Loading it may run commands. */
const Config *submission_config(Arena *arena, Error *err);

/* Loads the config, then reads the file; both may run commands. */
SubmitFile *submission_read(Arena *arena, SubmitSource source, Error *err);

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
    Spooling *spooling;    /* NULL leaves the jobs' inputs where they are */
    bool must_be_runnable; /* see client_commit */
    bool unchecked;        /* the file is our own, and needs no findings */

    /* Optional: is shown the whole ad of each job. */
    void (*show)(void *context, const Ad *job);
    /* Optional: may change or leave out each job. */
    bool (*offer)(void *context, JobOffer *offer, Error *err);
    void *context;
    Str cluster_lines; /* stored lines that override each cluster's */

    /* The results, in the file's arena. */
    QueuedClusters clusters; /* empty if there were no jobs */
    Str ladders;             /* a line for each cluster that has a ladder of memory requests */
} Submission;

/* Sends the file's jobs to the client, if there is one. None is queued before client_commit. */
bool submission_send(Submission *submission, SubmitFile *file,
                     void (*warn)(void *context, Origin origin, const char *text), Error *err);
