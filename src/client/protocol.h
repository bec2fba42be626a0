/*
 * The messages between a client and the service, each one frame (sys/channel.h) of wire values
 * (base/wire.h). Every message begins with the protocol's version.
 */
#pragma once

#include "base/error.h"
#include "base/job_id.h"
#include "base/vec.h"

typedef enum {
    CHANGE_HOLD,
    CHANGE_RELEASE,
    CHANGE_REMOVE,
    CHANGE_VACATE,
    CHANGE_EDIT,
    CHANGE_SUSPEND,
    CHANGE_CONTINUE,
} ChangeKind;

typedef enum {
    RAISE_NONE,
    RAISE_TO,   /* to `amount` MiB, which never lowers a request */
    RAISE_BY,   /* by `amount` percent of the request: 200 doubles it */
    RAISE_AUTO, /* to what the job's siblings and its own runs suggest */
} RaiseKind;

typedef struct {
    ChangeKind kind;
    JobId only;     /* a job, a cluster (ANY_PROC), or all (cluster 0) */
    Str constraint; /* that they must also meet; may be empty */
    Str reason;     /* the user's own; may be empty */
    int subcode;    /* HOLD */
    bool fast;      /* VACATE and REMOVE: kill at once; REMOVE: whatever leave_in_queue says */

    /* RELEASE. Any raise narrows it to the jobs that are held for memory. */
    RaiseKind raise;
    int64_t amount;

    /* EDIT: "Name = expression" lines. An attribute that the pool owns refuses the whole edit. */
    Str edits;

    /* If not empty, it replaces `only`: jobs and clusters, each as two wire integers. */
    Str ids;
} Change;

/* What a change did to one of its `ids`. */
typedef enum { OUTCOME_NOT_FOUND, OUTCOME_UNCHANGED, OUTCOME_CHANGED } ChangeOutcome;

typedef enum {
    REQUEST_RESERVE,
    REQUEST_CLUSTER, /* no reply */
    REQUEST_JOBS,    /* no reply */
    REQUEST_COMMIT,
    REQUEST_CHANGE,
    REQUEST_RECONFIG,
    REQUEST_OFF,
    REQUEST_SLOTS,
    REQUEST_AWAIT,
} RequestKind;

typedef struct {
    RequestKind kind;
    int64_t token;   /* the same in a request that is sent again, and in all of one submission */
    int32_t cluster; /* CLUSTER, and the first for AWAIT */
    int32_t count;   /* of clusters for RESERVE and AWAIT; of all the jobs for COMMIT */
    int timeout_ms;  /* AWAIT */
    bool flag;       /* must_be_runnable for COMMIT, fast for OFF */
    Str text;        /* the ad for CLUSTER; the deltas, as wire strings, for JOBS */
    Change change;   /* CHANGE */
} Request;

/* A Reply's `number` beside an error: the pool is in trouble, and the request is not at fault. */
enum { REPLY_TRY_LATER = -1 };

typedef struct {
    Str error;       /* empty on success */
    Str text;        /* whole lines that are safe to print: warnings, findings or ads */
    Str config;      /* the identity of the service's config */
    int64_t number;  /* the first cluster for RESERVE; whether they are at rest for AWAIT */
    int64_t matched; /* CHANGE */
    int64_t changed;
    Str outcomes; /* a ChangeOutcome byte for each of the change's `ids` */
} Reply;

/* What is decoded points into the frame. */
void request_encode(Buf *out, const Request *request);
bool request_decode(Str frame, Request *request, Error *err);
void reply_encode(Buf *out, const Reply *reply);
bool reply_decode(Str frame, Reply *reply, Error *err);
