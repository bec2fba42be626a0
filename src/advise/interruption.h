/* Why jobs were held or had to start again, in kinds that mean something to their owners. */
#pragma once

#include "base/job_id.h"
#include "classad/ad.h"

/* An ad made from a log counts its interruptions here, by their keys, since it knows each one. */
#define ATTR_LOGGED_INTERRUPTIONS "LoggedInterruptions"

typedef enum {
    INTERRUPTED_UNRECORDED,
    INTERRUPTED_FOR_MEMORY,
    INTERRUPTED_FOR_DISK,
    INTERRUPTED_FOR_TIME,
    INTERRUPTED_AT_SUBMISSION,
    INTERRUPTED_FOR_SPOOLING,
    INTERRUPTED_BY_PERSON,
    INTERRUPTED_FOR_INPUT,
    INTERRUPTED_FOR_OUTPUT,
    INTERRUPTED_AT_START,
    INTERRUPTED_BY_OWN_RULE,
    INTERRUPTED_BY_POOL_RULE,
    INTERRUPTED_BY_EVICTION,
    INTERRUPTED_OTHERWISE,
    INTERRUPTED_KIND_COUNT,
} InterruptionKind;

/* From the code, subcode and reason of a hold or an eviction. */
InterruptionKind interruption_kind(int64_t code, int64_t subcode, const char *reason);

/* Whether a job's figures may say more than this does: that it was over its slot, for one. */
bool interruption_is_vague(InterruptionKind kind);

/* The limit that the reason of a stop for memory names, or 0. */
int64_t interruption_limit_mib(const char *reason);

const char *interruption_key(InterruptionKind kind);   /* "Memory" */
const char *interruption_words(InterruptionKind kind); /* "Ran out of memory" */

/* The kind of the job's present hold, or else of its last. */
InterruptionKind job_hold_kind(const Ad *job);

typedef struct {
    InterruptionKind kind;
    const char
        *detail; /* the rule, or HTCondor's name for a rare cause; or NULL. It is interned. */
    uint32_t times;
} Interruption;

typedef VEC(Interruption) Interruptions;

/* Each kind and detail once, in the ad's arena. An ad gives the reason of only the last hold, so
 * earlier holds with the same code are taken to be like it. */
Interruptions job_interruptions(const Ad *job);
