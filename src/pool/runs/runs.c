#include "pool/runs/runs.h"

#include "classad/lines.h"
#include "pool/runs/engines.h"
#include "sys/clock.h"

ActiveRun *run_find(const Pool *pool, JobId job)
{
    return map_get(&pool->runs, MAP_KEY(job));
}

size_t runs_count(const Pool *pool, const EngineKind *kind)
{
    size_t count = 0;
    MAP_EACH(entry, &pool->runs)
        count += ((const ActiveRun *)entry->value)->kind == kind;
    return count;
}

static ActiveRun *add_run(Pool *pool, const Site *site, const Job *job, const EngineKind *kind)
{
    ActiveRun *run = xcalloc(1, sizeof *run);
    run->kind = kind;
    run->is_known = true;
    run->slot.engine = engine_of_kind(pool, kind);
    if (!job_is_unslotted(job->ad)) {
        run->program = program_take(pool, job->ad);
        run->slot.lease.forecast = &run->program->forecast;
        run->program->pilots.runs++;
    }
    slot_describe(&run->slot, site, job);
    map_put(&pool->runs, MAP_KEY(run->slot.run.job), run);
    return run;
}

/* An engine that places runs itself must know what the pool would have gone by. */
static void add_lines_for_planning(const ActiveRun *run, const Job *job, Buf *out)
{
    if (run->slot.node || job->state.terms == TERMS_RESERVED)
        return;
    AUTO_BUF Buf forecast = {0};
    forecast_format(&forecast, &run->program->forecast);
    line_store_value(out, SLOT_TERMS, value_string(str_from(terms_name(job->state.terms))));
    line_store_value(out, SLOT_PROGRAM, value_int(run->program->key));
    line_store_value(out, SLOT_FORECAST, value_string(str_from(buf_cstr(&forecast))));
    line_store_value(out, SLOT_LEAST, value_int(job->state.least_mib));
}

void run_start(Pool *pool, const Site *site, Job *job, const Applicant *applicant)
{
    const EngineKind *kind = applicant->is_unslotted ? pool->host.engines : pool->settings->engine;
    bool is_here = engine_kind_is_here(kind);
    Node *node = is_here && !applicant->is_unslotted ? &pool->node : NULL;
    AUTO_BUF Buf ticket = {0};
    AUTO_BUF Buf extra = {0};
    slot_write_ticket(&ticket, site, job, applicant, node, is_here ? NULL : kind->name);
    job_dispatch(site, job, buf_str(&ticket));

    ActiveRun *run = add_run(pool, site, job, kind);
    if (node)
        slot_take_start(&run->slot, node, &pool->plan, &run->program->forecast, clock_steady_ms());
    add_lines_for_planning(run, job, &extra);
    slot_send_start(&run->slot, site, job, buf_str(&ticket), buf_str(&extra));
}

ActiveRun *run_adopt(Pool *pool, const Site *site, const Job *job)
{
    const JobState *state = &job->state;
    const EngineKind *kind = pool->host.engines;
    if (state->engine && !state->slot_number)
        kind = engine_kind_find(kind, state->engine->text.ptr);
    if (!kind)
        return NULL;
    ActiveRun *run = add_run(pool, site, job, kind);
    if (state->slot_number && run->program)
        slot_take_found(&run->slot, &pool->node, site, job, &run->program->forecast,
                        clock_steady_ms());
    return run;
}

static void release(Pool *pool, ActiveRun *run)
{
    slot_release(&run->slot, clock_steady_ms());
    if (run->program)
        run->program->pilots.runs--;
    program_release(pool, run->program);
    free(run);
}

void run_forget(Pool *pool, ActiveRun *run)
{
    map_remove(&pool->runs, MAP_KEY(run->slot.run.job));
    release(pool, run);
    pool->plan_due = true;
}

void runs_free(Pool *pool)
{
    MAP_EACH(entry, &pool->runs)
        release(pool, entry->value);
    map_free(&pool->runs);
    node_free(&pool->node);
}

static void walk_active_jobs(Pool *pool, QueueVisitor *visit, void *context)
{
    QueueWalk walk = {.filter = JOBS_ACTIVE};
    while (queue_walk(pool, &walk, visit, context))
        continue;
}

static void doubt_run(Pool *pool, const Site *site, Entry *entry, void *unknown_engine)
{
    ActiveRun *run = run_adopt(pool, site, &entry->job);
    if (run)
        run->is_known = false;
    else
        *(const Name **)unknown_engine = entry->job.state.engine;
}

bool runs_find(Pool *pool, Error *err)
{
    const Name *unknown = NULL;
    pool->node.total = pool->settings->machine.total;
    walk_active_jobs(pool, doubt_run, (void *)&unknown);
    return !unknown || fail(err, "a job runs under the engine %s, which this plimsoll lacks",
                            unknown->text.ptr);
}

static void end_if_lost(Pool *pool, const Site *site, Entry *entry, void *context)
{
    (void)context;
    ActiveRun *run = run_find(pool, entry->job.id);
    if (!run || run->is_known)
        return;
    job_take_report(site, &entry->job,
                    &(RunReport){.run = run->slot.run,
                                 .kind = RUN_ENDED,
                                 .ending = ENDED_BY_LOSS,
                                 .reason = STR("The run was lost while the pool was down")});
    run_forget(pool, run);
    queue_save(pool, site, entry);
}

void runs_end_lost(Pool *pool)
{
    walk_active_jobs(pool, end_if_lost, NULL);
}

static void describe_again(Pool *pool, const Site *site, Entry *entry, void *context)
{
    (void)context;
    ActiveRun *run = run_find(pool, entry->job.id);
    if (run)
        slot_describe(&run->slot, site, &entry->job);
    run_order_change(pool, entry->job.id);
}

void runs_follow_settings(Pool *pool)
{
    node_resize(&pool->node, &pool->settings->machine.total);
    walk_active_jobs(pool, describe_again, NULL);
}

void run_follow_requests(ActiveRun *run, const Site *site, Job *job)
{
    const Machine *machine = site->machine;
    Amounts need;
    if (engine_kind_is_here(run->kind) || job->state.status != JOB_IDLE)
        return;
    if (!machine_need(machine, job->ad, site_now(site), &need, NULL)) {
        job_vacate(site, job, REASON_VACATE_UNSPECIFIED,
                   STR("No node can meet the job's new request"));
        return;
    }
    for (size_t i = 0; i < machine->count; i++) {
        if (need.of[i] != run->slot.lease.reserved.of[i])
            ad_put(job->ad, machine->resources[i].provisioned, value_int(need.of[i]));
    }
    job->state.limit_mib = need.of[RESOURCE_MEMORY];
    run->slot.lease.reserved = need;
}

void run_order_change(Pool *pool, JobId job)
{
    ActiveRun *run = run_find(pool, job);
    if (!run || run->order_due)
        return;
    run->order_due = pool->commit_due = true;
    slot_drop_ask(&run->slot, clock_steady_ms());
    VEC_PUSH(&pool->orders_due, job);
}

void runs_send_changes(Pool *pool)
{
    VEC_EACH(id, &pool->orders_due) {
        Entry entry;
        ActiveRun *run = run_find(pool, *id);
        if (!run || !queue_load(pool, *id, &entry))
            continue;
        Site site = pool_site(pool);
        AUTO_BUF Buf extra = {0};
        add_lines_for_planning(run, &entry.job, &extra);
        slot_send_change(&run->slot, &site, &entry.job, buf_str(&extra), clock_steady_ms());
        run->order_due = false;
        pool->plan_due = true;
    }
    pool->orders_due.count = 0;
}
