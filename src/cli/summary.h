/* What became of a batch: each job's peak against its request, and how to mend those held. */
#pragma once

#include "base/job_id.h"
#include "classad/ad.h"

typedef struct Summary Summary;

Summary *summary_new(void);

/* The jobs are in a real HTCondor queue, so other commands mend them. */
void summary_speak_of_htcondor(Summary *summary);

/* If any job does not succeed, it ends by naming `run --failed`. */
void summary_offer_rerun(Summary *summary);

/* Before any job is added. `pool` is its partitionable slot. */
void summary_compare_with_pool(Summary *summary, const Ad *pool);

void summary_add(Summary *summary, const Ad *job);

/* Jobs that have no ad in the queue or history: they are still pending, or were removed so. */
void summary_add_unqueued(Summary *summary, JobId first_pending, int64_t pending, int64_t removed);

void summary_print(Summary *summary, double elapsed_s);
void summary_free(Summary *summary);
