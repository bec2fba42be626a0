/* The jobs and clusters that a change names, and what became of each. */
#pragma once

#include "base/map.h"
#include "client/protocol.h"
#include "store/keys.h"

typedef struct {
    VEC(KeyRange) ranges; /* in order and apart */
    VEC(JobId) ids;       /* as the change lists them, if it does */
    Map outcomes;         /* of ChangeOutcome, by id */
} ChangeScope;

/* All of it lives in `arena`. */
bool scope_read(ChangeScope *scope, Arena *arena, const Change *change, Error *err);

/* `job` may be a cluster, for jobs of it that are not told apart. */
void scope_note(ChangeScope *scope, JobId job, ChangeOutcome outcome);

/* As Reply.outcomes. */
Str scope_outcomes(const ChangeScope *scope, Arena *arena);
