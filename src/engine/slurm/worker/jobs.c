#include "classad/lines.h"
#include "engine/backend.h"
#include "engine/slurm/worker/state.h"
#include "job/ladder.h"
#include "job/memory.h"
#include "sys/clock.h"
#include "sys/resources.h"

#include <errno.h>

enum {
    STARTS_PER_TURN = 256,
    PAUSE_AFTER_TROUBLE_MS = 1000,
    MOST_UNPUBLISHED_BYTES = 16 << 20,
    NUMBERED_DELAY_MS = 250,
    USAGE_DELAY_MS = 5000,
};

static SizingModel *model_of(void *context, const Ad *job)
{
    (void)job;
    return ((NodeWorker *)context)->model;
}

/* A step of a ladder is never cut down to fit here, since it can be taken only once. */
static int64_t largest_mib_of(void *context, const Ad *job)
{
    const NodeWorker *worker = context;
    return job_is_auto(job) && !ladder_exists(job) ? worker->size.memory_mib : INT64_MAX;
}

static Site site_of(NodeWorker *worker)
{
    return (Site){.rules = worker->rules,
                  .machine = &worker->machine,
                  .max_evictions = INT32_MAX,
                  .now_ms = clock_epoch_ms(),
                  .has_leases = true,
                  .grows_in_place = ad_get_bool(worker->terms, WORKER_GROWS, true),
                  .model_of = model_of,
                  .largest_mib_of = largest_mib_of,
                  .context = worker};
}

static void add_text(Buf *lines, const char *name, const char *text)
{
    line_store_value(lines, name, value_string(str_from(text)));
}

static void copy_lines(Buf *lines, const Ad *job, const char *const *names)
{
    for (; *names; names++) {
        if (ad_has(job, *names))
            line_store_expr(lines, *names, ad_get_expr(job, *names));
    }
}

/* Disk is not shared out on a node, so the lease has none. */
static void add_slot_lines(Buf *lines, const WorkerJob *job)
{
    add_text(lines, "Machine", allocation_node_name());
    line_store_value(lines, "Disk", value_int(ad_get_int(job->job.ad, "DiskProvisioned", 0)));
}

static void send_change(WorkerJob *job, const Site *site)
{
    AUTO_BUF Buf lines = {0};
    add_slot_lines(&lines, job);
    slot_send_change(&job->slot, site, &job->job, buf_str(&lines), clock_steady_ms());
}

/* The worker adds reports of its own, so it numbers them all. */
static void pass_on(NodeWorker *worker, WorkerJob *job, RunReport report, Str more_lines)
{
    AUTO_BUF Buf lines = {0};
    buf_add(&lines, report.attributes);
    buf_add(&lines, more_lines);
    report.attributes = buf_str(&lines);
    if (report.sequence && report.sequence != LAST_SEQUENCE)
        report.sequence = ++job->sequence;
    news_add(worker, &report,
             report.kind == RUN_ENDED ? 0
             : report.sequence        ? NUMBERED_DELAY_MS
                                      : USAGE_DELAY_MS);
}

static void tell_of_growth(NodeWorker *worker, WorkerJob *job, int64_t earlier_growths)
{
    const JobState *state = &job->job.state;
    if (state->growths == earlier_growths)
        return;
    AUTO_BUF Buf changes = {0};
    buf_add(&changes, buf_str(&job->slot.step));
    copy_lines(&changes, job->job.ad, (const char *[]){"RequestMemory", NULL});
    pass_on(worker, job,
            (RunReport){.run = job->slot.run,
                        .kind = RUN_GREW,
                        .sequence = 1,
                        .epoch_ms = clock_epoch_ms(),
                        .claim_mib = state->limit_mib},
            buf_str(&changes));
    buf_add(&job->own_lines, buf_str(&changes));
    line_store_value(&job->own_lines, "MemoryProvisioned", value_int(state->limit_mib));
}

/* The pool has dispatched the job already. It is done again here, for the slot on this node. */
static void dispatch(NodeWorker *worker, WorkerJob *job, const Site *site, const RunOrder *order,
                     const Applicant *applicant)
{
    Job *own = &job->job;
    *own = (Job){.id = order->run.job, .ad = ad_load(&job->arena, order->job_ad, NULL)};
    own->state = (JobState){.status = JOB_IDLE,
                            .attempt = order->run.attempt - 1,
                            .limit_mib = order->memory_mib,
                            .is_rerun = ad_get_bool(own->ad, "PlimsollRerunAfterWait", false),
                            .retries = ad_get_int(own->ad, "PlimsollRetries", 0)};
    own->shown = own->state;
    slot_write_ticket(&job->own_lines, site, own, applicant, &worker->node, NULL);
    job_dispatch(site, own, buf_str(&job->own_lines));
    const char *host = arena_printf(&job->arena, "slot1_%d@%s", (int)own->state.slot_number,
                                    allocation_node_name());
    ad_set_string(own->ad, "RemoteHost", host);
    add_text(&job->own_lines, "RemoteHost", host);
}

static void start(NodeWorker *worker, const Site *site, BacklogRun *run, int64_t now_ms)
{
    RunOrder order = order_get(&(WireReader){.rest = run->order});
    WorkerJob *job = xcalloc(1, sizeof *job);
    job->source = run;
    job->began_ms = now_ms;
    job->look_ms = now_ms + spool_look_pause_ms(0);
    job->slot.engine = worker->engine;
    dispatch(worker, job, site, &order, &worker->plan.start->first);
    slot_describe(&job->slot, site, &job->job);
    slot_take_start(&job->slot, &worker->node, &worker->plan, &run->program->forecast, now_ms);
    map_put(&worker->jobs, MAP_KEY(job->slot.run), job);

    AUTO_BUF Buf lines = {0};
    add_slot_lines(&lines, job);
    slot_send_start(&job->slot, site, &job->job, order.ticket, buf_str(&lines));
}

/* A tenth of a worker's time may be gone before a run reaches it. */
static bool declines(NodeWorker *worker, const BacklogRun *run, int64_t now_ms)
{
    if (worker->cutoff_ms == NEVER)
        return false;
    int64_t needs_ms = run_expected_ms(run->least_ms, &run->program->forecast, worker->span_ms);
    if (needs_ms < worker->cutoff_ms - now_ms)
        return false;
    VEC_PUSH(&worker->news.declined,
             (Declined){run->id, needs_ms, .is_too_long = needs_ms > worker->span_ms / 10 * 9});
    news_hasten(worker, 0);
    return true;
}

/* A claim can also be won while its batch is being removed. */
static ClaimOutcome claim(const NodeWorker *worker, const BacklogRun *run)
{
    AUTO_ARENA Arena arena = {0};
    SpooledRun place = backlog_place(&arena, worker, run);
    Error err;
    ClaimOutcome outcome = spool_claim(place, worker->task, &err);
    if (outcome == CLAIM_LOST || spool_has_batch(place.home, place.batch))
        return outcome;
    return errno == ENOENT || errno == ESTALE ? CLAIM_LOST : CLAIM_FAILED;
}

static void start_first(NodeWorker *worker, const Site *site, int64_t now_ms)
{
    BacklogRun *run = backlog_first(worker->plan.start);
    ClaimOutcome outcome = declines(worker, run, now_ms) ? CLAIM_LOST : claim(worker, run);
    if (outcome == CLAIM_FAILED) {
        worker->next_start_ms = now_ms + PAUSE_AFTER_TROUBLE_MS;
        return;
    }
    if (outcome == CLAIM_WON)
        start(worker, site, run, now_ms);
    backlog_pop(worker, worker->plan.start);
    if (outcome == CLAIM_LOST)
        backlog_run_free(worker, run);
}

static void obey(NodeWorker *worker, const Site *site, const Order *order, int64_t now_ms)
{
    WorkerJob *job = order->lease->owner;
    int64_t growths = job->job.state.growths;
    if (order->kind == ORDER_HOLD && !job->slot.may_wait)
        worker->plan_due = true;
    if (slot_obey(&job->slot, order, now_ms))
        return;
    slot_obey_with_job(&job->slot, site, &job->job, order);
    tell_of_growth(worker, job, growths);
    send_change(job, site);
}

static void measure_machine(NodeWorker *worker, int64_t now_ms)
{
    if (now_ms < worker->next_measure_ms)
        return;
    MachineMemory memory = machine_memory("");
    worker->node.spare_mib = memory.spare_mib;
    worker->node.is_threatened = memory.is_threatened;
    worker->next_measure_ms = now_ms + NODE_MEASURE_EVERY_MS;
}

int64_t jobs_plan(NodeWorker *worker)
{
    Site site = site_of(worker);
    Plan *decided = &worker->plan;
    int64_t now_ms = clock_steady_ms();
    measure_machine(worker, now_ms);
    for (int starts = 0; starts < STARTS_PER_TURN; starts++) {
        worker->plan_due = false;
        worker->node.is_closed = worker->is_leaving || now_ms < worker->next_start_ms ||
                                 worker->news.entries.len > MOST_UNPUBLISHED_BYTES;
        plan(&worker->node, &worker->waiting, now_ms, decided);
        VEC_EACH(order, &decided->orders)
            obey(worker, &site, order, now_ms);
        if (!decided->start)
            break;
        start_first(worker, &site, now_ms);
        worker->plan_due = true;
    }
    slots_send_rooms(&worker->node);
    int64_t wake_ms = worker->node.is_closed ? now_ms + PAUSE_AFTER_TROUBLE_MS : NEVER;
    wake_ms = MIN(decided->wake_ms, wake_ms);
    return decided->watches_machine ? MIN(wake_ms, worker->next_measure_ms) : wake_ms;
}

/* A step that this worker could never give is taken by a restart, in a task of its own. */
static void take_ask(NodeWorker *worker, WorkerJob *job, Site site, const RunReport *ask)
{
    MemoryStep step;
    int64_t growths = job->job.state.growths;
    if (job->slot.lease.terms != TERMS_AUTO &&
        job_find_step(&site, &job->job, ask->used_mib, &step) &&
        step.slot_mib > worker->size.memory_mib)
        site.grows_in_place = false;
    if (!slot_take_ask(&job->slot, &site, &job->job, ask, clock_steady_ms()))
        return;
    tell_of_growth(worker, job, growths);
    send_change(job, &site);
}

static void take_start(NodeWorker *worker, WorkerJob *job, const RunReport *report)
{
    AUTO_BUF Buf lines = {0};
    copy_lines(&lines, job->job.ad,
               (const char *[]){"RemoteHost", "AssignedGPUs", "MemoryProvisioned", NULL});
    add_text(&lines, "SlurmJobId", task_id_text(worker->task).text);
    pass_on(worker, job, *report, buf_str(&lines));
}

/* A run that its worker's time cut off is next given twice the time that it had. */
static void explain_stop(const NodeWorker *worker, const WorkerJob *job, RunReport *end, Buf *lines)
{
    if (job->is_stopped_by_pool || (end->ending != ENDED_BY_ORDER && end->ending != ENDED_BY_LOSS))
        return;
    if (end->ending == ENDED_BY_LOSS || worker->interruption.has_come) {
        end->ending = ENDED_BY_LOSS;
        end->reason = end->reason.len ? end->reason : STR("Slurm ended its worker");
        return;
    }
    if (job->is_cut_off)
        line_store_value(lines, LEAST_RUN_TIME,
                         value_int(divide_up(2 * (clock_steady_ms() - job->began_ms), 1000)));
    copy_lines(lines, job->job.ad,
               (const char *[]){"VacateReason", "VacateReasonCode", "PlimsollReserved",
                                "PlimsollLeastMemory", "PlimsollRetries", NULL});
}

static void take_end(NodeWorker *worker, WorkerJob *job, RunReport end)
{
    int64_t now_ms = clock_steady_ms();
    Ad *ad = job->job.ad;
    AUTO_BUF Buf lines = {0};
    explain_stop(worker, job, &end, &lines);
    pass_on(worker, job, end, buf_str(&lines));
    if (end.code == REASON_VACATE_STARTER_ERROR)
        worker->next_start_ms = now_ms + PAUSE_AFTER_TROUBLE_MS;

    ad_add_lines(ad, end.attributes, SYNTAX_STORED);
    ad_set_real(ad, "LastRemoteWallClockTime", (double)(now_ms - job->began_ms) / 1000);
    slot_teach(&job->slot, &job->job, &end, now_ms);
    worker->has_ended_job = true;
    map_remove(&worker->jobs, MAP_KEY(job->slot.run));
    slot_release(&job->slot, now_ms);
    backlog_run_free(worker, job->source);
    buf_free(&job->own_lines);
    buf_free(&job->amended);
    arena_free(&job->arena);
    free(job);
}

void jobs_take_report(void *context, const RunReport *report)
{
    NodeWorker *worker = context;
    WorkerJob *job = map_get(&worker->jobs, MAP_KEY(report->run));
    if (!job)
        return;
    worker->plan_due |= report->kind != RUN_STARTED;
    if (report->kind == RUN_LEASE) {
        slot_take_lease_report(&job->slot, report, clock_steady_ms());
        return;
    }
    if (report->kind == RUN_ENDED) {
        take_end(worker, job, *report);
        return;
    }
    Site site = site_of(worker);
    job_take_report(&site, &job->job, report);
    if (report->kind == RUN_STARTED)
        take_start(worker, job, report);
    else if (report->kind == RUN_WANTS_MEMORY)
        take_ask(worker, job, site, report);
    else
        pass_on(worker, job, *report, STR(""));
    if (report->kind == RUN_USAGE)
        slot_note_usage(&job->slot, &job->job, clock_steady_ms());
}

static void stop_for_pool(WorkerJob *job, const Site *site, StopManner manner)
{
    JobState *state = &job->job.state;
    job->is_stopped_by_pool = true;
    job->manner = manner;
    job->slot.stops_fast |= manner == STOP_AT_ONCE;
    state->run = RUN_STOPPING;
    state->status = manner == STOP_REMOVED ? JOB_REMOVED
                    : manner == STOP_HELD  ? JOB_HELD
                                           : state->status;
    send_change(job, site);
}

static void follow_amendment(NodeWorker *worker, WorkerJob *job)
{
    AUTO_ARENA Arena arena = {0};
    Amendment amendment;
    SpooledRun place = backlog_place(&arena, worker, job->source);
    if (!spool_read_amendment(&arena, place, &amendment)) {
        if (spool_has_batch(place.home, place.batch) || errno != ENOENT)
            return;

        /* Slurm has lost sight of this worker, and the pool is running the job elsewhere. */
        amendment = (Amendment){.stops = true, .manner = STOP_AT_ONCE};
    }
    Site site = site_of(worker);
    worker->plan_due = true;
    if (amendment.stops) {
        if (!job->is_stopped_by_pool || amendment.manner != job->manner)
            stop_for_pool(job, &site, amendment.manner);
    } else if (job->job.state.run == RUN_ORDERED &&
               keep_if_changed(&job->amended, amendment.order)) {
        RunOrder order = order_get(&(WireReader){.rest = amendment.order});
        job->job.ad = ad_load(&job->arena, order.job_ad, NULL);
        ad_add_lines(job->job.ad, arena_str(&job->arena, buf_str(&job->own_lines)), SYNTAX_STORED);
        send_change(job, &site);
    }
}

int64_t jobs_follow_amendments(NodeWorker *worker)
{
    int64_t now_ms = clock_steady_ms(), next_ms = NEVER;
    MAP_EACH(entry, &worker->jobs) {
        WorkerJob *job = entry->value;
        if (now_ms >= job->look_ms) {
            follow_amendment(worker, job);
            job->look_ms = now_ms + spool_look_pause_ms(now_ms - job->began_ms);
        }
        next_ms = MIN(next_ms, job->look_ms);
    }
    return next_ms;
}

void jobs_stop_all(NodeWorker *worker, bool at_once)
{
    Site site = site_of(worker);
    MAP_EACH(entry, &worker->jobs) {
        WorkerJob *job = entry->value;
        job->is_cut_off |=
            job_vacate(&site, &job->job, REASON_VACATE_SHUTDOWN, STR("Its worker's time was up"));
        job->slot.stops_fast |= at_once;
        send_change(job, &site);
    }
}
