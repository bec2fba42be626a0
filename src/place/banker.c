#include "place/banker.h"

static int64_t need_of(const Lease *lease)
{
    return lease->is_ending ? 0 : MAX(lease->claim_mib - lease_mib(lease), 0);
}

static int compare_needs(const void *a, const void *b)
{
    const Debtor *one = a, *other = b;
    return (one->need_mib > other->need_mib) - (one->need_mib < other->need_mib);
}

int64_t banker_offer_mib(Banker *banker, const Lease *lease, int64_t need_mib)
{
    int64_t free_mib = node_free_mib(banker->node), offer_mib = free_mib;
    if (need_mib <= free_mib || free_mib <= 0)
        return offer_mib;

    /* Raises in this plan may spoil the order, which can only make an offer smaller. */
    if (banker->debtors.count == 0) {
        VEC_EACH(each, &banker->node->leases)
            VEC_PUSH(&banker->debtors, (Debtor){need_of(*each), *each});
        VEC_SORT(&banker->debtors, compare_needs);
    }
    VEC_EACH(debtor, &banker->debtors) {
        if (debtor->lease == lease)
            continue;
        offer_mib = MIN(offer_mib, free_mib - need_of(debtor->lease));
        free_mib += lease_mib(debtor->lease);
        if (need_mib <= free_mib || offer_mib <= 0)
            return offer_mib;
    }
    return 0;
}

void banker_free(Banker *banker)
{
    VEC_FREE(&banker->debtors);
}
