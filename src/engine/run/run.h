/* One run, as its phases see it. */
#pragma once

#include "engine/run/credentials.h"
#include "engine/run/saved_files.h"
#include "engine/run/scratch.h"
#include "engine/settings.h"
#include "guard/launch.h"

/* What stays the same from run to run. */
typedef struct {
    const char *home;        /* the pool's folder */
    const char *name;        /* of the guard; no other has it */
    const char *node_folder; /* for scratch, on a node of a cluster; NULL on the pool's machine */
    StrVec variables;        /* NAME=VALUE for every job */
} GuardSite;

/* Why a run could not begin or finish, as a hold. The subcode is `err.code`. */
typedef struct {
    ReasonCode code; /* 0 if nothing has failed */
    Error err;
} RunFailure;

typedef enum {
    PROGRAM_NOT_RUN,
    PROGRAM_CHECKPOINTED, /* it exited with checkpoint_exit_code, and is to start again */
    PROGRAM_EXITED,
    PROGRAM_STOPPED, /* by a rule, an order, or something outside */
} ProgramEnd;

typedef enum {
    SCRATCH_UNKNOWN, /* so it may take any time to measure or remove */
    SCRATCH_SMALL,
    SCRATCH_UNTOUCHED,
} ScratchUse;

/* What a worker has found out for the launch of a container. */
typedef struct {
    char image[PATH_MAX];
    enum { PROGRAM_IN_FOLDER, PROGRAM_IN_IMAGE, PROGRAM_COPIED } program;
    uint64_t missing_binds; /* a bit for each of SINGULARITY_BIND_EXPR */
    const char *gpu_flag;   /* or NULL */
} ContainerPlan;

/* All that a phase may change. It passes to the worker and back, so it points only to constants. */
typedef struct {
    RunFailure failure;
    const char *warning_topic; /* NULL, or `warning` has yet to be reported */
    Error warning;

    bool is_skipped; /* by skip_if_dataflow */
    Staged staged;
    char runtime[PATH_MAX]; /* Apptainer or Java */
    ContainerPlan container;
    bool continues;                 /* its output and error files hold its earlier part */
    bool is_diverted[STREAM_COUNT]; /* into scratch, because its file is also an input */
    LaunchOutcome launch;
    ProgramEnd end;
    int wait_status;
    bool is_removed; /* so there is no next run to save anything for */

    ScratchUse scratch_use;
    bool has_delivered, has_left_behind; /* to its folders, and to the places of its uploads */
    bool owes_delivery;                  /* the scratch folder holds the only copy of an output */
    int64_t disk_bytes, bytes_out;
} RunProgress;

/* What a guard keeps from one run for the next. It too passes to the worker and back. */
typedef struct {
    ScratchPlace place;
    Scratch scratch;
} RunSpace;

typedef struct {
    const GuardSite *site;
    const RunSettings *settings;
    const ProcessLimits *own_limits;
    RunSpace *space;
    RunId id;
    Ad *job, *slot; /* all that the phases make lives in their arena */
    const char *iwd;
    const char *image; /* of its container, as the job names it; or NULL */
    bool is_scheduler, is_java, transfers;

    RunProgress progress;
    Transfer transfer;       /* only the process that fetched knows what came in */
    Credentials credentials; /* likewise, only the worker knows what it has copied */
    Buf *lasting;            /* lines for the job's ad, which each later report repeats */

    Launch launch; /* these two are made by the guard itself */
    ProcessLimits limits;
} Run;

static inline bool run_has_failed(const Run *run)
{
    return run->progress.failure.code != REASON_NONE;
}

static inline bool run_is_on_its_way(const Run *run)
{
    return !run_has_failed(run) && !run->progress.is_skipped;
}

/* For a failure whose error has been filled in. */
static inline void run_fail(Run *run, ReasonCode code)
{
    run->progress.failure.code = code;
}

/* Likewise. The job's log gets the first warning on each topic. */
static inline void run_warn(Run *run, const char *topic)
{
    run->progress.warning_topic = topic;
}
