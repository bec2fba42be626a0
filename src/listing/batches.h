/*
 * The default table of condor_q, with a row for each batch: a DAG, the jobs of one owner that share
 * a JobBatchName, or else a cluster. Memory grows with the clusters, not with the jobs.
 */
#pragma once

#include "base/map.h"
#include "listing/listing.h"

typedef struct BatchRow BatchRow;

typedef struct {
    Arena *arena; /* set this, and zero the rest */
    VEC(BatchRow *) all;
    Map by_key;
    Map clusters; /* those that have been counted */
    int32_t last_cluster;
    Buf key;
} Batches;

void batches_add(Batches *batches, const Ad *job);

/*
 * Gives `listing` its layout and its rows. How many jobs are done is known only if `complete`:
 * if no job of these clusters was left out.
 */
void batches_list(Batches *batches, Listing *listing, bool complete);

void batches_free(Batches *batches);
