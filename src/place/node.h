/*
 * A machine, and the leases that its running jobs hold. The caller owns both, and tells this layer
 * what happens through the functions here; plan() changes a lease as it decides.
 *
 * A guard keeps its job within the lease. While that is below the limit, it holds the job
 * OVERSHOOT_MIB short of it.
 */
#pragma once

#include "base/vec.h"
#include "place/amounts.h"
#include "place/outlook.h"
#include "place/terms.h"
#include "sizing/lease.h"

typedef enum {
    ASK_NOTHING,
    ASK_AHEAD, /* the job is near its lease, and runs on */
    ASK_ROOM,  /* it is held at its lease, below its limit */
    ASK_STEP,  /* it is held at its limit, and its ladder has a higher one */
    ASK_LOAN,  /* it is held at its limit, and may borrow */
} Ask;

typedef struct {
    void *owner; /* the caller's */
    Terms terms;
    Amounts reserved;  /* what the node counts as taken; its memory is the lease proper */
    int64_t limit_mib; /* with any loan */
    int64_t loan_mib;
    int64_t used_mib;
    int64_t peak_mib;   /* in this run or an earlier one */
    Forecast *forecast; /* it outlives the lease; only TERMS_RESERVED may have NULL */
    int64_t started_ms;
    int64_t waited_ms; /* held for memory, up to its last release */
    bool overtook;     /* it started ahead of a job that was waiting for room */
    bool is_scout;     /* it started whatever the forecast, to show what its program uses */

    /* The rest is this layer's to write. */
    Trace trace;
    Ask ask;
    int64_t step_mib;      /* the limit that ASK_STEP is for */
    int64_t held_ms;       /* since when */
    int64_t kept_until_ms; /* a raise is not taken back before the job could use it */
    bool hold_is_told;
    bool is_lowering; /* the guard has yet to confirm a lower lease */
    bool is_ending;   /* its memory is about to be free */
    bool is_rerun;
    bool is_stranger; /* it has no request, and had no sibling to go by */
    bool was_found;
    bool is_excused;   /* it takes what is free, whatever others are forecast to need */
    int64_t claim_mib; /* the most that it is taken to need */
    Outlook outlook;
} Lease;

typedef struct {
    /* The caller sets these, and may change them between plans. */
    Amounts total;
    bool is_closed;       /* nothing starts */
    int64_t spare_mib;    /* of the machine itself, beyond its reserve; it is short at 0 or less */
    bool is_threatened;   /* so short that the kernel may soon kill something */
    int64_t patience_ms;  /* no wait shorter than this is far beyond any forecast */
    int64_t grow_wait_ms; /* if above 0, the longest wait of a job that has no ceiling to stay in */

    /* The rest is this layer's to write. */
    VEC(Lease *) leases; /* in order of arrival */
    Amounts reserved;
    int64_t last_end_ms;
    size_t next_refresh;
    double stranger_mib; /* as in Evidence */
    Spread late_mib;     /* how far past their leases jobs have been, when they came to be held */
    int holds;           /* of which that tells */
} Node;

/* From a job's guard. */
typedef struct {
    int64_t used_mib;
    int64_t lease_mib; /* as the guard has it */
    Ask ask;
    int64_t step_mib; /* with ASK_STEP */
    bool confirms;    /* it answers an order to shrink */
} LeaseReport;

void node_add(Node *node, Lease *lease, int64_t now_ms);

/* One that is found running after a restart. If it follows use, its guard is yet to confirm it. */
void node_add_found(Node *node, Lease *lease, int64_t now_ms);
void node_remove(Node *node, Lease *lease, int64_t now_ms);

/* After a change of config. A lease's memory is left as it is. */
void node_resize(Node *node, const Amounts *total);
void lease_set_others(Node *node, Lease *lease, const Amounts *amounts);

/* What would be left were every job to reach its claim, and every waiting step to be taken. */
int64_t node_unclaimed_mib(const Node *node);

/* Frees the list, and not the leases. */
void node_free(Node *node);

/* Below 0 after the node has shrunk, or a job has grown where it could not be held. */
static inline int64_t node_free_mib(const Node *node)
{
    return node->total.of[RESOURCE_MEMORY] - node->reserved.of[RESOURCE_MEMORY];
}

static inline int64_t lease_mib(const Lease *lease)
{
    return lease->reserved.of[RESOURCE_MEMORY];
}

static inline bool lease_is_held(const Lease *lease)
{
    return lease->ask >= ASK_ROOM;
}

void lease_report(Node *node, Lease *lease, const LeaseReport *report, int64_t now_ms);

/* The job has run to its end, with this peak: its forecast learns from what it reported. */
void lease_teach(Lease *lease, int64_t peak_mib, int64_t now_ms);

/* The job is being killed, so others may count on its memory. Not for a gentle stop. */
void lease_end_soon(Lease *lease, int64_t now_ms);

int64_t lease_waited_ms(const Lease *lease, int64_t now_ms);
int64_t lease_worked_ms(const Lease *lease, int64_t now_ms);

void lease_set_ask(Lease *lease, Ask ask, int64_t now_ms);

/* For the rest of this layer. */
void lease_resize(Node *node, Lease *lease, int64_t mib);

/* The standard deviations by which the jobs' sum may pass its forecast, and still fit. */
double node_caution(const Node *node);

/* Brings outlooks and claims up to date, a bounded number at a time. */
void node_refresh(Node *node, int64_t now_ms);
