#include "classad/lines.h"
#include "engine/kinds.h"
#include "engine/slurm/fleet/fleet.h"
#include "sys/clock.h"

SpooledRun run_place(const Slurm *slurm, const SlurmRun *run)
{
    return (SpooledRun){.home = slurm->home, .batch = run->batch->name, .index = run->index};
}

RunOrder run_order(const SlurmRun *run)
{
    return order_get(&(WireReader){.rest = buf_str(&run->order)});
}

void run_set_order(SlurmRun *run, const RunOrder *order)
{
    run->id = order->run;
    buf_clear(&run->order);
    order_put(&run->order, order);
    run->is_edited = true;
    run->is_shed = false;
    run_note_news(run);
}

void run_note_news(SlurmRun *run)
{
    run->has_news = true;
    if (run->batch)
        run->batch->has_news = true;
}

void runs_review_shapes(Slurm *slurm)
{
    MAP_EACH(entry, &slurm->open_runs)
        run_note_news(entry->value);
}

void run_shed_order(SlurmRun *run)
{
    Buf whole = run->order;
    RunOrder order = run_order(run);
    order.job_ad = order.slot_ad = STR("");
    run->order = (Buf){0};
    order_put(&run->order, &order);
    buf_free(&whole);
    buf_free(&run->shape);
    run->is_shed = true;
    run->is_edited = false;
}

bool run_fetch_order(Slurm *slurm, SlurmRun *run)
{
    AUTO_ARENA Arena arena = {0};
    Amendment amendment;
    Error err;
    if (!run->is_shed)
        return true;
    if (!spool_read_amendment(&arena, run_place(slurm, run), &amendment) &&
        !spool_read_order(&arena, run_place(slurm, run), &amendment.order, &err))
        return false;
    buf_clear(&run->order);
    buf_add(&run->order, amendment.order);
    run->is_shed = false;
    return true;
}

void run_enqueue(Slurm *slurm, const RunOrder *order)
{
    SlurmRun *run = xcalloc(1, sizeof *run);
    run_set_order(run, order);
    map_put(&slurm->open_runs, MAP_KEY(run->id), run);
    run->ordered_ms = clock_steady_ms();
    VEC_PUSH(&slurm->waiting, run);
}

void run_empty(SlurmRun *run)
{
    buf_free(&run->order);
    buf_free(&run->shape);
    buf_free(&run->doubt);
}

void run_free(SlurmRun *run)
{
    run_empty(run);
    free(run->worker);
    free(run);
}

RunReport run_ending(const SlurmRun *run, RunEnding ending, const char *reason)
{
    return ending_without_guard(run->id, run_order(run).ticket, ending, reason);
}

static void run_leave(Slurm *slurm, SlurmRun *run, RunStage stage)
{
    map_remove(&slurm->open_runs, MAP_KEY(run->id));
    run->stage = stage;
    if (!run->batch)
        return;
    if (run->batch->worker)
        backlog_note_gone(slurm, run);
    run->batch->has_ended |= stage == STAGE_ENDED;
    run->batch->ledger_is_stale |= stage == STAGE_DONE;
    run->batch->may_be_done |= stage == STAGE_DONE;
}

void run_end(Slurm *slurm, SlurmRun *run, const RunReport *ending)
{
    if (run->is_worker) {
        fleet_remove(slurm, run->worker, ending);
        run_leave(slurm, run, slurm->awaits_commit ? STAGE_ENDED : STAGE_DONE);
        return;
    }
    run_leave(slurm, run, STAGE_OPEN); /* a commit within the report may not cover it */
    if (ending)
        engine_report(&slurm->engine, ending);
    run->stage = STAGE_ENDED;
    if (run->batch)
        run->batch->has_ended = true;
    slurm->awaits_commit = true;
}

void run_hold(Slurm *slurm, SlurmRun *run, const char *reason)
{
    RunReport ending = run_ending(run, ENDED_BY_EVICTION, reason);
    ending.code = REASON_CANNOT_EXECUTE;
    run_end(slurm, run, &ending);
}

bool run_find_holder(Slurm *slurm, SlurmRun *run)
{
    if (!run->holder.array &&
        spool_read_claim(run_place(slurm, run), &run->holder, &run->holder_job) &&
        run->holder.array && run->holder.index == run->index)
        run->phase = TASK_PAST;
    return run->holder.array != 0;
}

bool run_withdraw(Slurm *slurm, SlurmRun *run)
{
    if (!run->batch)
        return true;
    Error err;
    ClaimOutcome outcome =
        run->holder.array ? CLAIM_LOST : spool_claim(run_place(slurm, run), (TaskId){0}, &err);
    if (outcome == CLAIM_LOST)
        run_find_holder(slurm, run);
    return outcome == CLAIM_WON;
}

void run_requeue(Slurm *slurm, SlurmRun *run)
{
    if (run->is_worker) {
        run_end(slurm, run, NULL);
        return;
    }
    if (!run_fetch_order(slurm, run)) {
        RunReport loss = run_ending(run, ENDED_BY_ORDER, "");
        run_end(slurm, run, &loss);
        return;
    }
    run_leave(slurm, run, STAGE_DONE);
    RunOrder order = run_order(run);
    run_enqueue(slurm, &order);
    VEC_LAST(&slurm->waiting)->concessions = run->concessions;
    VEC_LAST(&slurm->waiting)->needs_ms = run->needs_ms;
    run_empty(run);
}

Asking run_asking(const Slurm *slurm, const SlurmRun *run)
{
    Asking asking = {&slurm->options, &slurm->site, run ? run->concessions : (Concessions){0},
                     slurm->fleet.concessions};
    asking.concessions.memory_option = MAX(asking.concessions.memory_option, slurm->memory_option);
    return asking;
}

static bool reshape(Slurm *slurm, SlurmRun *run, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    RunOrder order = run_order(run);
    Asking asking = run_asking(slurm, run);
    Ad *job = ad_new(&arena, NULL);
    ad_add_lines(job, order.job_ad, SYNTAX_STORED);
    buf_clear(&run->shape);
    if (!shape_of_order(&run->shape, &order, job, &asking, err))
        return false;
    Str shape = buf_str(&run->shape);
    run->kind = shape_role(shape) == TAKES_BACKLOGS ? str_hash(shape) : 0;
    run->priority = ad_get_int(job, "JobPrio", 0);
    if (!run->batch)
        run->need = run_likely_need(&order);
    return true;
}

/* A job whose lease follows its use holds about a third of its request, on average. */
NodeSize run_likely_need(const RunOrder *order)
{
    bool is_elastic = str_find(order->slot_ad, STR(SLOT_TERMS)) >= 0;
    return (NodeSize){order->cpus, is_elastic ? order->memory_mib / 3 : order->memory_mib,
                      order->gpus};
}

static bool mentions(Str text, const char *const *words)
{
    for (; *words; words++) {
        if (str_find(text, str_from(*words)) >= 0)
            return true;
    }
    return false;
}

static bool changes_shape(Slurm *slurm, SlurmRun *run)
{
    AUTO_BUF Buf before = run->shape;
    Error ignored; /* it had a shape, from the same arguments */
    run->shape = (Buf){0};
    reshape(slurm, run, &ignored);
    return !str_equal(buf_str(&before), buf_str(&run->shape));
}

/* A site's own plugin may refuse in any words. A job that is too large is never sent unsized. */
bool run_concede(Slurm *slurm, SlurmRun *run, Str refusal)
{
    static const char *const memory[] = {"mem", "Mem", "MEM", NULL};
    static const char *const size[] = {"xceed",     "too ",   "Max",     "max", "at most", "satisf",
                                       "more than", "larger", "greater", "Grp", NULL};
    if (run->is_worker)
        return fleet_concede(slurm, run->worker, refusal);
    Concessions *conceded = &run->concessions;
    if (!mentions(refusal, memory))
        return false;
    bool has_changed = false;
    if (mentions(refusal, size)) {
        has_changed = !conceded->has_no_margin;
        conceded->has_no_margin = true;
        has_changed = has_changed && changes_shape(slurm, run);
    } else {
        while (!has_changed && conceded->memory_option < MEMORY_UNSAID) {
            conceded->memory_option++;
            has_changed = changes_shape(slurm, run);
        }
    }
    if (has_changed)
        run_note_news(run);
    return has_changed;
}

static void remark_on_variables(Slurm *slurm, const SlurmRun *run)
{
    if (slurm->remarked_cluster == run->id.job.cluster)
        return;
    slurm->remarked_cluster = run->id.job.cluster;
    AUTO_BUF Buf remark = {0};
    unheeded_variables(&remark);
    if (!remark.len)
        return;
    buf_add_cstr(&remark,
                 ": not passed on to sbatch, since the submit file and the pool decide that");
    engine_report(&slurm->engine, &(RunReport){.run = run->id,
                                               .kind = RUN_NOTICE,
                                               .epoch_ms = clock_epoch_ms(),
                                               .reason = buf_str(&remark)});
}

bool run_act_on_news(Slurm *slurm, SlurmRun *run)
{
    Error err;
    if (run->stops && run_withdraw(slurm, run)) {
        RunReport ending = run_ending(run, ENDED_BY_ORDER, "");
        run_end(slurm, run, &ending);
        return true;
    }
    if (!run_fetch_order(slurm, run))
        return false;
    bool has_shape = run->is_worker || reshape(slurm, run, &err);
    if (!run->batch) {
        if (!has_shape)
            run_hold(slurm, run, err.message);
        else
            remark_on_variables(slurm, run);
        return true;
    }

    /* A worker reads amendments only for the runs that it has started. */
    bool must_move = !str_equal(buf_str(&run->shape), buf_str(&run->batch->shape)) ||
                     (run->batch->is_backlog && run->is_edited);
    if (!run->stops && must_move && run_withdraw(slurm, run)) {
        run_requeue(slurm, run);
        return true;
    }
    Amendment amendment = {
        .order = buf_str(&run->order), .stops = run->stops, .manner = run->manner};
    if ((run->is_edited || run->stops) &&
        !spool_write_amendment(run_place(slurm, run), &amendment, &err))
        return false;
    if (run->batch->is_backlog)
        run_shed_order(run);
    return true;
}

static void act_on_news_of(Slurm *slurm, const SlurmRuns *runs)
{
    /* A report may add to the list, so it is walked by number. */
    for (size_t i = 0; i < runs->count; i++) {
        SlurmRun *run = runs->items[i];
        if (run->stage != STAGE_OPEN || !run->has_news)
            continue;
        run->has_news = false;
        if (!run_act_on_news(slurm, run))
            run_note_news(run);
    }
}

static int compare_for_handing(const void *left, const void *right)
{
    const SlurmRun *a = *(SlurmRun *const *)left, *b = *(SlurmRun *const *)right;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    return (job_key(a->id.job) > job_key(b->id.job)) - (job_key(a->id.job) < job_key(b->id.job));
}

/* Those that are for the other list go there. */
static void sift(SlurmRuns *runs, SlurmRuns *others, bool are_for_workers)
{
    size_t kept = 0;
    VEC_EACH(each, runs) {
        SlurmRun *run = *each;
        if (run->batch)
            continue;
        if (run->stage != STAGE_OPEN)
            run_free(run);
        else if ((run->kind != 0) == are_for_workers)
            runs->items[kept++] = run;
        else
            VEC_PUSH(others, run);
    }
    runs->count = kept;
}

void runs_sift_waiting(Slurm *slurm)
{
    SlurmRuns *unhanded = &slurm->fleet.unhanded;
    sift(unhanded, &slurm->waiting, true);
    sift(&slurm->waiting, unhanded, false);
    for (size_t i = 1; i < unhanded->count; i++) {
        if (compare_for_handing((void *)&unhanded->items[i - 1], (void *)&unhanded->items[i]) > 0) {
            VEC_SORT(unhanded, compare_for_handing);
            break;
        }
    }
}

void runs_act_on_news(Slurm *slurm)
{
    VEC_EACH(batch, &slurm->batches) {
        if (!(*batch)->has_news)
            continue;
        (*batch)->has_news = false;
        act_on_news_of(slurm, &(*batch)->runs);
    }
    act_on_news_of(slurm, &slurm->fleet.unhanded);
    act_on_news_of(slurm, &slurm->waiting);
    runs_sift_waiting(slurm);
}
