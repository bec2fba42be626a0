/* The running jobs' side of a plan: answers to those that ask for memory, and every eviction. */
#include "place/round.h"

#include <math.h>

enum {
    LEAST_RAISE_MIB = 8,
    LEAST_LOAN_MIB = 128,
    RAISE_KEPT_MS = 3,
    RECHECK_MS = 50,
    FAR_BEYOND = 4, /* times the longest that a job is expected to run */
};

static int64_t limit_asked_mib(const Lease *lease)
{
    return lease->ask == ASK_STEP ? MAX(lease->step_mib, lease->limit_mib) : lease->limit_mib;
}

/* The least addition that lets the job go on. */
static int64_t wanted_mib(const Lease *lease)
{
    int64_t mib = limit_asked_mib(lease);
    if (lease->terms != TERMS_RESERVED)
        mib = MIN(mib, MAX(lease_snug_mib(lease->used_mib), lease_mib(lease) + 1));
    return mib - lease_mib(lease);
}

static void raise_by(Round *round, Lease *lease, int64_t extra_mib)
{
    lease->limit_mib = limit_asked_mib(lease);
    if (lease->terms != TERMS_AUTO)
        lease->claim_mib = lease->limit_mib;
    int64_t mib = MIN(lease_mib(lease) + extra_mib, lease->limit_mib);
    round->claimed_mib += mib - lease_mib(lease);
    lease->kept_until_ms = round->now_ms + RAISE_KEPT_MS;
    lease_resize(round->node, lease, mib);
    VEC_PUSH(&round->out->orders, (Order){ORDER_GROW, lease, mib, lease->ask});
    lease_set_ask(lease, ASK_NOTHING, round->now_ms);
}

/*
 * A raise is generous, so that the job seldom asks, and so that scarce memory takes one job to its
 * end rather than several half way. It can be taken back.
 */
static void try_to_raise(Round *round, Lease *lease)
{
    int64_t least_mib = wanted_mib(lease), offer_mib = node_free_mib(round->node);
    int64_t claim_mib = lease->terms == TERMS_AUTO ? lease->claim_mib : limit_asked_mib(lease);
    int64_t share_mib = offer_mib / 2 / (int64_t)round->node->leases.count;
    if (!lease->is_excused && lease != round->leader)
        offer_mib = banker_offer_raise_mib(&round->banker, lease, claim_mib);
    int64_t ample_mib = MAX(MAX(lease->used_mib, LEAST_RAISE_MIB), share_mib);
    if (least_mib <= 0 || least_mib <= offer_mib)
        raise_by(round, lease, MAX(MIN(least_mib + ample_mib, offer_mib), 0));
}

/* Loans are small, so that little is lent that is not used; a job may have many. */
static void lend_or_refuse(Round *round, Lease *lease)
{
    int64_t has_mib = lease_mib(lease);
    int64_t loan_mib = MAX(lease->used_mib - has_mib, 0) + MAX(has_mib / 4, LEAST_LOAN_MIB);
    int64_t spare_mib = MIN(node_free_mib(round->node) - round->wanted_mib, round->node->spare_mib);
    if (spare_mib < loan_mib && round_trim(round, false))
        return;
    loan_mib = MIN(loan_mib, spare_mib);
    if (loan_mib <= 0) {
        round_evict(round, lease, EVICT_NO_ROOM);
        return;
    }
    lease->limit_mib += loan_mib;
    lease->loan_mib += loan_mib;
    round->lent_mib += loan_mib;
    raise_by(round, lease, loan_mib);
}

static bool waits_for_room(const Lease *lease)
{
    return lease->ask == ASK_ROOM || lease->ask == ASK_STEP;
}

/* The oldest first, and borrowers last. */
static void answer_asks(Round *round)
{
    VEC_EACH(each, &round->node->leases) {
        Lease *lease = *each;
        if (lease->ask != ASK_NOTHING && lease->ask != ASK_LOAN && !lease->is_lowering)
            try_to_raise(round, lease);
        if (lease->ask == ASK_AHEAD && !lease->is_lowering)
            lease->ask = ASK_NOTHING; /* it asks again if it comes to be held */
        if (waits_for_room(lease)) {
            round->wanted_mib += MAX(wanted_mib(lease), 1);
            round->elastic_waits |= lease->terms != TERMS_RESERVED;
        }
    }
    VEC_EACH(each, &round->node->leases) {
        if ((*each)->ask == ASK_LOAN && !(*each)->is_lowering)
            lend_or_refuse(round, *each);
    }
}

static bool is_within_request(const Lease *lease)
{
    return lease->terms == TERMS_PACKED && lease->ask == ASK_ROOM;
}

static bool waits_beyond_request(const Lease *lease)
{
    return waits_for_room(lease) && !is_within_request(lease);
}

static bool is_elastic(const Lease *lease)
{
    return lease->terms != TERMS_RESERVED;
}

static bool is_auto(const Lease *lease)
{
    return lease->terms == TERMS_AUTO;
}

static bool is_borrowing(const Lease *lease)
{
    return lease->loan_mib > 0;
}

/* The one that has done least, of those that are `eligible`; or NULL. */
static Lease *find_least_done(const Round *round, bool (*eligible)(const Lease *))
{
    Lease *found = NULL;
    VEC_EACH(each, &round->node->leases) {
        if (!(*each)->is_ending && eligible(*each) &&
            (!found ||
             lease_worked_ms(*each, round->now_ms) <= lease_worked_ms(found, round->now_ms)))
            found = *each;
    }
    return found;
}

static Lease *find_latest(const Round *round, bool (*eligible)(const Lease *))
{
    for (size_t i = round->node->leases.count; i-- > 0;) {
        Lease *lease = round->node->leases.items[i];
        if (!lease->is_ending && eligible(lease))
            return lease;
    }
    return NULL;
}

/* Only a forecast keeps such a job from memory that is free, and a forecast is no cause to kill. */
static bool excuse_one(Round *round)
{
    Lease *found = NULL;
    VEC_EACH(each, &round->node->leases) {
        if (is_auto(*each) && waits_for_room(*each) &&
            wanted_mib(*each) <= node_free_mib(round->node) &&
            (!found || lease_mib(*each) > lease_mib(found)))
            found = *each;
    }
    if (found) {
        found->is_excused = true;
        try_to_raise(round, found);
    }
    return found != NULL;
}

/*
 * Jobs with no request differ widely in size, and to restart many small ones would free nothing, so
 * work is weighed against memory. A rerun is spared while it can be, so that it does finish.
 */
static Lease *find_cheapest_auto(const Round *round)
{
    Lease *found = NULL;
    double least = INFINITY;
    VEC_EACH(each, &round->node->leases) {
        double cost = (double)lease_worked_ms(*each, round->now_ms) / (double)lease_mib(*each);
        if (is_auto(*each) && waits_for_room(*each) && !(*each)->is_rerun && cost <= least) {
            found = *each;
            least = cost;
        }
    }
    return found;
}

/* By which the jobs may pass the node's memory, when their guards have been late. */
static int64_t grace_mib(const Node *node)
{
    return node->total.of[RESOURCE_MEMORY] / 64;
}

/* Packed jobs can all come to wait only by such lateness, and a few MB are no cause to kill. */
static bool let_one_finish(Round *round)
{
    Lease *found = NULL;
    int64_t most_mib =
        MIN(node_free_mib(round->node) + grace_mib(round->node), round->node->spare_mib);
    VEC_EACH(each, &round->node->leases) {
        int64_t need_mib = (*each)->limit_mib - lease_mib(*each);
        if (is_within_request(*each) && need_mib <= most_mib) {
            found = *each;
            most_mib = need_mib;
        }
    }
    if (found)
        raise_by(round, found, most_mib);
    return found != NULL;
}

/* `why` is for a job within its request. */
static void break_impasse(Round *round, Eviction why)
{
    if (excuse_one(round)) {
        round_wake_by(round, round->now_ms + RECHECK_MS);
        return;
    }
    Lease *lease = find_latest(round, is_borrowing);
    if (lease) {
        round_evict(round, lease, EVICT_LOAN_NEEDED);
    } else if ((lease = find_latest(round, waits_beyond_request))) {
        Lease *cheaper = is_auto(lease) ? find_cheapest_auto(round) : NULL;
        round_evict(round, cheaper ? cheaper : lease, EVICT_NO_ROOM);
    } else if (let_one_finish(round)) {
        round_wake_by(round, round->now_ms + RECHECK_MS);
    } else if ((lease = find_least_done(round, waits_for_room))) {
        round_evict(round, lease, why);
    }
}

/*
 * When waiting has gone on too long. The count starts again whenever a job ends, or one that runs
 * reaches a new height, since neither is the way of a job that never ends.
 */
static int64_t find_deadline_ms(const Round *round)
{
    const Node *node = round->node;
    int64_t since_ms = INT64_MAX, stirred_ms = node->last_end_ms, deadline_ms = INT64_MAX;
    double longest_ms = 0;
    VEC_EACH(each, &node->leases) {
        const Lease *lease = *each;
        if (waits_for_room(lease)) {
            since_ms = MIN(since_ms, lease->held_ms);
            longest_ms = fmax(longest_ms, (double)lease_worked_ms(lease, round->now_ms));
        } else if (lease->forecast) {
            stirred_ms = MAX(stirred_ms, lease->forecast->rose_ms);
            if (lease->forecast->finished)
                longest_ms = fmax(longest_ms, forecast_long_run_ms(lease->forecast));
        }
        if (node->grow_wait_ms > 0 && waits_beyond_request(lease))
            deadline_ms = MIN(deadline_ms, lease->held_ms + node->grow_wait_ms);
    }
    int64_t far_ms = MAX((int64_t)fmin(FAR_BEYOND * longest_ms, 0x1p52), node->patience_ms);
    return MIN(deadline_ms, MAX(since_ms, stirred_ms) + far_ms);
}

static void attend_to_waiters(Round *round)
{
    if (round_trim(round, false) || round->returning_mib > 0)
        return;

    int64_t least_wanted_mib = INT64_MAX, attainable_mib = round->node->total.of[RESOURCE_MEMORY];
    size_t count = 0;
    VEC_EACH(each, &round->node->leases) {
        Lease *lease = *each;
        if (!waits_for_room(lease))
            continue;
        count++;
        least_wanted_mib = MIN(least_wanted_mib, wanted_mib(lease));
        attainable_mib -= lease_mib(lease);
        if (!lease->hold_is_told)
            VEC_PUSH(&round->out->orders, (Order){ORDER_HOLD, lease, lease_mib(lease)});
        lease->hold_is_told = true;
    }
    /* A job that waits while memory is free is waiting for safety, which any loan may be costing.
     */
    if (count == 0 ||
        round_call_in_loans(round, MAX(least_wanted_mib - node_free_mib(round->node), 1)))
        return;

    int64_t deadline_ms = find_deadline_ms(round);
    if (count == round->node->leases.count || least_wanted_mib > attainable_mib)
        break_impasse(round, EVICT_MACHINE_SHORT);
    else if (deadline_ms <= round->now_ms)
        break_impasse(round, EVICT_LONG_WAIT);
    else
        round_wake_by(round, deadline_ms);
}

static int64_t find_excess_mib(const Node *node)
{
    int64_t used_mib = 0;
    VEC_EACH(each, &node->leases) {
        if (!(*each)->is_ending)
            used_mib += is_elastic(*each) ? (*each)->used_mib : lease_mib(*each);
    }
    return used_mib - node->total.of[RESOURCE_MEMORY] - grace_mib(node);
}

/* Jobs whose whole requests fit would be running without packing too. */
static bool is_overbooked(const Round *round)
{
    return round->requested_mib > round->node->total.of[RESOURCE_MEMORY];
}

static bool evict_for_machine(Round *round)
{
    Lease *lease = find_latest(round, is_borrowing);
    if (lease) {
        round_evict(round, lease, EVICT_LOAN_SHORT);
        return true;
    }
    size_t staying = 0;
    VEC_EACH(each, &round->node->leases)
        staying += !(*each)->is_ending;
    lease = is_overbooked(round) && staying > 1 ? find_least_done(round, is_elastic) : NULL;
    if (lease)
        round_evict(round, lease, EVICT_MACHINE_SHORT);
    return lease != NULL;
}

/*
 * Growth that is not being held does not wait, so as many go as it takes. For the machine's own
 * sake one goes at a time, and it is measured again before the next.
 */
static void watch_machine(Round *round)
{
    const Node *node = round->node;
    bool is_overdrawn = node_free_mib(node) < 0;
    round->out->watches_machine =
        round->lent_mib > 0 || (round->elastic > 0 && is_overbooked(round));
    while (is_overdrawn && find_excess_mib(node) > 0 && evict_for_machine(round))
        continue;
    if ((!is_overdrawn && node->spare_mib > 0 && !node->is_threatened) ||
        round->returning_mib > 0 || (is_overdrawn && round_trim(round, false)))
        return;
    if (round->lent_mib > 0 || node->is_threatened)
        evict_for_machine(round);
}

void growth_plan(Round *round)
{
    if (round->asking > 0) {
        round_refresh(round);
        answer_asks(round);
    }
    if (round->wanted_mib > 0)
        attend_to_waiters(round);
    watch_machine(round);
}
