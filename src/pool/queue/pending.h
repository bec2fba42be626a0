/*
 * Jobs that are submitted but not yet let into the queue. A command reaches them as it does any
 * other. One that is held, released or edited stays pending, with the change in its delta. One
 * that is removed enters the queue out of turn, so that its log and the history account for it.
 */
#pragma once

#include "pool/queue/entries.h"

/* One job of a batch. It first empties the scratch arena. */
Entry pending_open(Pool *pool, Cluster *cluster, const PendingBatch *batch, size_t index);

/* Returns whether it changed the job, which it does not save. */
typedef bool JobChanger(Pool *pool, const Site *site, Entry *entry, void *context);

/*
 * Offers `change` the jobs of a batch that are pending and within `keys`, and stores the outcome.
 * To remove one, `change` first calls job_admit.
 */
void pending_change(Pool *pool, const PendingBatch *batch, KeyRange keys, JobChanger *change,
                    void *context);

/* Drops all of a cluster's pending jobs, with no trace but a count. Returns how many they were. */
int64_t pending_cancel(Pool *pool, Cluster *cluster);
