#include "pool/growth.h"

#include "job/memory.h"
#include "sys/clock.h"
#include "sys/resources.h"

enum { PRESSURE_CHECK_MS = 50, SHORT_RECHECK_MS = 250, LEAST_LOAN_MIB = 128 };

/* The fastest job takes 50 ms over the most, which is time enough for an answer. */
enum { LEAST_ROOM_MIB = 16, MOST_ROOM_MIB = 1024 };

typedef VEC(Slot *) SlotList;

static int64_t unclaimed_mib(const Pool *pool)
{
    return slots_unclaimed(pool).of[RESOURCE_MEMORY];
}

static void look_again_within(Pool *pool, int64_t delay_ms)
{
    Timer *timer = &pool->memory_timer;
    if (!timer->armed || timer->deadline_ms > clock_steady_ms() + delay_ms)
        loop_arm(pool->host.loop, timer, delay_ms);
}

static int64_t machine_spare_mib(Pool *pool)
{
    int64_t now_ms = clock_steady_ms();
    if (now_ms - pool->memory_checked_ms >= PRESSURE_CHECK_MS) {
        pool->memory_checked_ms = now_ms;
        pool->memory_spare_mib = memory_spare_mib("");
    }
    return pool->memory_spare_mib;
}

bool growth_machine_is_short(Pool *pool)
{
    if (machine_spare_mib(pool) > 0)
        return false;
    look_again_within(pool, SHORT_RECHECK_MS);
    return true;
}

static int compare_starts(const void *a, const void *b)
{
    const Slot *first = *(Slot *const *)a, *second = *(Slot *const *)b;
    if (first->started_ms != second->started_ms)
        return first->started_ms < second->started_ms ? -1 : 1;
    return first->number - second->number;
}

static bool is_waiting(const Slot *slot)
{
    return slot->wants_memory && !slot->order_due && !slot->is_ending;
}

static bool is_borrowing(const Slot *slot)
{
    return slot->loan_mib > 0 && !slot->is_ending;
}

/* From the job that has done most to the one that has done least. */
static SlotList list_slots(const Pool *pool, bool (*wanted)(const Slot *))
{
    SlotList slots = {0};
    MAP_EACH(entry, &pool->slots) {
        if (wanted(entry->value))
            VEC_PUSH(&slots, entry->value);
    }
    VEC_SORT(&slots, compare_starts);
    return slots;
}

int64_t growth_wanted_mib(const Pool *pool)
{
    int64_t wanted_mib = 0;
    MAP_EACH(entry, &pool->slots) {
        if (is_waiting(entry->value))
            wanted_mib += ((const Slot *)entry->value)->wanted_mib;
    }
    return wanted_mib;
}

/* A power of two, so that it seldom changes. */
int64_t growth_room_mib(const Pool *pool, const Slot *slot)
{
    int64_t spare_mib = slot->lacks_room ? 0 : unclaimed_mib(pool) - pool->wanted_mib;
    int64_t room_mib = MOST_ROOM_MIB;
    while (room_mib > spare_mib && room_mib >= LEAST_ROOM_MIB)
        room_mib /= 2;
    return room_mib >= LEAST_ROOM_MIB ? room_mib : 0;
}

void growth_note_usage(Pool *pool, Slot *slot, const Job *job)
{
    int64_t used_mib = ad_get_int(job->ad, "MemoryUsage", 0);
    slot->is_near_limit = slot->may_grow && used_mib >= slot->amounts.of[RESOURCE_MEMORY] / 4;
    pool->rooms_due |= slot->is_near_limit;
}

void growth_send_rooms(Pool *pool)
{
    pool->rooms_due = false;
    MAP_EACH(entry, &pool->slots) {
        Slot *slot = entry->value;
        if (slot->may_grow && slot->is_near_limit && !slot->order_due && !slot->is_ending &&
            slot->room_mib != growth_room_mib(pool, slot))
            slot_send_room(pool, slot);
    }
}

/* Memory that will be free in a moment. */
static int64_t returning_mib(const Pool *pool)
{
    int64_t sum = 0;
    MAP_EACH(entry, &pool->slots) {
        const Slot *slot = entry->value;
        if (slot->number && slot->is_ending && slot->stops_fast)
            sum += slot->amounts.of[RESOURCE_MEMORY];
    }
    return sum;
}

static void evict_borrower(Pool *pool, Slot *slot, const char *reason)
{
    Entry entry;
    Site site = pool_site(pool);
    slot->is_ending = slot->stops_fast = true;
    if (!queue_load(pool, slot->run.job, &entry))
        return;
    job_vacate(&entry.job, REASON_VACATE_UNSPECIFIED, str_from(reason));
    queue_save(pool, &site, &entry);
}

bool growth_call_in_loans(Pool *pool, int64_t short_mib)
{
    AUTO_VEC SlotList borrowers = list_slots(pool, is_borrowing);
    int64_t lent_mib = 0;
    VEC_EACH(slot, &borrowers)
        lent_mib += (*slot)->loan_mib;
    short_mib -= returning_mib(pool);
    if (short_mib > lent_mib || borrowers.count == 0)
        return false;

    for (; short_mib > 0 && borrowers.count; borrowers.count--) {
        short_mib -= VEC_LAST(&borrowers)->amounts.of[RESOURCE_MEMORY];
        evict_borrower(pool, VEC_LAST(&borrowers),
                       "The memory that the job had borrowed is needed by another");
    }
    return true;
}

static void refuse(Pool *pool, Slot *slot)
{
    slot->is_ending = slot->stops_fast = pool->schedule_due = true;
    engine_stop(pool->local, slot->run, STOP_NO_MEMORY);
}

/* Loans are small, so that little is lent that is not used; a job may have many. */
static bool lend(Pool *pool, const Site *site, Slot *slot, Job *job)
{
    int64_t has_mib = slot->amounts.of[RESOURCE_MEMORY];
    int64_t loan_mib = MAX(slot->used_mib - has_mib, 0) + MAX(has_mib / 4, LEAST_LOAN_MIB);
    int64_t spare_mib = unclaimed_mib(pool) - growth_wanted_mib(pool) + slot->wanted_mib;
    int64_t machine_mib = machine_spare_mib(pool);
    loan_mib = MIN(loan_mib, MIN(spare_mib, machine_mib));
    if (loan_mib <= 0 || !job_is_helped_by_slot(site, job, has_mib + loan_mib, slot->used_mib))
        return false;
    job_borrow(site, job, loan_mib);
    slot_add_memory(pool, slot, loan_mib);
    slot->loan_mib += loan_mib;
    return true;
}

/* Answers the job, unless it has a step to take and must wait for the room. */
static void try_to_answer(Pool *pool, Slot *slot)
{
    Entry entry;
    if (!queue_load(pool, slot->run.job, &entry))
        return;
    Site site = pool_site(pool);
    MemoryStep step;
    bool has_step = !slot->loan_mib && job_find_step(&site, &entry.job, slot->used_mib, &step);

    if (has_step && pool->settings->grows_in_place) {
        slot->wanted_mib = step.slot_mib - slot->amounts.of[RESOURCE_MEMORY];
        slot->lacks_room = slot->wanted_mib > 0 && slot->wanted_mib > unclaimed_mib(pool);
        if (slot->lacks_room && !job_may_wait(&entry.job))
            slot->deadline_ms = 0;
        if (slot->lacks_room)
            return;
        job_grow(&site, &entry.job, &step);
        slot_add_memory(pool, slot, slot->wanted_mib);
    } else if (has_step || !pool->settings->lends_memory || !lend(pool, &site, slot, &entry.job)) {
        refuse(pool, slot);
        return;
    }
    queue_save(pool, &site, &entry);
    slot_order_change(pool, slot->run.job);
}

/* The most that could come free while those who wait stay paused. */
static int64_t attainable_mib(const Pool *pool, const SlotList *waiting)
{
    int64_t attainable = pool->settings->machine.total.of[RESOURCE_MEMORY];
    VEC_EACH(slot, waiting)
        attainable -= (*slot)->amounts.of[RESOURCE_MEMORY];
    return attainable;
}

/*
 * When time is up for any job, or none could ever be answered, the one that has done least
 * restarts. The others then try again with what it leaves.
 */
static void break_impasse(Pool *pool, const SlotList *waiting)
{
    int64_t deadline_ms = INT64_MAX, least_wanted_mib = INT64_MAX;
    VEC_EACH(slot, waiting) {
        deadline_ms = MIN(deadline_ms, (*slot)->deadline_ms);
        least_wanted_mib = MIN(least_wanted_mib, (*slot)->wanted_mib);
    }
    if (growth_call_in_loans(pool, least_wanted_mib - unclaimed_mib(pool)) ||
        returning_mib(pool) > 0)
        return;

    int64_t left_ms = deadline_ms - clock_steady_ms();
    if (left_ms > 0 && least_wanted_mib <= attainable_mib(pool, waiting))
        look_again_within(pool, left_ms);
    else
        refuse(pool, VEC_LAST(waiting));
}

static void watch_loans(Pool *pool)
{
    AUTO_VEC SlotList borrowers = list_slots(pool, is_borrowing);
    if (borrowers.count == 0)
        return;
    if (returning_mib(pool) == 0 && (unclaimed_mib(pool) < 0 || growth_machine_is_short(pool)))
        evict_borrower(pool, VEC_LAST(&borrowers),
                       "The machine is short of the memory that the job had borrowed");
    look_again_within(pool, PRESSURE_CHECK_MS);
}

void growth_work(Pool *pool)
{
    pool->memory_due = false;
    AUTO_VEC SlotList asking = list_slots(pool, is_waiting);
    VEC_EACH(slot, &asking)
        try_to_answer(pool, *slot);

    AUTO_VEC SlotList waiting = list_slots(pool, is_waiting);
    if (waiting.count)
        break_impasse(pool, &waiting);
    watch_loans(pool);
    pool->wanted_mib = growth_wanted_mib(pool);
    pool->rooms_due = true;
}

void growth_ask(Pool *pool, Slot *slot, const RunReport *report)
{
    /* It was given more, and a crash kept it from hearing so. */
    if (report->claim_mib < slot->amounts.of[RESOURCE_MEMORY]) {
        slot_order_change(pool, slot->run.job);
        return;
    }
    if (!slot->wants_memory)
        slot->deadline_ms = clock_steady_ms() + pool->settings->grow_wait_s * 1000;
    slot->wants_memory = slot->is_near_limit = pool->memory_due = true;
    slot->used_mib = report->used_mib;
    slot->wanted_mib = 0;
}
