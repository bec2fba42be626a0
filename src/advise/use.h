/* What one job shows about its need for memory. Every kind of input is first made into job ads. */
#pragma once

#include "base/job_id.h"
#include "classad/ad.h"

/* An ad made from an event log has this if HTCondor wrote the log. */
#define ATTR_LOGGED_BY_HTCONDOR "LoggedByHTCondor"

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
    float run_s;
    uint32_t group; /* the survey's own */
    uint8_t kind;   /* a UseKind */
    bool raised;    /* it began with a smaller request */
    bool automatic; /* the pool chose its request */
    bool sampled;   /* `peak_mib` is from one or two of HTCondor's readings, so it may be low */
} JobUse;

JobUse job_use(const Ad *job);

const char *use_kind_name(UseKind kind);
