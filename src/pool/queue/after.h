/*
 * A cluster that is to run after another. Its jobs stay pending until all of the other's have
 * succeeded, and are removed if those end in any other way.
 */
#pragma once

#include "pool/queue/clusters.h"

/* In a cluster's ad, until its wait is over: the number of an earlier cluster. */
#define ATTR_AFTER "PlimsollAfter"

/* Whether its jobs may come in. If they must wait, it is put in the line again when that ends. */
bool after_allows(Pool *pool, Cluster *cluster);

/* Call it when a cluster's tally has changed. */
void after_consider(Pool *pool, const Cluster *cluster);

/* The cluster that this one waits for, which is itself while its jobs are being removed; or 0. */
int32_t after_awaited(const Pool *pool, int32_t cluster);
