#include "engine/slots/slot.h"

#include "classad/lines.h"
#include "job/ladder.h"
#include "job/memory.h"
#include "policy/slot_ad.h"
#include "sys/identity.h"

Applicant slot_applicant(const Site *site, const Job *job, Forecast *forecast)
{
    return (Applicant){.id = job->id,
                       .priority = ad_get_int(job->ad, "JobPrio", 0),
                       .is_unslotted = job_is_unslotted(job->ad),
                       .is_favoured = job->state.is_favoured,
                       .terms = job_terms(site, job),
                       .need = job->need,
                       .least_mib = job->state.least_mib,
                       .forecast = forecast};
}

static int lowest_free_number(const Node *node)
{
    size_t count = node->leases.count;
    AUTO_FREE bool *taken = xcalloc(count + 2, sizeof *taken);
    VEC_EACH(lease, &node->leases)
        taken[MIN((size_t)((const Slot *)(*lease)->owner)->number, count + 1)] = true;
    int number = 1;
    while ((size_t)number <= count && taken[number])
        number++;
    return number;
}

static bool is_assigned(const Node *node, size_t resource, Str id)
{
    VEC_EACH(lease, &node->leases) {
        Str ids = str_from(((const Slot *)(*lease)->owner)->assigned[resource]);
        for (Str held; str_next_token(&ids, ",", &held);) {
            if (str_equal(held, id))
                return true;
        }
    }
    return false;
}

static void assign_ids(Buf *ticket, const Node *node, const Machine *machine, size_t index,
                       int64_t count)
{
    const Resource *resource = &machine->resources[index];
    AUTO_BUF Buf ids = {0};
    VEC_EACH(id, &resource->ids) {
        if (count > 0 && !is_assigned(node, index, *id)) {
            buf_printf(&ids, "%s%s", ids.len ? "," : "", id->ptr);
            count--;
        }
    }
    if (ids.len)
        line_store_value(ticket, resource->assigned->text.ptr,
                         value_string(str_from(buf_cstr(&ids))));
}

static void add_text(Buf *lines, const char *name, const char *text)
{
    line_store_value(lines, name, value_string(str_from(text)));
}

void slot_write_ticket(Buf *ticket, const Site *site, const Job *job, const Applicant *applicant,
                       const Node *node, const char *engine)
{
    const Machine *machine = site->machine;
    if (job_awaits_sizing(job))
        line_store_value(ticket, "RequestMemory", value_int(job_request_mib(job->ad, 0)));
    for (size_t i = 0; i < machine->count; i++) {
        int64_t amount = applicant->need.of[i];
        if (amount)
            line_store_value(ticket, machine->resources[i].provisioned->text.ptr,
                             value_int(amount));
        if (amount && node)
            assign_ids(ticket, node, machine, i, amount);
    }
    if (applicant->terms != TERMS_RESERVED)
        add_text(ticket, "PlimsollTerms", terms_name(applicant->terms));
    if (engine) {
        add_text(ticket, "PlimsollEngine", engine);
    } else if (node) {
        int number = lowest_free_number(node);
        line_store_value(ticket, "DSlotId", value_int(number));
        add_text(ticket, "RemoteHost",
                 arena_printf(job->ad->arena, "slot1_%d@%s", number, host_name()));
    } else {
        add_text(ticket, "RemoteHost", host_name());
    }
}

void slot_describe(Slot *slot, const Site *site, const Job *job)
{
    const Machine *machine = site->machine;
    slot->run = (RunId){job->id, job->state.attempt};
    slot->number = (int)job->state.slot_number;
    slot->may_wait = !job->state.is_rerun;
    slot->lease.owner = slot;
    for (size_t i = RESOURCE_GPUS; i < MAX_RESOURCES; i++) {
        const char *ids =
            i < machine->count
                ? ad_get_string(job->ad, machine->resources[i].assigned->text.ptr, NULL)
                : NULL;
        free(slot->assigned[i]);
        slot->assigned[i] = ids ? xstrdup(ids) : NULL;
    }
    Amounts given = machine_provisioned(machine, job->ad);
    if (slot->node)
        lease_set_others(slot->node, &slot->lease, &given);
    else
        slot->lease.reserved = given;
}

void slot_take_start(Slot *slot, Node *node, const Plan *decided, Forecast *forecast,
                     int64_t now_ms)
{
    slot->node = node;
    slot->lease.forecast = forecast;
    plan_take_start(decided, node, &slot->lease, now_ms);
    slot->lease_mib = slot->lease.terms == TERMS_RESERVED ? 0 : lease_mib(&slot->lease);
}

/* Until its guard confirms what its lease is, a job is counted for its whole limit. */
void slot_take_found(Slot *slot, Node *node, const Site *site, const Job *job, Forecast *forecast,
                     int64_t now_ms)
{
    const JobState *state = &job->state;
    Lease *lease = &slot->lease;
    int64_t age_ms = state->started_ms ? MAX(site->now_ms - state->started_ms, 0) : 0;
    slot->node = node;
    slot->limit_mib = state->limit_mib;
    slot->lease_mib = state->terms == TERMS_RESERVED ? 0 : state->limit_mib;
    lease->terms = state->terms;
    lease->limit_mib = state->limit_mib;
    if (state->terms == TERMS_AUTO)
        lease->limit_mib = MAX(node->total.of[RESOURCE_MEMORY], state->limit_mib);
    lease->loan_mib = state->loan_mib;
    lease->peak_mib = state->least_mib;
    lease->forecast = forecast;
    lease->started_ms = now_ms - age_ms;
    node_add_found(node, lease, now_ms);
}

void slot_release(Slot *slot, int64_t now_ms)
{
    if (slot->node)
        node_remove(slot->node, &slot->lease, now_ms);
    for (size_t i = 0; i < MAX_RESOURCES; i++)
        free(slot->assigned[i]);
    buf_free(&slot->step);
}

void slot_add_lines(const Slot *slot, const Site *site, const Job *job, Buf *out)
{
    const Machine *machine = site->machine;
    const Amounts *amounts = &slot->lease.reserved;
    ad_store(out,
             slot_ad_new(job->ad->arena, NULL, amounts->of[RESOURCE_CPUS], job->state.limit_mib));
    for (size_t i = RESOURCE_DISK; i < machine->count; i++) {
        const Resource *resource = &machine->resources[i];
        line_store_value(out, resource->name->text.ptr, value_int(amounts->of[i]));
        if (slot->assigned[i])
            add_text(out, resource->assigned->text.ptr, slot->assigned[i]);
    }
    if (slot->number) {
        line_store_expr(out, "Name", ad_get_expr(job->ad, "RemoteHost"));
        line_store_value(out, "DSlotId", value_int(slot->number));
    }
}

static void send_order(Slot *slot, const Site *site, const Job *job, Str ticket, Str extra_lines,
                       void (*send)(Engine *, const RunOrder *))
{
    MemoryCeiling ceiling = job_memory_ceiling(site, job);
    if (slot->node && site->lends)
        ceiling.slot_mib = MAX(ceiling.slot_mib, slot->node->total.of[RESOURCE_MEMORY]);
    slot->may_grow = slot->node && (site->lends || (site->grows_in_place && ceiling.has_steps));
    slot->limit_mib = job->state.limit_mib;
    slot->room_mib = slot_room_mib(slot);

    AUTO_BUF Buf job_ad = {0};
    AUTO_BUF Buf slot_ad = {0};
    if (job->ad->parent)
        ad_store(&job_ad, job->ad->parent);
    ad_store(&job_ad, job->ad);
    slot_add_lines(slot, site, job, &slot_ad);
    line_store_value(&slot_ad, SLOT_MEMORY_CEILING, value_int(ceiling.slot_mib));
    line_store_value(&slot_ad, SLOT_MEMORY_ROOM, value_int(slot->room_mib));
    if (slot->lease_mib)
        line_store_value(&slot_ad, SLOT_MEMORY_LEASE, value_int(slot->lease_mib));
    buf_add(&slot_ad, extra_lines);
    const Amounts *amounts = &slot->lease.reserved;
    send(slot->engine, &(RunOrder){.run = slot->run,
                                   .job_ad = buf_str(&job_ad),
                                   .slot_ad = buf_str(&slot_ad),
                                   .ticket = ticket,
                                   .cpus = amounts->of[RESOURCE_CPUS],
                                   .memory_mib = slot->limit_mib,
                                   .gpus = amounts->of[RESOURCE_GPUS],
                                   .may_grow = slot->may_grow,
                                   .unslotted = job_is_unslotted(job->ad)});
}

void slot_send_start(Slot *slot, const Site *site, const Job *job, Str ticket, Str extra_lines)
{
    send_order(slot, site, job, ticket, extra_lines, engine_start);
}

static StopManner manner_of_stop(const Slot *slot, const Job *job)
{
    /* A job that is over its limit may not run on, so it could make no use of time in which to end.
     */
    if (slot->stops_fast || slot->is_asking || slot->lease.ask >= ASK_STEP)
        return STOP_AT_ONCE;
    return job->state.status == JOB_REMOVED ? STOP_REMOVED
           : job->state.status == JOB_HELD  ? STOP_HELD
                                            : STOP_GENTLY;
}

void slot_drop_ask(Slot *slot, int64_t now_ms)
{
    if (slot->lease.ask >= ASK_STEP)
        lease_set_ask(&slot->lease, ASK_NOTHING, now_ms);
}

void slot_send_change(Slot *slot, const Site *site, const Job *job, Str extra_lines, int64_t now_ms)
{
    if (job->state.run == RUN_STOPPING) {
        StopManner manner = manner_of_stop(slot, job);
        engine_stop(slot->engine, slot->run, manner);
        slot->is_stopping = true;
        if (manner == STOP_AT_ONCE && slot->node)
            lease_end_soon(&slot->lease, now_ms);
    } else {
        send_order(slot, site, job, STR(""), extra_lines, engine_update);
    }
    slot->is_asking = false;
    slot_drop_ask(slot, now_ms);
}
