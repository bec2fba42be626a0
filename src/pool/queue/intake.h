/*
 * A submission in progress. Its jobs are checked as they arrive and go to the store as pending
 * batches, which nothing can see. The commit adds their clusters, and so queues them all at once.
 */
#pragma once

#include "pool/state.h"

/* Takes a CLUSTER, JOBS or COMMIT request. */
void intake_take(Pool *pool, CallerId caller, const Request *request, Intake **intake);
