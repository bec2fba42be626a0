#include "place/banker.h"

#include <math.h>

enum { LEAST_CUSHION_MIB = 4, LEAST_LATENESS_MIB = 12, LATENESS_DEVIATIONS = 3 };

/* Of a job that has no ceiling, and so no promise for a cushion to keep. */
#define AMPLE_SLACK_MIB INT32_MAX

static int64_t need_of(const Lease *lease)
{
    return lease->is_ending ? 0 : MAX(lease->claim_mib - lease_mib(lease), 0);
}

/* The part of its claim that a job is unlikely to want. `top_mib` is 0 if nothing is known. */
static int64_t slack_mib(Terms terms, int64_t claim_mib, int64_t top_mib)
{
    if (terms == TERMS_AUTO)
        return AMPLE_SLACK_MIB;
    return top_mib ? MAX(claim_mib - top_mib, 0) : 0;
}

static int64_t slack_of(const Lease *lease)
{
    return slack_mib(lease->terms, lease->claim_mib, lease->outlook.top_mib);
}

static int compare_needs(const void *a, const void *b)
{
    const Debtor *one = a, *other = b;
    return (one->need_mib > other->need_mib) - (one->need_mib < other->need_mib);
}

/* The other jobs that may yet grow. */
typedef struct {
    int count;
    int64_t need_mib;
    int64_t least_need_mib;
} Rivals;

static Rivals count_rivals(const Node *node, const Lease *lease)
{
    Rivals rivals = {.least_need_mib = INT64_MAX};
    VEC_EACH(each, &node->leases) {
        int64_t need_mib = need_of(*each);
        if (*each == lease || need_mib == 0)
            continue;
        rivals.count++;
        rivals.need_mib += need_mib;
        rivals.least_need_mib = MIN(rivals.least_need_mib, need_mib);
    }
    return rivals;
}

/* What must be free beyond a job's need, since its rivals may be stopped past their leases. */
static int64_t cushion_mib(const Node *node, Rivals rivals, int64_t slack)
{
    double count = rivals.count;
    double late_mib = LEAST_LATENESS_MIB + count * node->late_mib.mean +
                      LATENESS_DEVIATIONS * sqrt(count * node->late_mib.variance);
    int64_t least_mib = LEAST_CUSHION_MIB + node->total.of[RESOURCE_MEMORY] / 256;
    return MIN(least_mib + MAX((int64_t)late_mib - slack, 0), rivals.need_mib);
}

static int64_t offer_mib(Banker *banker, const Lease *lease, int64_t need_mib, int64_t slack,
                         Rivals rivals)
{
    const Node *node = banker->node;
    int64_t free_mib = node_free_mib(node), most_mib = free_mib;
    int64_t usable_mib = free_mib - cushion_mib(node, rivals, slack);
    if (need_mib <= usable_mib)
        return usable_mib;

    /* Raises in this plan may spoil the order, which can only make an offer smaller. */
    if (banker->debtors.count == 0) {
        VEC_EACH(each, &node->leases)
            VEC_PUSH(&banker->debtors, (Debtor){need_of(*each), *each});
        VEC_SORT(&banker->debtors, compare_needs);
    }
    VEC_EACH(debtor, &banker->debtors) {
        const Lease *next = debtor->lease;
        if (next == lease)
            continue;
        rivals.count -= need_of(next) > 0;
        rivals.need_mib -= need_of(next);
        Rivals with_asker = {rivals.count + 1, rivals.need_mib + need_mib};
        most_mib =
            MIN(most_mib, free_mib - need_of(next) - cushion_mib(node, with_asker, slack_of(next)));
        free_mib += lease_mib(next);
        if (most_mib <= 0 || need_mib + cushion_mib(node, rivals, slack) <= free_mib)
            return most_mib;
    }
    return 0;
}

int64_t banker_offer_raise_mib(Banker *banker, const Lease *lease, int64_t claim_mib)
{
    int64_t need_mib = claim_mib - lease_mib(lease);
    Rivals rivals = count_rivals(banker->node, lease);
    if (need_mib <= need_of(lease) && need_mib <= rivals.least_need_mib)
        return node_free_mib(banker->node);
    return offer_mib(banker, lease, need_mib, slack_of(lease), rivals);
}

int64_t banker_offer_start_mib(Banker *banker, Terms terms, int64_t claim_mib, int64_t top_mib)
{
    return offer_mib(banker, NULL, claim_mib, slack_mib(terms, claim_mib, top_mib),
                     count_rivals(banker->node, NULL));
}

void banker_free(Banker *banker)
{
    VEC_FREE(&banker->debtors);
}
