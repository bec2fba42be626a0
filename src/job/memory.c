#include "job/memory.h"

#include "job/events.h"
#include "job/ladder.h"
#include "job/restarts.h"
#include "job/transitions.h"
#include "policy/claim.h"
#include "policy/excess.h"
#include "policy/slot_ad.h"
#include "policy/usage.h"

#include <inttypes.h>

enum { MOST_STEPS_TRIED = 10000, MOST_STEPS_FORESEEN = 64, LONG_WAIT_S = 1 };

int64_t job_largest_mib(const Site *site, const Ad *job)
{
    int64_t machine_mib = site->machine->total.of[RESOURCE_MEMORY];
    return site->largest_mib_of ? MIN(site->largest_mib_of(site->context, job), machine_mib)
                                : machine_mib;
}

bool job_is_auto(const Ad *job)
{
    return ad_lookup(job, NAME("PlimsollAutoMemory")) &&
           ad_get_bool(job, "PlimsollAutoMemory", false) && !job_is_unslotted(job);
}

bool job_awaits_sizing(const Job *job)
{
    const JobState *state = &job->state;
    return state->run == RUN_OVER && (!state->limit_mib || state->least_mib) &&
           job_is_auto(job->ad);
}

static Terms terms_asked(const Ad *job, bool pool_packs, bool grows_in_place)
{
    if (grows_in_place && job_is_auto(job) && !ladder_exists(job))
        return TERMS_AUTO;
    bool packs =
        ad_lookup(job, NAME(JOB_PACK)) ? ad_get_bool(job, JOB_PACK, pool_packs) : pool_packs;
    return packs && !job_is_unslotted(job) ? TERMS_PACKED : TERMS_RESERVED;
}

Terms job_terms(const Site *site, const Job *job)
{
    if (!site->has_leases || job->state.must_reserve)
        return TERMS_RESERVED;
    return terms_asked(job->ad, site->packs, site->grows_in_place);
}

bool job_has_lease(const Ad *job, bool pool_packs)
{
    return !ad_has(job, "PlimsollReserved") && terms_asked(job, pool_packs, true) != TERMS_RESERVED;
}

bool job_could_be_packed(const Site *site, const Job *job)
{
    return site->has_leases && job_terms(site, job) == TERMS_RESERVED && !job->state.must_reserve &&
           job_leaves_packing_open(job->ad);
}

bool job_leaves_packing_open(const Ad *job)
{
    return !ad_has(job, JOB_PACK) && !ad_has(job, "PlimsollReserved") && !job_is_unslotted(job);
}

static int64_t learnt_request_mib(const Site *site, const Ad *job, int64_t floor_mib)
{
    SizingQuery query = {.input_bytes = ad_get_int(job, "PlimsollInputBytes", 0),
                         .quantum_mib = machine_quantum_mib(site->machine),
                         .floor_mib = floor_mib};
    int64_t request_mib = sizing_ladder(site->model_of(site->context, job), query).step_mib[0];
    return MIN(request_mib, job_largest_mib(site, job));
}

int64_t job_auto_request_mib(const Site *site, const Ad *job)
{
    /* A DAG's RETRY starts from what its node had reached. */
    int64_t least_mib =
        MIN(ad_get_int(job, "PlimsollLeastRequestMemory", 0), job_largest_mib(site, job));
    int64_t learnt_mib = learnt_request_mib(site, job, 0);
    return MAX(learnt_mib, least_mib);
}

/* One that was restarted takes what its siblings have taught since, and not its last blind step. */
void job_size(const Site *site, Job *job)
{
    if (!job_awaits_sizing(job))
        return;
    int64_t request_mib = job_auto_request_mib(site, job->ad), least_mib = job->state.least_mib;
    if (request_mib <= least_mib)
        request_mib = learnt_request_mib(site, job->ad, least_mib);
    ad_set_int(job->ad, "RequestMemory", request_mib);
}

static bool rules_allow(const Site *site, const Ad *job, int64_t slot_mib, int64_t used_mib)
{
    AUTO_ARENA Arena scratch = {0};
    Ad *using = ad_new(&scratch, job);
    Ad *slot =
        slot_ad_new(&scratch, site->machine->ad, ad_get_int(job, "CpusProvisioned", 1), slot_mib);
    ad_set_int(using, "JobStatus", JOB_RUNNING);
    ad_set_int(using, "MemoryProvisioned", slot_mib);
    usage_write(using, slot, &(Usage){.memory_bytes = used_mib * MIB});

    Claim claim = claim_begin(ad_get_int(job, "JobCurrentStartDate", site_now(site)));
    Subject subject = {.rules = site->rules, .job = using, .slot = slot, .now = site_now(site)};
    return !claim_step(&claim, &subject, &scratch).for_memory;
}

/* Raises RequestMemory by one step, if there is one. */
static bool take_step(const Site *site, Ad *job)
{
    int64_t request_mib = job_request_mib(job, site_now(site));
    if (request_mib >= job_largest_mib(site, job))
        return false;

    int64_t next_mib = 0;
    if (ladder_exists(job))
        next_mib = ladder_step(job, site_now(site));
    else if (job_is_auto(job))
        next_mib = learnt_request_mib(site, job, request_mib);
    if (next_mib > request_mib)
        ad_set_int(job, "RequestMemory", MIN(next_mib, job_largest_mib(site, job)));
    return next_mib > request_mib;
}

bool job_find_step(const Site *site, const Job *job, int64_t used_mib, MemoryStep *step)
{
    step->changes = ad_new(job->ad->arena, job->ad);
    for (int i = 0; i < MOST_STEPS_TRIED && take_step(site, step->changes); i++) {
        int64_t slot_mib = machine_slot_mib(site->machine, step->changes, site_now(site));
        step->slot_mib = MAX(slot_mib, job->state.limit_mib);
        if (rules_allow(site, step->changes, step->slot_mib, used_mib))
            return true;
    }
    return false;
}

MemoryCeiling job_memory_ceiling(const Site *site, const Job *job)
{
    int64_t has_mib = job->state.limit_mib;
    if (!ladder_exists(job->ad))
        return job_is_auto(job->ad) ? (MemoryCeiling){has_mib < job_largest_mib(site, job->ad),
                                                      job_largest_mib(site, job->ad)}
                                    : (MemoryCeiling){false, has_mib};

    Ad *top = ad_new(job->ad->arena, job->ad);
    int steps = 0;
    while (steps < MOST_STEPS_FORESEEN && take_step(site, top))
        steps++;
    int64_t top_mib = steps < MOST_STEPS_FORESEEN
                          ? machine_slot_mib(site->machine, top, site_now(site))
                          : job_largest_mib(site, job->ad);
    return (MemoryCeiling){steps > 0, MAX(top_mib, has_mib)};
}

static void log_update(const Site *site, Job *job, const char *name, int64_t from, int64_t to)
{
    Arena *arena = job->ad->arena;
    Event *event = job_log(site, job, EVENT_ATTRIBUTE_UPDATE, STR(""));
    event->attribute = str_from(name);
    event->old_value = str_from(arena_printf(arena, "%" PRId64, from));
    event->new_value = str_from(arena_printf(arena, "%" PRId64, to));
}

static void change_request(const Site *site, Job *job, const Ad *changes)
{
    int64_t old_mib = job_request_mib(job->ad, site_now(site));
    if (!job->state.first_request_mib)
        job->state.first_request_mib = old_mib;
    ad_update(job->ad, changes);
    log_update(site, job, "RequestMemory", old_mib, job_request_mib(job->ad, site_now(site)));
}

void on_grow(const Site *site, Job *job, const JobEvent *event)
{
    job_note_peak(site, job, true);
    change_request(site, job, event->changes);
    job->state.limit_mib = event->limit_mib;
    job->state.growths++;
}

bool job_grow(const Site *site, Job *job, const MemoryStep *step)
{
    return job_take_event(
        site, job, &(JobEvent){ON_GROW, .changes = step->changes, .limit_mib = step->slot_mib});
}

bool job_is_helped_by_slot(const Site *site, const Job *job, int64_t slot_mib, int64_t used_mib)
{
    return rules_allow(site, job->ad, slot_mib, used_mib);
}

void on_borrow(const Site *site, Job *job, const JobEvent *event)
{
    JobState *state = &job->state;
    log_update(site, job, "MemoryProvisioned", state->limit_mib, event->limit_mib);
    state->loan_mib += event->limit_mib - state->limit_mib;
    state->limit_mib = event->limit_mib;
}

bool job_borrow(const Site *site, Job *job, int64_t loan_mib)
{
    return job_take_event(site, job,
                          &(JobEvent){ON_BORROW, .limit_mib = job->state.limit_mib + loan_mib});
}

static void note_reached(Job *job, int64_t mib)
{
    if (job_is_auto(job->ad) && !ladder_exists(job->ad))
        job->state.least_mib = MAX(job->state.least_mib, MAX(mib, 1));
}

void job_give_up_lease(Job *job, int64_t peak_mib, bool must_reserve)
{
    note_reached(job, peak_mib);
    job->state.must_reserve |= must_reserve;
}

/* A borrower comes back asking for what it had, or for more if that was too little. */
static bool find_request_after_loan(const Site *site, const Job *job, bool outgrown,
                                    MemoryStep *step)
{
    int64_t had_mib = job->state.limit_mib;
    if (outgrown && had_mib >= job_largest_mib(site, job->ad))
        return false;
    step->changes = ad_new(job->ad->arena, job->ad);
    ad_set_int(step->changes, "RequestMemory",
               MIN(outgrown ? request_after_stop_mib(had_mib, had_mib) : had_mib,
                   job_largest_mib(site, job->ad)));
    return true;
}

bool job_find_retry(const Site *site, const Job *job, const RunReport *end, MemoryStep *step)
{
    return job->state.loan_mib ? find_request_after_loan(site, job, end->for_memory, step)
                               : end->for_memory && job_find_step(site, job, end->used_mib, step);
}

static void raise_for_next_run(const Site *site, Job *job, const MemoryStep *step, int64_t used_mib)
{
    note_reached(job, MAX(job->state.limit_mib, used_mib));
    change_request(site, job, step->changes);
}

void job_retry(const Site *site, Job *job, const RunReport *end, const MemoryStep *step)
{
    int64_t earlier = job_restarts(job->ad).of[RESTART_LARGER];
    raise_for_next_run(site, job, step, end->used_mib);
    ad_set_int(job->ad, ATTR_LARGER_RESTARTS, earlier + 1);
    job->state.retries++;
}

bool job_earns_rerun(const Site *site, Job *job)
{
    if (ad_get_real(job->ad, "PlimsollMemoryWait", 0) < LONG_WAIT_S || job->state.is_rerun)
        return false;
    int64_t used_mib = ad_get_int(job->ad, "MemoryUsage", 0);
    job->state.is_rerun = true;
    job_give_up_lease(job, used_mib, true);
    bool is_over = !rules_allow(site, job->ad, job->state.limit_mib, used_mib);
    MemoryStep step;
    if (job_find_retry(site, job, &(RunReport){.for_memory = is_over, .used_mib = used_mib}, &step))
        raise_for_next_run(site, job, &step, used_mib);
    return true;
}

void job_note_peak(const Site *site, Job *job, bool stopped)
{
    if (!job_is_auto(job->ad))
        return;
    int64_t started_ms = job->state.started_ms ?: site->now_ms;
    int64_t used_mib = ad_get_int(job->ad, "MemoryUsage", 0);
    VEC_PUSH_IN(job->ad->arena, &job->peaks,
                (Observation){.peak_mib = stopped ? job->state.limit_mib : MAX(used_mib, 1),
                              .run_s = (double)MAX(site->now_ms - started_ms, 1) / 1000,
                              .input_bytes = ad_get_int(job->ad, "PlimsollInputBytes", 0),
                              .stopped = stopped,
                              .job = job_key(job->id)});
}

bool job_is_held_for_memory(const Job *job)
{
    return job->state.status == JOB_HELD &&
           (job->state.is_held_for_memory || hold_is_for_memory(job->ad, HOLD_PRESENT));
}

void job_raise_request_to(const Site *site, Job *job, int64_t request_mib)
{
    int64_t old_mib = job_request_mib(job->ad, site_now(site));
    ad_set_int(job->ad, "RequestMemory", MAX(request_mib, old_mib));
    job->state.least_mib = 0; /* so that it is not sized again */
}

/* The slot may have been larger than the request, and it is the slot that was too small. */
void job_raise_request_by(const Site *site, Job *job, int64_t percent)
{
    int64_t had_mib = MAX(job_request_mib(job->ad, site_now(site)), job->state.limit_mib);
    double mib = (double)had_mib * (double)percent / 100 + 0.999;
    job_raise_request_to(site, job, (int64_t)MIN(mib, (double)job_largest_mib(site, job->ad)));
}

int64_t job_suggested_request_mib(const Site *site, const Job *job)
{
    int64_t used_mib = ad_get_int(job->ad, "MemoryUsage", 0);
    return learnt_request_mib(site, job->ad, MAX(job->state.limit_mib, used_mib));
}
