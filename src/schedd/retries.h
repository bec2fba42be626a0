/*
 * A retry ladder as expressions in a job's own ad, which any schedd from 23.0 carries out with
 * nobody there. RequestMemory is an item of the list PlimsollLadder, and the job climbs one item
 * for each hold for memory, or as far as its guard says. PeriodicRelease is true while there is an
 * item left to try, so the number of runs is bounded by the length of the list.
 */
#pragma once

#include "base/vec.h"
#include "classad/ad.h"

#define ATTR_LADDER "PlimsollLadder"
#define ATTR_CLIMBED "PlimsollClimbed"        /* steps earned since the job was submitted */
#define ATTR_LADDER_FOOT "PlimsollLadderFoot" /* what that was when the list was last replaced */
#define ATTR_STEP_MIB "PlimsollStep"          /* the item that is in force */
#define ATTR_STOPPED_NOW                                                                           \
    "PlimsollRunWasStopped"               /* its guard waits for the shadow to end the run         \
                                           */
#define ATTR_SHRUNK_AT "PlimsollShrunkAt" /* when the list was last given a lower start */

typedef VEC(int64_t) Steps;

/* An attribute, and an expression in the old syntax. */
typedef struct {
    const char *name;
    const char *value;
} Assignment;

typedef VEC(Assignment) Assignments;

/* The job's own rules, which stay in force. Each is an expression, or NULL. */
typedef struct {
    const char *release, *vacate, *hold, *hold_reason, *hold_subcode;
} OwnRules;

typedef enum {
    GUARD_NONE,
    GUARD_UNANSWERED, /* the job runs under a guard, and needs the rules that answer its stops */
    GUARD_ANSWERED,
} GuardState;

/* Adds all that a ladder needs but the list, and all that a guard needs. */
void retries_assign(Arena *arena, Assignments *to, bool has_ladder, GuardState guard, OwnRules own);

/* Whether a job's PeriodicHold still has the part that a guard needs. */
bool retries_answer_stops(const Expr *periodic_hold);

/* "{128, 512}". */
const char *retries_list_text(Arena *arena, const Steps *steps);

/* Empty if the job has no such ladder. */
Steps retries_steps_of(Arena *arena, const Ad *job);

/* Tells a hold for using too much memory from all others, by the test that the schedd is given. */
typedef struct {
    const Expr *suspected, *confirmed;
} HoldTest;

HoldTest hold_test_new(Arena *arena);

/* The attributes that the test reads. */
#define HOLD_TEST_ATTRIBUTES                                                                       \
    "HoldReason HoldReasonCode HoldReasonSubCode LastHoldReason LastHoldReasonCode "               \
    "LastHoldReasonSubCode MemoryUsage ResidentSetSize MemoryProvisioned RequestMemory"

/* Of the present hold, or else the last, of a run that had requested `had_mib`. */
bool hold_test_blames_memory(const HoldTest *test, const Ad *job, int64_t had_mib);
