/* What a guard says of memory, in a plan's terms; and what a plan says, in a guard's and a job's.
 */
#include "job/memory.h"
#include "classad/lines.h"
#include "engine/slots/slot.h"

/* The fastest job takes 50 ms over the most, which is time enough for an answer. */
enum { LEAST_ROOM_MIB = 16, MOST_ROOM_MIB = 1024 };

/* A power of two, so that it seldom changes. */
static int64_t shared_room_mib(const Node *node)
{
    int64_t unclaimed_mib = node_unclaimed_mib(node), room_mib = MOST_ROOM_MIB;
    while (room_mib > unclaimed_mib && room_mib >= LEAST_ROOM_MIB)
        room_mib /= 2;
    return room_mib >= LEAST_ROOM_MIB ? room_mib : 0;
}

/* A run that was found, and has no lease, may have a guard too old to be told that room is gone. */
static int64_t room_mib(const Slot *slot, int64_t shared_mib)
{
    const Lease *lease = &slot->lease;
    bool may_be_deaf = lease->was_found && lease->terms == TERMS_RESERVED;
    return lease_is_held(lease) || lease->is_lowering || may_be_deaf ? 0 : shared_mib;
}

int64_t slot_room_mib(const Slot *slot)
{
    return slot->may_grow ? room_mib(slot, shared_room_mib(slot->node)) : 0;
}

static void send_lease(Slot *slot, int64_t mib, bool is_shrink)
{
    slot->lease_mib = mib;
    slot->room_mib = slot_room_mib(slot);
    engine_set_lease(slot->engine, slot->run, (LeaseOrder){mib, slot->room_mib, is_shrink});
}

void slots_send_rooms(Node *node)
{
    int64_t shared_mib = -1;
    VEC_EACH(lease, &node->leases) {
        Slot *slot = (*lease)->owner;
        if (!slot->may_grow || !slot->is_near_limit || slot->is_stopping || (*lease)->is_ending)
            continue;
        shared_mib = shared_mib < 0 ? shared_room_mib(node) : shared_mib;
        int64_t mib = room_mib(slot, shared_mib);
        if (mib != slot->room_mib)
            engine_set_lease(slot->engine, slot->run, (LeaseOrder){.room_mib = mib});
        slot->room_mib = mib;
    }
}

static void note_nearness(Slot *slot, int64_t used_mib)
{
    slot->is_near_limit |= used_mib >= slot->limit_mib / 4;
}

/* Growth that could not be held has raised the lease, and the guard must go by the same figure. */
static void report(Slot *slot, const LeaseReport *news, int64_t now_ms)
{
    Lease *lease = &slot->lease;
    lease_report(slot->node, lease, news, now_ms);
    note_nearness(slot, news->used_mib);
    if (lease->terms == TERMS_RESERVED || lease->is_lowering)
        return;
    if (news->confirms)
        slot->lease_mib = news->lease_mib;
    if (lease_mib(lease) > slot->lease_mib)
        send_lease(slot, lease_mib(lease), false);
}

void slot_take_lease_report(Slot *slot, const RunReport *run_report, int64_t now_ms)
{
    const Lease *lease = &slot->lease;
    if (lease->terms == TERMS_RESERVED)
        return;
    LeaseReport news = {run_report->lease.used_mib, run_report->lease.lease_mib,
                        .step_mib = lease->step_mib, .confirms = run_report->lease.confirms};
    news.ask = lease->ask >= ASK_STEP                                 ? lease->ask
               : run_report->lease.is_held                            ? ASK_ROOM
               : run_report->lease.is_near || lease->ask == ASK_AHEAD ? ASK_AHEAD
                                                                      : ASK_NOTHING;
    report(slot, &news, now_ms);
}

void slot_note_usage(Slot *slot, const Job *job, int64_t now_ms)
{
    int64_t peak_mib = ad_get_int(job->ad, "MemoryUsage", 0);
    note_nearness(slot, peak_mib);
    if (slot->lease.terms == TERMS_RESERVED && slot->lease.forecast)
        forecast_note_use(slot->lease.forecast, peak_mib, now_ms);
}

/* The rule that fired then ends the run. */
static void refuse(Slot *slot, int64_t now_ms)
{
    slot->is_stopping = slot->stops_fast = true;
    lease_end_soon(&slot->lease, now_ms);
    engine_stop(slot->engine, slot->run, STOP_NO_MEMORY);
}

bool slot_take_ask(Slot *slot, const Site *site, Job *job, const RunReport *ask, int64_t now_ms)
{
    const Lease *lease = &slot->lease;
    if (slot->is_stopping || lease->is_ending)
        return false;

    /* It was given more, and a crash kept it from hearing so. */
    if (ask->claim_mib < job->state.limit_mib)
        return true;

    MemoryStep step;
    LeaseReport news = {ask->used_mib, lease_mib(lease), ASK_LOAN};
    bool has_step = !job->state.loan_mib && job_find_step(site, job, ask->used_mib, &step);
    slot->is_asking = slot->is_near_limit = true;
    if (has_step && lease->terms == TERMS_AUTO) {
        news.ask = lease_is_held(lease)               ? lease->ask
                   : step.slot_mib > lease_mib(lease) ? ASK_AHEAD
                                                      : ASK_NOTHING;
        report(slot, &news, now_ms);
        return job_grow(site, job, &step);
    }
    if (has_step && site->grows_in_place) {
        buf_clear(&slot->step);
        ad_store(&slot->step, step.changes);
        news.ask = ASK_STEP;
        news.step_mib = step.slot_mib;
    } else if (has_step || !site->lends || lease->terms == TERMS_AUTO ||
               !job_is_helped_by_slot(site, job, slot->node->total.of[RESOURCE_MEMORY],
                                      ask->used_mib)) {
        refuse(slot, now_ms);
        return false;
    }
    report(slot, &news, now_ms);
    return false;
}

bool slot_obey(Slot *slot, const Order *order, int64_t now_ms)
{
    switch (order->kind) {
    case ORDER_GROW:
        if (slot->lease.terms != TERMS_RESERVED)
            send_lease(slot, order->lease_mib, false);
        return order->answers < ASK_STEP;
    case ORDER_SHRINK:
        send_lease(slot, order->lease_mib, true);
        return true;
    case ORDER_HOLD:
        if (slot->lease.ask == ASK_STEP && !slot->may_wait)
            refuse(slot, now_ms);
        return true;
    case ORDER_EVICT:
        slot->stops_fast = true;
        if (order->why != EVICT_NO_ROOM || order->answers < ASK_STEP)
            return false;
        refuse(slot, now_ms);
    }
    return true;
}

static void evict(const Slot *slot, const Site *site, Job *job, Eviction why)
{
    static const char *const reasons[] = {
        [EVICT_NO_ROOM] = "The job waited for memory, and no room came",
        [EVICT_LOAN_NEEDED] = "The memory that the job had borrowed is needed by another",
        [EVICT_LOAN_SHORT] = "The machine is short of the memory that the job had borrowed",
        [EVICT_MACHINE_SHORT] = "The machine ran short of memory, and this job had done least",
        [EVICT_LONG_WAIT] = "Jobs had waited too long for memory, and this one had done least",
    };
    if (!job_vacate(site, job, REASON_VACATE_UNSPECIFIED, str_from(reasons[why])) ||
        job->state.loan_mib)
        return;
    job_give_up_lease(job, slot->lease.peak_mib, slot->lease.terms == TERMS_PACKED);
    job->state.retries++;
}

void slot_obey_with_job(Slot *slot, const Site *site, Job *job, const Order *order)
{
    int64_t limit_mib = slot->lease.limit_mib;
    if (order->kind == ORDER_EVICT)
        evict(slot, site, job, order->why);
    else if (order->answers == ASK_LOAN)
        job_borrow(site, job, limit_mib - job->state.limit_mib);
    else
        job_grow(site, job,
                 &(MemoryStep){ad_load(job->ad->arena, buf_str(&slot->step), job->ad), limit_mib});
}

/* A program that failed may not have run its course. */
bool slot_teach(Slot *slot, const Job *job, const RunReport *end, int64_t now_ms)
{
    Lease *lease = &slot->lease;
    const Ad *ad = job->ad;
    if (!lease->forecast || end->ending != ENDED_BY_EXIT || end->exit_signal ||
        end->exit_code != job_success_code(ad) || ad_get_bool(ad, ATTR_SKIPPED, false))
        return false;
    if (slot->node && lease->terms != TERMS_RESERVED && !lease->was_found) {
        lease_teach(lease, ad_get_int(ad, "MemoryUsage", 1), now_ms);
        return true;
    }
    double run_s = ad_get_real(ad, "LastRemoteWallClockTime", 0);
    return forecast_learn_timeline(lease->forecast,
                                   str_from(ad_get_string(ad, "MemoryTimeline", "")),
                                   (int64_t)(run_s * 1000));
}
