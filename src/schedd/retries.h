/*
 * A retry ladder as expressions in a job's own ad, which any schedd from 23.0 carries out with
 * nobody there. RequestMemory is the first item of the list PlimsollLadder that the job has not
 * outgrown, and PeriodicRelease is true after a hold for memory if that is more than it had.
 *
 * The ladder goes by sizes and not by counts, since a schedd may count one hold three times.
 */
#pragma once

#include "base/vec.h"
#include "classad/ad.h"

#define ATTR_LADDER "PlimsollLadder"
#define ATTR_OUTGROWN "PlimsollOutgrown"  /* the job has shown that it needs more than this */
#define ATTR_STEP_MIB "PlimsollStep"      /* the item that is in force */
#define ATTR_SHRUNK_AT "PlimsollShrunkAt" /* when the list was last given a lower start */

/* Its guard has stopped it, and waits for the shadow to end the run. */
#define ATTR_STOPPED_NOW "PlimsollRunWasStopped"

typedef VEC(int64_t) Steps;

/* An attribute, and an expression in the old syntax. */
typedef struct {
    const char *name;
    const char *value;
} Assignment;

typedef VEC(Assignment) Assignments;

/* The job's own rules, which stay in force. Each is an expression, or NULL. */
typedef struct {
    const char *release, *hold, *hold_reason, *hold_subcode;
} OwnRules;

/* Adds all that a ladder needs but the list, and the rules that answer a guard's stop. */
void retries_assign(Arena *arena, Assignments *to, bool has_ladder, bool has_guard, OwnRules own);

/* Whether a job's PeriodicHold still has the part that a guard needs. */
bool retries_answer_stops(const Expr *periodic_hold);

/* "{128, 512}". */
const char *retries_list_text(Arena *arena, const Steps *steps);

/* Empty if the job has no such ladder. */
Steps retries_steps_of(Arena *arena, const Ad *job);

/* Tells a hold for using too much memory from all others, by the words that the schedd is given. */
const Expr *hold_test_new(Arena *arena);

/* The attributes that the test reads. */
#define HOLD_TEST_ATTRIBUTES                                                                       \
    "HoldReason HoldReasonCode HoldReasonSubCode LastHoldReason LastHoldReasonCode "               \
    "LastHoldReasonSubCode MemoryUsage ResidentSetSize MemoryProvisioned RequestMemory"

/* Of the present hold, or else the last, of a run that had requested `had_mib`. */
bool hold_test_blames_memory(const Expr *test, const Ad *job, int64_t had_mib);
