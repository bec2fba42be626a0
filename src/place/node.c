#include "place/node.h"

enum { REFRESHES_PER_PLAN = 96, REMEMBERED_HOLDS = 64, REMEMBERED_STRANGERS = 4 };

#define LEAST_CAUTION 0.5
#define FIRST_CAUTION 1.0
#define MOST_CAUTION 3.0
/* A machine on which no job ever waits is not full. These shares of the jobs' time are aimed at;
 * the second is lower, since such waits may end in a restart. */
#define PACKED_WAITING_SHARE 0.1
#define AUTO_WAITING_SHARE 0.06
/* The change in caution, were all of a program's running jobs to end having done nothing but wait.
 */
#define CAUTION_GAIN 1.5

int64_t lease_waited_ms(const Lease *lease, int64_t now_ms)
{
    return lease->waited_ms + (lease_is_held(lease) ? now_ms - lease->held_ms : 0);
}

int64_t lease_worked_ms(const Lease *lease, int64_t now_ms)
{
    return MAX(now_ms - lease->started_ms - lease_waited_ms(lease, now_ms), 1);
}

static Evidence lease_evidence(const Node *node, const Lease *lease, int64_t now_ms)
{
    int64_t worked_ms = lease_worked_ms(lease, now_ms);
    double area =
        lease->trace.area + (double)lease->used_mib * (double)(worked_ms - lease->trace.length_ms);
    return (Evidence){.forecast = lease->forecast,
                      .limit_mib = lease->limit_mib,
                      .has_ceiling = lease->terms != TERMS_AUTO,
                      .worked_ms = worked_ms,
                      .mean_mib = area / (double)worked_ms,
                      .used_mib = lease->used_mib,
                      .peak_mib = lease->peak_mib,
                      .stranger_mib = node->stranger_mib};
}

static void set_claim(Lease *lease, int64_t claim_mib)
{
    claim_mib = MAX(claim_mib, lease->peak_mib);
    lease->claim_mib = MIN(lease_snug_mib(claim_mib), lease->limit_mib);
}

void node_add(Node *node, Lease *lease, int64_t now_ms)
{
    VEC_PUSH(&node->leases, lease);
    amounts_add(&node->reserved, &lease->reserved, 1);
    Forecast *forecast = lease->forecast;
    if (forecast) {
        lease->is_stranger =
            lease->terms == TERMS_AUTO && !forecast->finished && !forecast->running;
        forecast_note_start(forecast, now_ms);
    }
    lease->is_rerun = lease->peak_mib > lease->used_mib;
    Evidence evidence = lease_evidence(node, lease, now_ms);
    set_claim(lease, outlook_first_claim_mib(&evidence, now_ms));
    lease->outlook.fresh_until_ms = INT64_MIN;
}

void node_add_found(Node *node, Lease *lease, int64_t now_ms)
{
    node_add(node, lease, now_ms);
    lease->was_found = true;
    lease->is_lowering = lease->terms != TERMS_RESERVED;
    Lease **leases = node->leases.items;
    for (size_t i = node->leases.count - 1; i && leases[i - 1]->started_ms > lease->started_ms;
         i--) {
        leases[i] = leases[i - 1];
        leases[i - 1] = lease;
    }
}

void node_resize(Node *node, const Amounts *total)
{
    node->total = *total;
    VEC_EACH(each, &node->leases) {
        if ((*each)->terms == TERMS_AUTO)
            (*each)->limit_mib = MAX(total->of[RESOURCE_MEMORY], lease_mib(*each));
    }
}

void lease_set_others(Node *node, Lease *lease, const Amounts *amounts)
{
    int64_t mib = lease_mib(lease);
    amounts_add(&node->reserved, &lease->reserved, -1);
    lease->reserved = *amounts;
    lease->reserved.of[RESOURCE_MEMORY] = mib;
    amounts_add(&node->reserved, &lease->reserved, 1);
}

int64_t node_unclaimed_mib(const Node *node)
{
    int64_t unclaimed_mib = node->total.of[RESOURCE_MEMORY];
    VEC_EACH(each, &node->leases) {
        const Lease *lease = *each;
        int64_t claim_mib = MAX(lease->claim_mib, lease->ask == ASK_STEP ? lease->step_mib : 0);
        unclaimed_mib -= MAX(claim_mib, lease_mib(lease));
    }
    return unclaimed_mib;
}

/*
 * Forecasts err in ways that they cannot know, so the waiting that results steers the caution. Each
 * program has its own, or a steady batch would go on paying for an erratic one before it.
 */
static void learn_caution(const Lease *lease, int64_t now_ms)
{
    if (lease->terms == TERMS_RESERVED)
        return;
    Forecast *forecast = lease->forecast;
    double waited_ms = (double)lease_waited_ms(lease, now_ms);
    double share = waited_ms / (waited_ms + (double)lease_worked_ms(lease, now_ms));
    double aim = lease->terms == TERMS_PACKED ? PACKED_WAITING_SHARE : AUTO_WAITING_SHARE;
    double extra = forecast->extra_caution + CAUTION_GAIN * (share - aim) / (forecast->running + 1);
    forecast->extra_caution =
        MAX(MIN(extra, MOST_CAUTION - FIRST_CAUTION), LEAST_CAUTION - FIRST_CAUTION);
}

double node_caution(const Node *node)
{
    double extra = 0;
    int count = 0;
    VEC_EACH(each, &node->leases) {
        if ((*each)->terms != TERMS_RESERVED) {
            extra += (*each)->forecast->extra_caution;
            count++;
        }
    }
    return FIRST_CAUTION + extra / MAX(count, 1);
}

void node_remove(Node *node, Lease *lease, int64_t now_ms)
{
    size_t index = node->leases.count - 1;
    while (node->leases.items[index] != lease)
        index--;
    VEC_REMOVE(&node->leases, index);
    amounts_add(&node->reserved, &lease->reserved, -1);
    if (lease->forecast) {
        lease->forecast->running--;
        learn_caution(lease, now_ms);
    }
    if (lease->is_stranger)
        node->stranger_mib += ((double)lease->peak_mib - node->stranger_mib) / REMEMBERED_STRANGERS;
    node->last_end_ms = now_ms;
}

void node_free(Node *node)
{
    VEC_FREE(&node->leases);
    node->reserved = (Amounts){0};
}

void lease_resize(Node *node, Lease *lease, int64_t mib)
{
    node->reserved.of[RESOURCE_MEMORY] += mib - lease_mib(lease);
    lease->reserved.of[RESOURCE_MEMORY] = mib;
}

void lease_set_ask(Lease *lease, Ask ask, int64_t now_ms)
{
    if (!lease_is_held(lease) || ask < ASK_ROOM) {
        lease->waited_ms = lease_waited_ms(lease, now_ms);
        lease->held_ms = now_ms;
        lease->hold_is_told = false;
    }
    lease->ask = ask;
}

void lease_end_soon(Lease *lease, int64_t now_ms)
{
    lease_set_ask(lease, ASK_NOTHING, now_ms);
    lease->is_ending = true;
}

/* The first reading stands for the time before it too. */
static void note_use(Lease *lease, int64_t used_mib, int64_t now_ms)
{
    int64_t before_mib = lease->used_mib ? lease->used_mib : used_mib;
    trace_extend(&lease->trace, before_mib, lease_worked_ms(lease, now_ms));
    lease->used_mib = used_mib;
}

void lease_teach(Lease *lease, int64_t peak_mib, int64_t now_ms)
{
    note_use(lease, peak_mib, now_ms);
    forecast_learn(lease->forecast, &lease->trace, peak_mib);
}

static void note_lateness(Node *node, const LeaseReport *report)
{
    node->holds = MIN(node->holds + 1, REMEMBERED_HOLDS);
    spread_add(&node->late_mib, (double)MAX(report->used_mib - report->lease_mib, 0), node->holds);
}

void lease_report(Node *node, Lease *lease, const LeaseReport *report, int64_t now_ms)
{
    if (report->ask == ASK_ROOM && report->used_mib > lease->used_mib)
        note_lateness(node, report);
    note_use(lease, report->used_mib, now_ms);
    lease->peak_mib = MAX(lease->peak_mib, report->used_mib);
    lease->outlook.fresh_until_ms = INT64_MIN;
    if (lease->claim_mib < lease_snug_mib(lease->peak_mib))
        set_claim(lease, lease->peak_mib);
    if (lease->forecast)
        forecast_note_use(lease->forecast, report->used_mib, now_ms);

    if (report->confirms && lease->is_lowering) {
        lease->is_lowering = false;
        lease_resize(node, lease, MIN(report->lease_mib, lease_mib(lease)));
    }

    /* An ask that crossed with a raise has had its answer. */
    if (!lease->is_ending && report->lease_mib >= lease_mib(lease)) {
        lease_set_ask(lease, report->ask, now_ms);
        lease->step_mib = report->step_mib;
    }

    /* Growth that could not be held counts all the same, as does a lease from before a restart. */
    int64_t taken_mib = MIN(MAX(report->used_mib, report->lease_mib), lease->limit_mib);
    if (taken_mib > lease_mib(lease))
        lease_resize(node, lease, taken_mib);
}

void node_refresh(Node *node, int64_t now_ms)
{
    int refreshed = 0;
    for (size_t seen = 0; seen < node->leases.count && refreshed < REFRESHES_PER_PLAN; seen++) {
        node->next_refresh = (node->next_refresh + 1) % node->leases.count;
        Lease *lease = node->leases.items[node->next_refresh];
        if (lease->terms == TERMS_RESERVED || now_ms < lease->outlook.fresh_until_ms)
            continue;
        Evidence evidence = lease_evidence(node, lease, now_ms);
        outlook_compute(&lease->outlook, &evidence, now_ms);
        set_claim(lease, lease->outlook.claim_mib);
        refreshed++;
    }
}
