/* Lets a cluster's pending jobs into the queue: all of them, or as max_idle and max_materialize
 * allow. */
#pragma once

#include "pool/clusters.h"

/* Call it when a cluster is new, or its tally or its ad has changed. */
void admission_consider(Pool *pool, const Cluster *cluster);

/* Finds the clusters that the last service left unfinished. */
void admission_resume(Pool *pool);

/* Admits a batch. */
void admission_work(Pool *pool);

bool admission_is_due(const Pool *pool, int32_t first_cluster, int32_t last_cluster);

/* Removes the cluster's pending jobs, and returns how many they were. */
int64_t admission_cancel(Pool *pool, Cluster *cluster);
