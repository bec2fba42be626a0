/*
 * Dijkstra's banker's algorithm, for one resource. If a job can still reach its claim after it is
 * given something, it gives all of that back, so every job that could finish before still can.
 * It is enough to try the others in order of what they may still need.
 *
 * A guard can be late, so each job in that order also has a cushion, which follows how late they
 * have been.
 *
 * The job that may need least can have all that is free. That is safe if anything is, and it is the
 * best hope when growth that was not held in time has left nothing safe.
 */
#pragma once

#include "place/node.h"

typedef struct {
    int64_t need_mib; /* when it was sorted */
    const Lease *lease;
} Debtor;

/* It lasts for one plan. Start it with `node` alone. */
typedef struct {
    const Node *node;
    VEC(Debtor) debtors;
} Banker;

/* The most that can be added to a lease, or given to a new job. It is 0 or less if the job must
 * wait. */
int64_t banker_offer_raise_mib(Banker *banker, const Lease *lease, int64_t claim_mib);
int64_t banker_offer_start_mib(Banker *banker, Terms terms, int64_t claim_mib, int64_t top_mib);

void banker_free(Banker *banker);
