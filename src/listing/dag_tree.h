/*
 * Lists each DAG's nodes beneath its manager, and a sub-DAG's beneath that node. Jobs may come in
 * any order: one that comes before a manager above it is kept until the end.
 */
#pragma once

#include "base/map.h"
#include "listing/listing.h"

typedef struct {
    Arena *arena;
    Map parents; /* by a manager's cluster: that of its own manager, or 0 */
    VEC(Ad *) early;
} DagTree;

/* Call this in place of any other order. */
void dag_tree_order(Listing *listing);

void dag_tree_add(DagTree *tree, Listing *listing, const Ad *job);

/* Adds the jobs that were kept, and frees the tree. */
void dag_tree_finish(DagTree *tree, Listing *listing);
