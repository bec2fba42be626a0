/* The waiting jobs' side of a plan: which one starts, if any, and with what lease. */
#include "place/load.h"
#include "place/round.h"

enum {
    OVERTAKES_ALLOWED = 4,
    MOST_TRIED = 32, /* of the shapes that fit but for the forecast, safety or their turn */
    LEAST_RECHECK_MS = 10,
    SCOUT_LEASES_PER_REQUEST = 10,
};

typedef struct {
    Round *round;
    Amounts room; /* with the memory that trimming would free */
    bool wants_trim;
    bool has_load;
    Load load;
} Search;

static Evidence evidence_of(const Node *node, const Applicant *job)
{
    return (Evidence){.forecast = job->forecast,
                      .limit_mib = applicant_limit_mib(job, node),
                      .has_ceiling = job->terms != TERMS_AUTO,
                      .peak_mib = job->least_mib,
                      .stranger_mib = node->stranger_mib};
}

static const Load *load_of(Search *search)
{
    Round *round = search->round;
    if (!search->has_load) {
        round_refresh(round);
        load_sum(&search->load, round->node, LOAD_ALL);
        round_wake_by(round, MAX(search->load.fresh_until_ms, round->now_ms + LEAST_RECHECK_MS));
    }
    search->has_load = true;
    return &search->load;
}

/* While memory is plentiful, a job gets a lease that it will seldom have to ask beyond. */
static int64_t ample_mib(const Search *search, const Applicant *job, int64_t offer_mib)
{
    int64_t share_mib = offer_mib / 2 / MAX(search->room.of[RESOURCE_CPUS], 1);
    int64_t usual_mib = MAX(job->need.of[RESOURCE_MEMORY], USUAL_QUANTUM_MIB);
    return MIN(share_mib, MIN(applicant_limit_mib(job, search->round->node), usual_mib));
}

/*
 * A request is all that is known of a new program, and is mostly far too high. So its first job may
 * start on the banker's word alone, and the rest go by what that one shows.
 */
static bool may_scout(const Round *round, const Applicant *job)
{
    return job->terms == TERMS_PACKED && !job->forecast->finished && !job->forecast->running &&
           round->scouts < FIRST_FEW;
}

/* Sets `start_mib` if the job may start. */
static Obstacle try_memory(Search *search, const Applicant *job)
{
    Round *round = search->round;
    const Node *node = round->node;
    int64_t total_mib = node->total.of[RESOURCE_MEMORY];
    int64_t unclaimed_mib = total_mib - round->claimed_mib - round->wanted_mib;
    Evidence evidence = evidence_of(node, job);
    int64_t claim_mib = lease_snug_mib(outlook_first_claim_mib(&evidence, round->now_ms));
    claim_mib = MIN(claim_mib, evidence.limit_mib);

    /* With room for every claim there is nothing to weigh, and the job need never ask. */
    if (claim_mib <= unclaimed_mib || claim_mib == 0) {
        round->out->start_mib = MAX(claim_mib, ample_mib(search, job, unclaimed_mib));
        return OBSTACLE_NONE;
    }

    Outlook outlook;
    int64_t least_mib = claim_mib;
    if (job->terms == TERMS_RESERVED) {
        outlook_flat(&outlook, (double)claim_mib, claim_mib);
    } else {
        outlook_compute(&outlook, &evidence, round->now_ms);
        least_mib = MIN(lease_snug_mib((int64_t)outlook.mean_mib[0]), claim_mib);
        if (job->forecast->running && !job->forecast->finished)
            round_wake_by(round, outlook.fresh_until_ms);
    }
    /* Caution must not shut out for ever a job with no request that would most likely fit. */
    bool likely_fits = job->terms == TERMS_AUTO &&
                       lease_snug_mib(outlook_likely_peak_mib(&evidence, round->now_ms)) <=
                           unclaimed_mib + round->surplus_mib;
    bool is_scout = may_scout(round, job);
    if (!load_admits(load_of(search), &outlook) && !likely_fits && !is_scout)
        return OBSTACLE_FORECAST;
    if (is_scout)
        least_mib = MIN(lease_snug_mib(claim_mib / SCOUT_LEASES_PER_REQUEST), claim_mib);
    int64_t offer_mib =
        banker_offer_start_mib(&round->banker, job->terms, claim_mib, outlook.top_mib) -
        round->wanted_mib;
    if (offer_mib < least_mib) {
        search->wants_trim = true;
        return OBSTACLE_SAFETY;
    }
    round->out->is_scout = is_scout;
    round->out->start_mib = MAX(least_mib, ample_mib(search, job, offer_mib));
    return OBSTACLE_NONE;
}

static Obstacle try_first(Search *search, const Applicant *job)
{
    Amounts least = applicant_least(job);
    if (!amounts_fit(&least, &search->room))
        return OBSTACLE_RESOURCES;
    return try_memory(search, job);
}

static Amounts likely_need(const Round *round, const Applicant *job)
{
    Amounts need = job->need;
    if (job->terms != TERMS_RESERVED) {
        Evidence evidence = evidence_of(round->node, job);
        need.of[RESOURCE_MEMORY] = outlook_likely_peak_mib(&evidence, round->now_ms);
    }
    return need;
}

/*
 * What overtakers may take, such that the first job can still start as soon as the jobs that were
 * ahead of it have ended. Once those have, it is nothing, whatever the forecasts say.
 */
static Amounts room_behind(const Round *round, const Applicant *first)
{
    Amounts room = round->node->total, need = likely_need(round, first);
    bool any_ahead = false;
    VEC_EACH(each, &round->node->leases) {
        any_ahead |= !(*each)->overtook;
        if ((*each)->overtook)
            amounts_add(&room, &(*each)->reserved, -1);
    }
    amounts_add(&room, &need, -1);
    for (int i = 0; i < MAX_RESOURCES; i++) {
        if (need.of[i] == 0)
            room.of[i] = INT64_MAX;
        else if (room.of[i] < 0 || !any_ahead)
            return (Amounts){0};
    }
    return room;
}

/* Were more let past it then, its program would run ever fewer at a time. */
static bool waits_only_for_overtakers(const Round *round, const Applicant *first)
{
    if (!round->overtakers || round->out->obstacle != OBSTACLE_FORECAST ||
        first->terms == TERMS_RESERVED)
        return false;
    Load load;
    Outlook outlook;
    Evidence evidence = evidence_of(round->node, first);
    load_sum(&load, round->node, LOAD_IN_TURN);
    outlook_compute(&outlook, &evidence, round->now_ms);
    return load_admits(&load, &outlook);
}

static void try_to_overtake(Search *search, const Waiting *waiting, Shape *first)
{
    Round *round = search->round;
    Amounts room = search->room;
    if (!amounts_fit(&waiting->root->least, &room))
        return;
    Amounts behind = room_behind(round, &first->first);
    bool may_delay = first->overtakes < OVERTAKES_ALLOWED;
    if (!may_delay && waits_only_for_overtakers(round, &first->first))
        return;
    for (int i = 0; !may_delay && i < MAX_RESOURCES; i++)
        room.of[i] = MIN(room.of[i], behind.of[i]);

    Shape *shape = first;
    for (int i = 0; i < MOST_TRIED && (shape = waiting_next_fitting(waiting, shape, &room)); i++) {
        Amounts need = likely_need(round, &shape->first);
        bool delays = !amounts_fit(&need, &behind);
        if ((may_delay || !delays) && try_memory(search, &shape->first) == OBSTACLE_NONE) {
            round->out->start = shape;
            round->out->passed = first;
            round->out->delays = delays;
            return;
        }
    }
}

/* If only memory keeps the first job waiting, takes back what can be. Returns whether to await it.
 */
static bool reclaim_for(Search *search, Shape *first)
{
    Round *round = search->round;
    Amounts need = likely_need(round, &first->first);
    int64_t short_mib = need.of[RESOURCE_MEMORY] - search->room.of[RESOURCE_MEMORY];
    need.of[RESOURCE_MEMORY] = 0;
    if (!amounts_fit(&need, &search->room))
        return false;
    if (search->wants_trim && round_trim(round, true))
        return true;
    if (short_mib <= 0 || !round_call_in_loans(round, short_mib))
        return false;
    round->out->favour = first->first.is_favoured ? NULL : first;
    return true;
}

void starts_plan(Round *round, const Waiting *waiting)
{
    const Node *node = round->node;
    Plan *out = round->out;
    Shape *first = waiting_first(waiting);
    if (!first)
        return;
    if (first->first.is_unslotted) {
        out->start = first;
    } else if (node->is_closed) {
        out->obstacle = OBSTACLE_CLOSED;
    } else if (node->spare_mib <= 0) {
        out->obstacle = OBSTACLE_MACHINE_SHORT;
        out->watches_machine = true;
    } else if (round->elastic_waits) {
        out->obstacle = OBSTACLE_GROWTH;
    }
    if (out->start || out->obstacle)
        return;

    Search search; /* not zeroed: its load is large, and seldom needed */
    search.round = round;
    search.wants_trim = search.has_load = false;
    search.room = node->total;
    amounts_add(&search.room, &node->reserved, -1);
    search.room.of[RESOURCE_MEMORY] += round->idle_mib - round->wanted_mib;

    out->obstacle = try_first(&search, &first->first);
    if (out->obstacle == OBSTACLE_NONE)
        out->start = first;
    else if (!reclaim_for(&search, first) && !first->first.is_favoured)
        try_to_overtake(&search, waiting, first);
    if (!out->start && search.wants_trim)
        round_trim(round, true);
}
