/* Lets a cluster's pending jobs into the queue: all of them, or as max_idle and max_materialize
 * allow. */
#pragma once

#include "pool/queue/clusters.h"

/* True in the ad of a cluster whose held jobs do not count against its max_materialize. */
#define ATTR_PASS_HELD "PlimsollPassHeld"

/* Call it when a cluster is new. */
void admission_add(Pool *pool, int32_t cluster);

/* Call it when a cluster's tally or its ad has changed. */
void admission_consider(Pool *pool, Cluster *cluster);

/* Finds the clusters that the last service left unfinished, or that waited for room. */
void admission_resume(Pool *pool);

/* Admits a batch. */
void admission_work(Pool *pool);

static inline bool admission_has_work(const Pool *pool)
{
    return pool->admitting.next < pool->admitting.clusters.count;
}

bool admission_is_due(const Pool *pool, int32_t first_cluster, int32_t last_cluster);
