/* What became of a batch: each job's peak against its request, and how to mend those that are held.
 */
#pragma once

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
void summary_print(Summary *summary, double elapsed_s);
void summary_free(Summary *summary);
