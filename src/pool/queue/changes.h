/* hold, release, rm, vacate-job and qedit, over any number of jobs. */
#pragma once

#include "pool/state.h"

void changes_begin(Pool *pool, CallerId caller, const Request *request);

/* Removes the jobs that a removed job's OtherJobRemoveRequirements names: a DAG's nodes. */
void changes_remove_dependants(Pool *pool, const Job *removed);

/* Takes up such removals that the last service left unfinished. */
void changes_resume(Pool *pool);
