#include "place/round.h"

static void take_stock(Round *round)
{
    VEC_EACH(each, &round->node->leases) {
        const Lease *lease = *each;
        round->asking += lease->ask != ASK_NOTHING;
        round->scouts += lease->is_scout;
        round->overtakers += lease->overtook;
        round->elastic += lease->terms != TERMS_RESERVED;
        round->claimed_mib += MAX(lease->claim_mib, lease_mib(lease));
        round->surplus_mib +=
            lease->terms == TERMS_AUTO ? MAX(lease_mib(lease) - lease->claim_mib, 0) : 0;
        round->requested_mib += lease->terms == TERMS_AUTO ? lease_mib(lease) : lease->limit_mib;
        if (lease->terms != TERMS_RESERVED)
            round->idle_mib += MAX(lease_mib(lease) - lease_snug_mib(lease->used_mib), 0);
        if (lease->terms == TERMS_AUTO &&
            (!round->leader || lease->used_mib > round->leader->used_mib))
            round->leader = lease;
        round->is_lowering |= lease->is_lowering;
        if (lease->is_ending)
            round->returning_mib += lease_mib(lease);
        else
            round->lent_mib += lease->loan_mib;
    }
}

void plan(Node *node, const Waiting *waiting, int64_t now_ms, Plan *out)
{
    *out = (Plan){.orders = out->orders, .wake_ms = INT64_MAX};
    out->orders.count = 0;
    Round round = {.node = node, .now_ms = now_ms, .out = out, .banker = {node}};
    take_stock(&round);
    growth_plan(&round);
    starts_plan(&round, waiting);
    banker_free(&round.banker);
}

void plan_take_start(const Plan *decided, Node *node, Lease *lease, int64_t now_ms)
{
    const Applicant *job = &decided->start->first;
    *lease = (Lease){.owner = lease->owner,
                     .terms = job->terms,
                     .reserved = job->need,
                     .limit_mib = applicant_limit_mib(job, node),
                     .peak_mib = job->least_mib,
                     .forecast = job->forecast ?: lease->forecast,
                     .started_ms = now_ms,
                     .overtook = decided->passed != NULL,
                     .is_scout = decided->is_scout};
    lease->reserved.of[RESOURCE_MEMORY] = decided->start_mib;
    node_add(node, lease, now_ms);
    if (decided->passed && decided->delays)
        decided->passed->overtakes++;
}

void plan_free(Plan *decided)
{
    VEC_FREE(&decided->orders);
}
