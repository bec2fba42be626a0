/*
 * The sum of the running jobs' outlooks. The banker keeps back enough for one job to reach its
 * claim, so that is forecast too: for the jobs with the largest claims, then with the next largest
 * added, and so on, since small jobs can use what is kept back for large ones.
 */
#pragma once

#include "place/node.h"

/* Claims of more than half the node, more than a quarter, and so on; the last has all the rest. */
enum { LOAD_TIERS = 8 };

typedef struct {
    Outlook tiers[LOAD_TIERS]; /* each with those before it; `need_mib` is the least of any job */
    int64_t total_mib;
    double caution;
    int64_t room_mib; /* less reservations, and what is used outside the pool */
    int64_t fresh_until_ms;
} Load;

typedef enum {
    LOAD_ALL,
    LOAD_IN_TURN, /* as if the jobs that overtook another had ended */
} LoadScope;

void load_sum(Load *load, const Node *node, LoadScope scope);

/* Whether the jobs are expected to fit for as long as this one runs beside them. */
bool load_admits(const Load *load, const Outlook *job);
