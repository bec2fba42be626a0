/* hold, release, rm, vacate-job and qedit, over any number of jobs. */
#pragma once

#include "pool/state.h"

void changes_begin(Pool *pool, CallerId caller, const Request *request);

/* Removes the jobs that a removed job's OtherJobRemoveRequirements names: a DAG's nodes. */
void changes_remove_dependants(Pool *pool, const Job *removed);

/* Each job leaves a record in history. A crash may cut it short. */
void changes_remove_cluster(Pool *pool, int32_t cluster, Str reason);

/* Takes up the removals of dependants that the last service left unfinished. */
void changes_resume(Pool *pool);
