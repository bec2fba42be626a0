#include "pool/runs/reports.h"

#include "pool/runs/pilots.h"
#include "pool/runs/runs.h"
#include "sys/clock.h"

enum { PAUSE_AFTER_TROUBLE_MS = 1000 };

static void stop_stray(Pool *pool, const RunReport *report)
{
    for (size_t i = 0; report->kind == RUN_ALIVE && i < MAX_ENGINE_KINDS; i++) {
        if (pool->engines[i])
            engine_stop(pool->engines[i], report->run, STOP_AT_ONCE);
    }
}

/* These are many, and change nothing in the job. */
static void take_lease_report(Pool *pool, const RunReport *report)
{
    ActiveRun *run = run_find(pool, report->run.job);
    if (!run || !run->slot.node || run->slot.run.attempt != report->run.attempt)
        return;
    slot_take_lease_report(&run->slot, report, clock_steady_ms());
    pool->plan_due = true;
}

/* It may have missed an edit or a stop, and only its guard knows its lease. */
static void take_sign_of_life(Pool *pool, ActiveRun *run)
{
    Lease *lease = &run->slot.lease;
    run->is_known = true;
    run_order_change(pool, run->slot.run.job);
    if (lease->is_lowering)
        slot_obey(&run->slot, &(Order){ORDER_SHRINK, lease, lease_mib(lease)}, clock_steady_ms());
}

/* An ask is passed over while an order is due, since that will have the job judged afresh. */
static void follow(Pool *pool, const Site *site, ActiveRun *run, Job *job, const RunReport *report)
{
    Slot *slot = &run->slot;
    int64_t now_ms = clock_steady_ms();
    if (run->program)
        pilots_take_report(pool, run->program, report);
    if (job->state.run == RUN_OVER) {
        if (slot_teach(slot, job, report, now_ms))
            program_changed(pool, run->program);
        if (report->code == REASON_VACATE_STARTER_ERROR)
            pool->next_start_ms = now_ms + PAUSE_AFTER_TROUBLE_MS;
        run_forget(pool, run);
    } else if (report->kind == RUN_ALIVE) {
        take_sign_of_life(pool, run);
    } else if (report->kind == RUN_USAGE && slot->node) {
        slot_note_usage(slot, job, now_ms);
        pool->plan_due = true;
    } else if (report->kind == RUN_WANTS_MEMORY && slot->node && !run->order_due) {
        if (slot_take_ask(slot, site, job, report, now_ms))
            run_order_change(pool, job->id);
        pool->plan_due = true;
    }
}

void reports_take(void *context, const RunReport *report)
{
    Pool *pool = context;
    Entry entry;
    if (report->kind == RUN_LEASE) {
        take_lease_report(pool, report);
        return;
    }
    if (!queue_load(pool, report->run.job, &entry)) {
        if (!store_has_failed(pool->store))
            stop_stray(pool, report);
        return;
    }

    /* The last service ordered this run, and died before it committed that. */
    Site site = pool_site(pool);
    Job *job = &entry.job;
    if (report->run.attempt == job->state.attempt + 1 && report->ticket.len &&
        job_dispatch(&site, job, report->ticket))
        run_adopt(pool, &site, job);
    ActiveRun *run = run_find(pool, job->id);
    if (!run || report->run.attempt != job->state.attempt) {
        stop_stray(pool, report);
        return;
    }
    job_take_report(&site, job, report);
    follow(pool, &site, run, job, report);
    queue_save(pool, &site, &entry);
}
