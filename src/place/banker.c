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

static bool is_nearest_its_claim(const Node *node, int64_t need_mib)
{
    VEC_EACH(each, &node->leases) {
        if (need_of(*each) > 0 && need_of(*each) < need_mib)
            return false;
    }
    return true;
}

/* For jobs whose guards are late, and stop them past their leases. */
static int64_t cushion_mib(const Node *node)
{
    return 12 + node->total.of[RESOURCE_MEMORY] / 256;
}

int64_t banker_offer_mib(Banker *banker, const Lease *lease, int64_t need_mib)
{
    const Node *node = banker->node;
    bool is_within_claim = lease && need_mib <= need_of(lease);
    if (node_free_mib(node) <= 0 || (is_within_claim && is_nearest_its_claim(node, need_mib)))
        return node_free_mib(node);
    int64_t free_mib = node_free_mib(node) - cushion_mib(node), offer_mib = free_mib;
    if (need_mib <= node_free_mib(node))
        return MAX(offer_mib, need_mib);
    if (free_mib <= 0)
        return 0;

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
    return need_mib <= free_mib + cushion_mib(node) ? offer_mib : 0; /* alone, it needs none */
}

void banker_free(Banker *banker)
{
    VEC_FREE(&banker->debtors);
}
