/* What happens around a job's program: its folder, files and streams before, its outputs after. */
#pragma once

#include "engine/run/invocation.h"
#include "engine/run/scratch.h"
#include "engine/run/transfer.h"
#include "guard/launch.h"

/* Why a run could not begin or finish, as a hold. The subcode is `err.code`. */
typedef struct {
    ReasonCode code;
    Error err;
} Mishap;

/* What stays the same from run to run. */
typedef struct {
    const char *home;           /* the pool's folder */
    const char *scratch_parent; /* unless EXECUTE names one that can be used */
    const char *name;           /* of the guard; no other has it */
    StrVec variables;           /* NAME=VALUE for every job */
} Venue;

typedef struct {
    const Venue *venue;
    int null_fd;
    Scratch scratch;

    /* Of the present run. */
    Launch launch;
    int streams[3];
    bool transfers;
    Transfer transfer;
} Stage;

bool stage_open(Stage *stage, const Venue *venue, Error *err);
void stage_close(Stage *stage);

typedef struct {
    JobId id;
    Ad *job, *slot; /* all that the stage keeps of a run lives in their arena */
    Str job_text;   /* the job's ad as it came */
    const RunSettings *settings;
} Cast;

/* Makes `stage->launch` ready. Whatever the outcome, stage_clear follows. */
bool stage_set(Stage *stage, const Cast *cast, Mishap *mishap);

/* Explains a launch that failed, of which `mishap->err.code` is the errno. */
void stage_explain_launch(const Stage *stage, LaunchResult result, Mishap *mishap);

/* Outputs that cannot be delivered stay where they are, and the mishap says where that is. */
bool stage_deliver(Stage *stage, Mishap *mishap);

void stage_clear(Stage *stage);
