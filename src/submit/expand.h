/*
 * Turns a submit file into ads, as a stream: each cluster's ad, then a small delta for each of its
 * jobs, all as stored lines (classad/lines.h). A cluster's ad describes its first job. ClusterId,
 * ProcId, Owner and QDate are left to whoever takes the stream.
 */
#pragma once

#include "classad/ad.h"
#include "submit/file.h"

typedef enum {
    RIGOUR_OFFLINE, /* no file is looked at */
    RIGOUR_DRY_RUN, /* as condor_submit -dry-run: the executable and initialdir must exist */
    RIGOUR_REAL,    /* so must all that the job needs, and what cannot be honoured is refused */
} Rigour;

typedef struct {
    Rigour rigour;
    bool refuses_offline; /* what cannot be honoured, even at RIGOUR_OFFLINE */
    bool allow_crlf_script;
    bool single_cluster;
    int64_t max_jobs; /* 0 for no limit */
} ExpandOptions;

/* What is passed to a function lives for the call. */
typedef struct {
    bool (*next_cluster)(void *context, int32_t *cluster, Error *err);
    void (*cluster)(void *context, int32_t cluster, Str ad);
    void (*job)(void *context, Str delta);
    void (*warn)(void *context, Origin origin, const char *text); /* may be NULL */
    void *context;

    /* May be NULL. It comes before each `job`, whose row is empty if the statement has no items. */
    void (*item)(void *context, const Queue *queue, Str row);
} SubmitSink;

/* After a failure, all that the sink was given must be thrown away. */
bool submit_expand(SubmitFile *file, const ExpandOptions *options, const SubmitSink *sink,
                   Error *err);

/* The ad of the job that queue_sample describes, made offline. It lives in the file's arena. */
Ad *submit_sample_job(SubmitFile *file, const Queue *queue, Error *err);

#define WOULD_REFUSE "a real submit would refuse this: "

/* Whether the first job, which submit_sample_job can make, asks for what plimsoll does not do. */
bool submit_would_refuse(SubmitFile *file, Error *cause);
