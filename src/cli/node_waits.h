/*
 * For how long some jobs of a workflow waited in the queue while others ran. A node is queued only
 * once it may run, so that is all the time that more room could have saved.
 */
#pragma once

#include "base/vec.h"
#include "classad/ad.h"

typedef struct {
    int64_t at;
    int waiting, running; /* the changes in their numbers */
} NodeChange;

/* Start it zeroed. */
typedef VEC(NodeChange) NodeWaits;

/* `job` has run to its end. */
void node_waits_add(NodeWaits *waits, Arena *arena, const Ad *job);

int64_t node_waits_seconds(NodeWaits *waits);
