/*
 * The real DAGMan runs the user's own DAG file, and calls the staged copy of this program in place
 * of condor_submit. So nodes that a script writes, splices, sub-DAGs and rescue files need nothing.
 */
#pragma once

#include "cli/htcondor_submit.h"

/* DAGMan hands on the variables whose names begin so, and so its nodes need not ask again. */
#define LARGEST_SLOT_VARIABLE "_CONDOR_PLIMSOLL_LARGEST_SLOT"

/*
 * Sets the variables that have condor_submit_dag do that, and appends them as a shell would set
 * them. It may put another DAG file into the request. If the nodes must go as they are, it says so.
 */
void htcondor_dag_prepare(Arena *arena, HtcondorRequest *request, Buf *settings);
