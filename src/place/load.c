#include "place/load.h"

#include <math.h>

/* Beyond its use, a job is counted for what the least lease adds to that. */
enum { SLACK_MIB = OVERSHOOT_MIB + 1 };

static int tier_of(const Load *load, int64_t claim_mib)
{
    int tier = 0;
    while (tier < LOAD_TIERS - 1 && claim_mib <= load->total_mib >> (tier + 1))
        tier++;
    return tier;
}

static void add(Outlook *restrict sum, const Outlook *restrict part)
{
    for (int h = 0; h < HORIZONS; h++) {
        sum->mean_mib[h] += part->mean_mib[h] * (1 + part->shared_error);
        sum->variance[h] += part->variance[h];
        sum->need_mib[h] = MIN(sum->need_mib[h], part->need_mib[h]);
    }
}

void load_sum(Load *load, const Node *node, LoadScope scope)
{
    *load = (Load){.caution = node_caution(node),
                   .total_mib = node->total.of[RESOURCE_MEMORY],
                   .fresh_until_ms = INT64_MAX};
    for (int tier = 0; tier < LOAD_TIERS; tier++) {
        for (int h = 0; h < HORIZONS; h++)
            load->tiers[tier].need_mib[h] = INFINITY;
    }

    int64_t fixed_mib = 0, ours_mib = 0;
    VEC_EACH(each, &node->leases) {
        const Lease *lease = *each;
        ours_mib += lease->terms == TERMS_RESERVED ? lease_mib(lease) : lease->used_mib;
        if (scope == LOAD_IN_TURN && lease->overtook)
            continue;
        if (lease->terms == TERMS_RESERVED || lease->outlook.claim_mib == 0) {
            fixed_mib += lease_mib(lease);
        } else {
            add(&load->tiers[tier_of(load, lease->claim_mib)], &lease->outlook);
            fixed_mib += SLACK_MIB;
        }
        if (lease->terms != TERMS_RESERVED)
            load->fresh_until_ms = MIN(load->fresh_until_ms, lease->outlook.fresh_until_ms);
    }
    load->room_mib = MIN(load->total_mib, node->spare_mib + ours_mib) - fixed_mib;
    for (int tier = 1; tier < LOAD_TIERS; tier++)
        add(&load->tiers[tier], &load->tiers[tier - 1]);
}

bool load_admits(const Load *load, const Outlook *job)
{
    double room_mib = (double)load->room_mib;
    for (int tier = tier_of(load, job->claim_mib); tier < LOAD_TIERS; tier++) {
        const Outlook *sum = &load->tiers[tier];
        for (int h = 0; h < HORIZONS && isfinite(job->need_mib[h]); h++) {
            double mib = sum->mean_mib[h] + job->mean_mib[h] * (1 + job->shared_error) +
                         MIN(sum->need_mib[h], job->need_mib[h]);
            if (mib + load->caution * sqrtf(sum->variance[h] + job->variance[h]) > room_mib)
                return false;
        }
    }
    return true;
}
