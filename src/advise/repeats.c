#include "advise/repeats.h"

#include "advise/interruption.h"
#include "base/map.h"

/* So many different jobs with one id and one time of submission are told apart, and no more. */
enum { MOST_NAMESAKES = 32 };

/* A log's submit event may be so much later than the ad's QDate. */
enum { LOG_DELAY_S = 2 };

typedef struct SeenJob {
    uint64_t key;    /* from its id and when it was submitted; 0 in an empty slot */
    uint32_t origin; /* from what tells it from another pool's job with the same key */
    uint32_t number;
    uint32_t changed_s;
    bool ended, from_log;
} SeenJob;

static uint64_t hash_text(const Ad *job, const char *name)
{
    return str_hash(str_from(ad_get_string(job, name, "")));
}

static uint64_t origin_of(const Ad *job, bool from_log, bool dated)
{
    const char *global_id = ad_get_string(job, "GlobalJobId", NULL);
    if (global_id)
        return str_hash(str_from(global_id));
    uint64_t parts[5] = {hash_text(job, "Owner"), hash_text(job, "Cmd")};
    if (from_log || !dated) {
        parts[2] = (uint64_t)ad_get_int(job, "EnteredCurrentStatus", 0);
        parts[3] = (uint64_t)ad_get_int(job, "MemoryUsage", 0);
        parts[4] = (uint64_t)ad_get_int(job, "RemoteWallClockTime", 0);
    }
    return str_hash(MAP_KEY(parts));
}

static uint64_t key_of(const Ad *job, int64_t stamp)
{
    int64_t parts[] = {ad_get_int(job, "ClusterId", 0), ad_get_int(job, "ProcId", 0), stamp};
    return str_hash(MAP_KEY(parts)) | 1;
}

/* A log names no owner or pool, and one that stops early does not have the job's end. */
static bool is_same_job(const SeenJob *a, const SeenJob *b)
{
    return a->origin == b->origin || a->from_log != b->from_log ||
           (a->from_log && !(a->ended && b->ended));
}

static bool tells_more(const SeenJob *a, const SeenJob *b)
{
    if (a->ended != b->ended)
        return a->ended;
    if (a->from_log != b->from_log)
        return b->from_log;
    return !a->ended && a->changed_s >= b->changed_s;
}

/* The slot of the same job, or else an empty one for it; NULL if it has too many namesakes. */
static SeenJob *find(const Repeats *repeats, const SeenJob *job, uint64_t key)
{
    int namesakes = 0;
    for (size_t at = key >> 1; namesakes < MOST_NAMESAKES; at++) {
        SeenJob *slot = &repeats->slots[at & (repeats->capacity - 1)];
        if (!slot->key || (slot->key == key && job && is_same_job(slot, job)))
            return slot;
        namesakes += job && slot->key == key;
    }
    return NULL;
}

static void make_room(Repeats *repeats)
{
    if (repeats->count * 4 < repeats->capacity * 3)
        return;
    AUTO_FREE SeenJob *old = repeats->slots;
    size_t old_capacity = repeats->capacity;
    repeats->capacity = MAX(old_capacity * 2, 64);
    repeats->slots = xcalloc(repeats->capacity, sizeof *old);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key)
            *find(repeats, NULL, old[i].key) = old[i];
}

static SeenJob *find_in_other_form(const Repeats *repeats, const Ad *job, const SeenJob *seen,
                                   int64_t submitted_s)
{
    for (int64_t delay_s = 1; delay_s <= LOG_DELAY_S; delay_s++) {
        SeenJob *slot =
            find(repeats, seen, key_of(job, submitted_s + (seen->from_log ? -delay_s : delay_s)));
        if (slot && slot->key && slot->from_log != seen->from_log)
            return slot;
    }
    return NULL;
}

RecordWorth repeats_note(Repeats *repeats, const Ad *job, uint32_t number, uint32_t *earlier)
{
    /* The rows of a trace are numbered by us. */
    if (!ad_find(job, NAME("ClusterId"), NULL) || ad_find(job, NAME("peak_mb"), NULL))
        return RECORD_FIRST;
    int64_t status = ad_get_int(job, "JobStatus", JOB_COMPLETED);
    int64_t submitted_s = MIN(MAX(ad_get_int(job, "QDate", 0), 0), UINT32_MAX);
    bool from_log = ad_find(job, NAME(ATTR_LOGGED_INTERRUPTIONS), NULL);
    uint64_t origin = origin_of(job, from_log, submitted_s);
    SeenJob seen = {.key = key_of(job, submitted_s ? submitted_s : (int64_t)origin),
                    .origin = (uint32_t)origin,
                    .number = number,
                    .changed_s = (uint32_t)ad_get_int(job, "EnteredCurrentStatus", 0),
                    .ended = status == JOB_COMPLETED || status == JOB_REMOVED,
                    .from_log = from_log};
    *(from_log ? &repeats->has_logs : &repeats->has_ads) = true;

    make_room(repeats);
    SeenJob *slot = find(repeats, &seen, seen.key), *other = NULL;
    if (slot && !slot->key && submitted_s && repeats->has_logs && repeats->has_ads)
        other = find_in_other_form(repeats, job, &seen, submitted_s);
    if (slot && !slot->key) {
        *slot = other ? *other : seen;
        slot->key = seen.key;
        repeats->count++;
        if (!other)
            return RECORD_FIRST;
    }
    if (!slot)
        return RECORD_FIRST;
    if (!tells_more(&seen, slot))
        return RECORD_SPARE;
    *earlier = slot->number;
    *slot = seen;
    return RECORD_BETTER;
}

void repeats_free(Repeats *repeats)
{
    free(repeats->slots);
}
