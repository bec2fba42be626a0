#include "place/round.h"

void round_wake_by(Round *round, int64_t at_ms)
{
    round->out->wake_ms = MIN(round->out->wake_ms, at_ms);
}

void round_refresh(Round *round)
{
    if (!round->is_refreshed)
        node_refresh(round->node, round->now_ms);
    round->is_refreshed = true;
}

void round_evict(Round *round, Lease *lease, Eviction why)
{
    VEC_PUSH(&round->out->orders, (Order){ORDER_EVICT, lease, .answers = lease->ask, .why = why});
    lease_end_soon(lease, round->now_ms);
    round->returning_mib += lease_mib(lease);
    round->lent_mib -= lease->loan_mib;
}

bool round_trim(Round *round, bool spares_new)
{
    VEC_EACH(each, &round->node->leases) {
        Lease *lease = *each;
        if (lease->terms == TERMS_RESERVED || lease->is_lowering || lease->is_ending ||
            lease->ask != ASK_NOTHING)
            continue;
        int64_t kept_mib = lease_snug_mib(lease->used_mib);
        if (spares_new && lease->used_mib == 0 && lease->outlook.claim_mib > 0)
            kept_mib = lease_snug_mib((int64_t)lease->outlook.mean_mib[0]);
        if (kept_mib >= lease_mib(lease))
            continue;
        round->is_lowering = true;
        if (round->now_ms < lease->kept_until_ms) {
            round_wake_by(round, lease->kept_until_ms);
        } else {
            lease->is_lowering = true;
            VEC_PUSH(&round->out->orders, (Order){ORDER_SHRINK, lease, kept_mib});
        }
    }
    return round->is_lowering;
}

bool round_call_in_loans(Round *round, int64_t short_mib)
{
    short_mib -= round->returning_mib;
    if (round->lent_mib == 0 || short_mib > round->lent_mib)
        return false;
    for (size_t i = round->node->leases.count; short_mib > 0 && i-- > 0;) {
        Lease *lease = round->node->leases.items[i];
        if (lease->loan_mib > 0 && !lease->is_ending) {
            short_mib -= lease_mib(lease);
            round_evict(round, lease, EVICT_LOAN_NEEDED);
        }
    }
    return true;
}
