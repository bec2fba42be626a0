/* What one job shows about its need for memory. Every kind of input is first made into job ads. */
#pragma once

#include "base/job_id.h"
#include "classad/ad.h"

/* An ad made from an event log may have these. A lost run is one that was stopped for memory. */
#define ATTR_LOGGED_BY_HTCONDOR "LoggedByHTCondor"
#define ATTR_LOGGED_LAST_RUN_LOST "LoggedLastRunLost"
#define ATTR_LOGGED_LOST_SECONDS "LoggedLostSeconds" /* these two leave out the last run */
#define ATTR_LOGGED_LOST_MIB_SECONDS "LoggedLostMBSeconds"

typedef enum {
    USE_UNMEASURED, /* it has not run, or was read only as it started, or not at all */
    USE_FINISHED,
    USE_STOPPED,    /* for memory: it needs more than `peak_mib` */
    USE_UNFINISHED, /* running, or ended for another cause: `peak_mib` is the peak so far */
    USE_KIND_COUNT,
} UseKind;

/* Small, since a survey holds one for each job. */
typedef struct {
    JobId id;
    uint32_t peak_mib;
    uint32_t request_mib; /* of its last run; 0 if not known */
    float run_s;          /* of its last run */
    float earlier_s;      /* of the runs before that, but for those stopped for memory */
    float lost_mib_s;     /* what those had reserved */
    uint32_t group;       /* the survey's own */
    uint8_t kind;         /* a UseKind */
    bool stopped_earlier; /* for memory, in a run before its last */
    bool superseded;      /* the survey's own: it has a better record of this job */
    bool raised;          /* it began with a smaller request */
    bool automatic;       /* the pool chose its request */
    bool sampled; /* `peak_mib` is from one or two of HTCondor's readings, so it may be low */
} JobUse;

JobUse job_use(const Ad *job);

const char *use_kind_name(UseKind kind);
