/*
 * FILE.lock names the job that manages a DAG, from its start until its work is safe in a rescue
 * file or complete. A lock that is there at a start therefore means that there is a log to recover.
 */
#pragma once

#include "dag/options.h"
#include "store/reader.h"

/* Gives the cluster that the lock names, or 0. It fails if that is another, still in the queue. */
bool lock_read(const DagOptions *options, StoreReader *store, int32_t own, int32_t *holder,
               Error *err);

bool lock_write(const DagOptions *options, int32_t own, Error *err);
bool lock_remove(const DagOptions *options, Error *err);
