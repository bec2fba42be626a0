#include "pool/schedule.h"

#include "pool/autosize.h"
#include "pool/growth.h"
#include "pool/shapes.h"
#include "pool/slots.h"
#include "sys/clock.h"

#include <unistd.h>

enum { OVERTAKES_ALLOWED = 4, STARTS_PER_TURN = 256, SPARE_DESCRIPTORS = 24 };

typedef struct {
    Shape *first;   /* of those that take a slot */
    Shape *fitting; /* the first that could start now */
} Candidates;

static bool fits_now(const Pool *pool, const Shape *shape, const Amounts *room)
{
    if (shape->unslotted)
        return true;
    return pool->settings->uses_slurm ? engine_has_room(pool->slurm)
                                      : amounts_fit(&shape->need, room);
}

/* Whether `waiting` could still start as soon as the jobs that were ahead of it have ended. */
static bool leaves_room_for(const Pool *pool, const Shape *waiting, const Shape *overtaker)
{
    Amounts room = pool->settings->machine.total;
    amounts_add(&room, &overtaker->need, -1);
    MAP_EACH(entry, &pool->slots) {
        const Slot *slot = entry->value;
        if (slot->overtook)
            amounts_add(&room, &slot->amounts, -1);
    }
    return amounts_fit(&waiting->need, &room);
}

static bool may_start_before(const Pool *pool, const Shape *shape, const Shape *first)
{
    return shape->unslotted || !first || shape == first ||
           (!first->is_favoured &&
            (first->overtakes < OVERTAKES_ALLOWED || leaves_room_for(pool, first, shape)));
}

static Candidates find_candidates(const Pool *pool, const Amounts *room)
{
    Candidates found = {0};
    MAP_EACH(entry, &pool->shapes) {
        Shape *shape = entry->value;
        if (!shape->unslotted && (!found.first || shape_precedes(shape, found.first)))
            found.first = shape;
    }
    MAP_EACH(entry, &pool->shapes) {
        Shape *shape = entry->value;
        if ((!found.fitting || shape_precedes(shape, found.fitting)) &&
            fits_now(pool, shape, room) && may_start_before(pool, shape, found.first))
            found.fitting = shape;
    }
    return found;
}

static void start_first_of(Pool *pool, const Site *site, Shape *shape, Shape *overtaken)
{
    Entry entry;
    shape->is_stale = true;
    if (!queue_load(pool, shape->first, &entry))
        return;

    /* What the rules said when the job was last saved may no longer hold. */
    if (entry.row.watched || pool->full_sweeps)
        job_settle(site, &entry.job);
    else
        entry.job.startable = true;

    if (entry.job.startable) {
        if (overtaken && !leaves_room_for(pool, overtaken, shape))
            overtaken->overtakes++;
        autosize_job(site, &entry.job);
        shape_end_favour(&entry.job);
        slot_start(pool, &entry.job, &shape->need)->overtook = overtaken != NULL;
    }
    queue_save(pool, site, &entry);
}

/* If only loans keep the first job waiting, they are called in. */
static bool call_in_loans_for(Pool *pool, const Shape *first, Amounts room)
{
    int64_t short_mib = first->need.of[RESOURCE_MEMORY] - room.of[RESOURCE_MEMORY];
    room.of[RESOURCE_MEMORY] = first->need.of[RESOURCE_MEMORY];
    return short_mib > 0 && amounts_fit(&first->need, &room) &&
           growth_call_in_loans(pool, short_mib);
}

/* Each guard takes one of the service's descriptors, and some must be left for commands. */
static bool has_descriptor_for_run(const Pool *pool)
{
    if (pool->slots.count < SPARE_DESCRIPTORS / 2 || pool->settings->uses_slurm)
        return true;
    size_t limit = (size_t)getdtablesize();
    return pool->slots.count + SPARE_DESCRIPTORS + limit / 16 < limit;
}

void schedule(Pool *pool)
{
    Site site = pool_site(pool);
    for (int starts = 0; starts < STARTS_PER_TURN; starts++) {
        pool->schedule_due = false;
        if (pool->draining || pool->shapes.count == 0 || store_has_failed(pool->store) ||
            store_is_short_of_room(pool->store) || !has_descriptor_for_run(pool) ||
            clock_steady_ms() < pool->next_start_ms)
            return;
        shapes_refresh(pool, &site);

        Amounts room = slots_unclaimed(pool);
        room.of[RESOURCE_MEMORY] -= growth_wanted_mib(pool);
        bool is_local = !pool->settings->uses_slurm;
        if (is_local && room.of[RESOURCE_CPUS] > 0 && growth_machine_is_short(pool))
            room.of[RESOURCE_CPUS] = 0;

        Candidates found = find_candidates(pool, &room);
        if (is_local && found.first && call_in_loans_for(pool, found.first, room) &&
            !found.first->is_favoured) {
            shape_favour_first(pool, &site, found.first);
            return;
        }
        if (!found.fitting)
            return;
        bool overtakes = !found.fitting->unslotted && found.fitting != found.first;
        start_first_of(pool, &site, found.fitting, overtakes ? found.first : NULL);
    }
}
