/* A run is a row of phases. The runner goes down this table, and passes over those not needed. */
#pragma once

#include "engine/run/run.h"

typedef enum {
    PHASE_DATAFLOW,
    PHASE_LOCATE,
    PHASE_PREPARE,
    PHASE_CREDENTIALS,
    PHASE_DOWNLOAD,
    PHASE_FETCH,
    PHASE_CONTAINER,
    PHASE_JAVA,
    PHASE_WRAP,
    PHASE_EXECUTE,
    PHASE_EXPLAIN,
    PHASE_TRY_CONTAINER,
    PHASE_INSPECT,
    PHASE_MEASURE,
    PHASE_SAVE,
    PHASE_DELIVER,
    PHASE_UPLOAD,
    PHASE_DATAFLOW_END,
    PHASE_KEEP,
    PHASE_CLEAN,
    PHASE_COUNT,
} PhaseId;

/* Who does a phase's work. */
typedef enum {
    BY_GUARD,   /* it cannot block */
    BY_WORKER,  /* it can */
    BY_EITHER,  /* the guard, if the scratch folder is local and has little in it */
    BY_PROGRAM, /* the job itself, under the supervisor */
} PhaseAgent;

/* What a stop does to it. */
typedef enum {
    STOP_CANCELS,  /* at once */
    STOP_HURRIES,  /* it has a while to finish, since it saves the job's work */
    STOP_DETACHES, /* likewise, and then goes on by itself */
} PhaseStop;

typedef struct {
    const char *doing; /* for a job that is slow in it */
    PhaseAgent agent;
    PhaseStop on_stop;
    ReasonCode code; /* if its worker is lost; 0 if the run can do without it */
    bool (*is_needed)(const Run *run);
    void (*begin)(Run *run); /* optional; in the guard, which must know this whatever follows */
    void (*work)(Run *run);
} Phase;

extern const Phase phases[PHASE_COUNT];

/* Whether the program, which has ended, did so with its checkpoint_exit_code. */
bool run_has_checkpointed(const Run *run);
