/* What the parts of one call of plan() share. */
#pragma once

#include "place/banker.h"
#include "place/plan.h"

typedef struct {
    Node *node;
    int64_t now_ms;
    Plan *out;
    Banker banker;

    /* As the round began. */
    int asking, scouts, overtakers;
    int elastic;           /* leases that follow use */
    int64_t claimed_mib;   /* were every job to reach its claim */
    int64_t surplus_mib;   /* the part of that which is lease beyond a claim */
    int64_t requested_mib; /* were every job to reach its limit; one with none has its lease */
    int64_t idle_mib;      /* what trimming would free */
    const Lease *leader;   /* the largest with no ceiling: its end frees most, so it never yields */
    int64_t lent_mib;
    int64_t returning_mib; /* from jobs that are being killed; kept up to date */
    bool is_lowering;      /* kept up to date */
    bool is_refreshed;

    /* Once asks have been answered. */
    int64_t wanted_mib;
    bool elastic_waits;
} Round;

void round_wake_by(Round *round, int64_t at_ms);
void round_refresh(Round *round);
void round_evict(Round *round, Lease *lease, Eviction why);

/* Asks for what leases hold beyond use. Returns whether any is on its way back. */
bool round_trim(Round *round, bool spares_new);

/* Evicts borrowers, the latest first, if that would free so much. Returns whether it would. */
bool round_call_in_loans(Round *round, int64_t short_mib);

/* In growth.c and starts.c. */
void growth_plan(Round *round);
void starts_plan(Round *round, const Waiting *waiting);
