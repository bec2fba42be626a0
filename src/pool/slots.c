#include "pool/slots.h"

#include "classad/lines.h"
#include "job/ladder.h"
#include "job/memory.h"
#include "pool/growth.h"
#include "sys/clock.h"
#include "sys/identity.h"

Slot *slot_find(const Pool *pool, JobId job)
{
    return map_get(&pool->slots, MAP_KEY(job));
}

static Engine *engine_of(const Pool *pool, const Slot *slot)
{
    return slot->in_slurm ? pool->slurm : pool->local;
}

Amounts slots_unclaimed(const Pool *pool)
{
    Amounts unclaimed = pool->settings->machine.total;
    amounts_add(&unclaimed, &pool->claimed, -1);
    return unclaimed;
}

static int lowest_free_number(const Pool *pool)
{
    AUTO_FREE bool *taken = xcalloc(pool->slots.count + 2, sizeof *taken);
    MAP_EACH(entry, &pool->slots) {
        const Slot *slot = entry->value;
        taken[MIN((size_t)slot->number, pool->slots.count + 1)] = true;
    }
    int number = 1;
    while ((size_t)number <= pool->slots.count && taken[number])
        number++;
    return number;
}

static bool is_assigned(const Pool *pool, size_t resource, Str id)
{
    MAP_EACH(entry, &pool->slots) {
        Str ids = str_from(((const Slot *)entry->value)->assigned[resource]);
        for (Str held; str_next_token(&ids, ",", &held);) {
            if (str_equal(held, id))
                return true;
        }
    }
    return false;
}

static void assign_ids(const Pool *pool, size_t index, int64_t count, Buf *ticket)
{
    const Resource *resource = &pool->settings->machine.resources[index];
    AUTO_BUF Buf ids = {0};
    VEC_EACH(id, &resource->ids) {
        if (count > 0 && !is_assigned(pool, index, *id)) {
            buf_printf(&ids, "%s%s", ids.len ? "," : "", id->ptr);
            count--;
        }
    }
    if (ids.len)
        line_store_value(ticket, resource->assigned->text.ptr,
                         value_string(str_from(buf_cstr(&ids))));
}

/* All that the job's ad must gain for slot_adopt to rebuild the slot. */
static void write_ticket(const Pool *pool, const Job *job, const Amounts *need, Buf *ticket)
{
    const Machine *machine = &pool->settings->machine;
    bool is_slotted = !job_is_unslotted(job->ad);
    bool is_local = is_slotted && !pool->settings->uses_slurm;
    if (job_awaits_sizing(job->ad))
        line_store_value(ticket, "RequestMemory", value_int(job_request_mib(job->ad, 0)));
    for (size_t i = 0; i < machine->count; i++) {
        if (need->of[i] == 0)
            continue;
        line_store_value(ticket, machine->resources[i].provisioned->text.ptr,
                         value_int(need->of[i]));
        if (is_local)
            assign_ids(pool, i, need->of[i], ticket);
    }
    if (is_local) {
        int number = lowest_free_number(pool);
        const char *name = arena_printf(job->ad->arena, "slot1_%d@%s", number, host_name());
        line_store_value(ticket, "DSlotId", value_int(number));
        line_store_value(ticket, "RemoteHost", value_string(str_from(name)));
    } else {
        if (!is_slotted)
            line_store_value(ticket, "RemoteHost", value_string(str_from(host_name())));
        line_store_value(ticket, "PlimsollEngine",
                         value_string(is_slotted ? STR("slurm") : STR("local")));
    }
}

Slot *slot_adopt(Pool *pool, const Job *job)
{
    const Machine *machine = &pool->settings->machine;
    bool in_slurm = !ad_find_own(job->ad, NAME("DSlotId")) &&
                    strcmp(ad_get_string(job->ad, "PlimsollEngine", ""), "slurm") == 0;
    Slot *slot = xmalloc(sizeof *slot);
    *slot = (Slot){.run = {job->id, job->attempt},
                   .in_slurm = in_slurm,
                   .number = (int)ad_get_int(job->ad, "DSlotId", 0),
                   .amounts = machine_provisioned(machine, job->ad),
                   .loan_mib = ad_get_int(job->ad, "PlimsollLoan", 0),
                   .started_ms = ad_get_int(job->ad, "PlimsollStartMs", clock_epoch_ms()),
                   .is_known = true};
    for (size_t i = RESOURCE_GPUS; i < machine->count; i++) {
        const char *ids = ad_get_string(job->ad, machine->resources[i].assigned->text.ptr, NULL);
        slot->assigned[i] = ids ? xstrdup(ids) : NULL;
    }
    if (slot->number)
        amounts_add(&pool->claimed, &slot->amounts, 1);
    map_put(&pool->slots, MAP_KEY(slot->run.job), slot);
    return slot;
}

static void release(Slot *slot)
{
    for (size_t i = 0; i < MAX_RESOURCES; i++)
        free(slot->assigned[i]);
    free(slot);
}

void slot_free(Pool *pool, Slot *slot)
{
    if (slot->number)
        amounts_add(&pool->claimed, &slot->amounts, -1);
    map_remove(&pool->slots, MAP_KEY(slot->run.job));
    release(slot);
    pool->schedule_due = pool->memory_due = true;
}

void slots_free(Pool *pool)
{
    MAP_EACH(entry, &pool->slots)
        release(entry->value);
    map_free(&pool->slots);
    pool->claimed = (Amounts){0};
}

void slot_follow_requests(Slot *slot, const Site *site, Job *job)
{
    if (!slot->in_slurm || job->status != JOB_IDLE)
        return;
    Amounts need;
    if (!machine_need(site->machine, job->ad, site_now(site), &need, NULL)) {
        job_vacate(job, REASON_VACATE_UNSPECIFIED, STR("No node can meet the job's new request"));
        return;
    }
    for (size_t i = 0; i < site->machine->count; i++) {
        if (need.of[i] != slot->amounts.of[i])
            ad_put(job->ad, site->machine->resources[i].provisioned, value_int(need.of[i]));
    }
    slot->amounts = need;
}

void slot_add_memory(Pool *pool, Slot *slot, int64_t extra_mib)
{
    slot->amounts.of[RESOURCE_MEMORY] += extra_mib;
    pool->claimed.of[RESOURCE_MEMORY] += extra_mib;
    slot->lacks_room = false;
}

/* What the slot adds to the machine's ad. */
static void add_slot_lines(const Pool *pool, const Slot *slot, const Job *job, Buf *out)
{
    const Machine *machine = &pool->settings->machine;
    for (size_t i = 0; i < machine->count; i++) {
        const Resource *resource = &machine->resources[i];
        line_store_value(out, resource->name->text.ptr, value_int(slot->amounts.of[i]));
        if (slot->assigned[i])
            line_store_value(out, resource->assigned->text.ptr,
                             value_string(str_from(slot->assigned[i])));
    }
    if (slot->number) {
        line_store_expr(out, "Name", ad_get_expr(job->ad, "RemoteHost"));
        line_store_value(out, "DSlotId", value_int(slot->number));
    }
    line_store_value(out, "TotalSlotMemory", value_int(slot->amounts.of[RESOURCE_MEMORY]));
    line_store_value(out, "TotalSlotCpus", value_int(slot->amounts.of[RESOURCE_CPUS]));
    buf_add(out, STR("DynamicSlot = true\nSlotType = \"Dynamic\"\n"));
}

static void send_order(Pool *pool, Slot *slot, const Job *job, Str ticket,
                       void (*send)(Engine *, const RunOrder *))
{
    const Settings *settings = pool->settings;
    Site site = pool_site(pool);
    MemoryCeiling ceiling = job_memory_ceiling(&site, job);
    if (slot->number && settings->lends_memory)
        ceiling.slot_mib = MAX(ceiling.slot_mib, settings->machine.total.of[RESOURCE_MEMORY]);
    slot->may_grow =
        slot->number && (settings->lends_memory || (settings->grows_in_place && ceiling.has_steps));
    slot->room_mib = slot->may_grow ? growth_room_mib(pool, slot) : 0;

    AUTO_BUF Buf job_ad = {0};
    AUTO_BUF Buf slot_ad = {0};
    ad_store(&job_ad, job->ad->parent);
    ad_store(&job_ad, job->ad);
    add_slot_lines(pool, slot, job, &slot_ad);
    line_store_value(&slot_ad, SLOT_MEMORY_CEILING, value_int(ceiling.slot_mib));
    line_store_value(&slot_ad, SLOT_MEMORY_ROOM, value_int(slot->room_mib));
    send(engine_of(pool, slot), &(RunOrder){.run = slot->run,
                                            .job_ad = buf_str(&job_ad),
                                            .slot_ad = buf_str(&slot_ad),
                                            .ticket = ticket,
                                            .cpus = slot->amounts.of[RESOURCE_CPUS],
                                            .memory_mib = slot->amounts.of[RESOURCE_MEMORY],
                                            .gpus = slot->amounts.of[RESOURCE_GPUS],
                                            .may_grow = slot->may_grow,
                                            .unslotted = job_is_unslotted(job->ad)});
}

Slot *slot_start(Pool *pool, Job *job, const Amounts *need)
{
    AUTO_BUF Buf ticket = {0};
    write_ticket(pool, job, need, &ticket);
    job_dispatch(job, buf_str(&ticket));
    Slot *slot = slot_adopt(pool, job);
    send_order(pool, slot, job, buf_str(&ticket), engine_start);
    pool->rooms_due = true;
    return slot;
}

void slot_send_room(Pool *pool, Slot *slot)
{
    Entry entry;
    if (queue_load(pool, slot->run.job, &entry) && entry.job.run == RUN_ORDERED)
        send_order(pool, slot, &entry.job, STR(""), engine_update);
}

void slot_order_change(Pool *pool, JobId job)
{
    Slot *slot = slot_find(pool, job);
    if (!slot || slot->order_due)
        return;
    slot->order_due = pool->commit_due = true;
    VEC_PUSH(&pool->orders_due, job);
}

static StopManner manner_of_stop(const Slot *slot, const Job *job)
{
    /* A job that is over its memory gets no time in which to go on growing. */
    if (slot->stops_fast || slot->wants_memory)
        return STOP_AT_ONCE;
    return job->status == JOB_REMOVED ? STOP_REMOVED
           : job->status == JOB_HELD  ? STOP_HELD
                                      : STOP_GENTLY;
}

static void send_change(Pool *pool, Slot *slot, const Job *job)
{
    slot->lacks_room &= slot->wants_memory;
    if (job->run == RUN_STOPPING) {
        engine_stop(engine_of(pool, slot), slot->run, manner_of_stop(slot, job));
        slot->is_ending = true;
    } else {
        send_order(pool, slot, job, STR(""), engine_update);
    }

    /* A job that is still over after an update asks again. */
    pool->schedule_due |= slot->wants_memory;
    slot->wants_memory = slot->order_due = false;
}

void slots_send_orders(Pool *pool)
{
    VEC_EACH(id, &pool->orders_due) {
        Entry entry;
        Slot *slot = slot_find(pool, *id);
        if (slot && queue_load(pool, *id, &entry))
            send_change(pool, slot, &entry.job);
    }
    pool->orders_due.count = 0;
}

static void describe_partitionable(Pool *pool, Buf *ads)
{
    const Machine *machine = &pool->settings->machine;
    Amounts unclaimed = slots_unclaimed(pool);
    Ad *ad = ad_new(&pool->scratch, machine->ad);
    for (size_t i = 0; i < machine->count; i++)
        ad_put(ad, machine->resources[i].name, value_int(MAX(unclaimed.of[i], 0)));
    ad_set_bool(ad, "PartitionableSlot", true);
    ad_set_int(ad, "NumDynamicSlots", (int64_t)pool_count_runs(pool, true));
    ad_set_string(ad, "SlotType", "Partitionable");
    ad_set_string(ad, "State", "Unclaimed");
    ad_set_string(ad, "Activity", "Idle");
    ad_set_int(ad, "MyCurrentTime", clock_epoch_s());
    ad_store_merged(ads, ad);
    buf_add_char(ads, '\n');
}

static void describe_dynamic(Pool *pool, const Slot *slot, const Job *job, Buf *ads)
{
    static const char *const from_job[] = {"MemoryUsage", "ResidentSetSize", "ImageSize",
                                           "JobUniverse"};
    AUTO_BUF Buf lines = {0};
    add_slot_lines(pool, slot, job, &lines);
    Ad *ad = ad_load(&pool->scratch, buf_str(&lines), pool->settings->machine.ad);
    for (size_t i = 0; i < COUNT_OF(from_job); i++) {
        if (ad_has(job->ad, from_job[i]))
            ad_set_int(ad, from_job[i], ad_get_int(job->ad, from_job[i], 0));
    }
    bool suspended = slot->wants_memory || ad_get_int(job->ad, "LastSuspensionTime", 0) > 0;
    ad_set_string(ad, "State", slot->is_ending ? "Preempting" : "Claimed");
    ad_set_string(ad, "Activity", slot->is_ending ? "Vacating" : suspended ? "Suspended" : "Busy");
    ad_set_string(ad, "JobId", job_id_text(job->id).text);
    ad_set_string(ad, "RemoteUser", ad_get_string(job->ad, "User", ""));
    ad_set_string(ad, "RemoteOwner", ad_get_string(job->ad, "User", ""));
    ad_set_int(ad, "JobStart", slot->started_ms / 1000);
    ad_set_int(ad, "EnteredCurrentState", slot->started_ms / 1000);
    ad_set_int(ad, "EnteredCurrentActivity", slot->started_ms / 1000);
    ad_set_int(ad, "MyCurrentTime", clock_epoch_s());
    ad_store_merged(ads, ad);
    buf_add_char(ads, '\n');
}

void slots_describe(Pool *pool, Buf *ads)
{
    describe_partitionable(pool, ads);
    MAP_EACH(each, &pool->slots) {
        const Slot *slot = each->value;
        Entry entry;
        if (slot->number && queue_load(pool, slot->run.job, &entry))
            describe_dynamic(pool, slot, &entry.job, ads);
    }
}
