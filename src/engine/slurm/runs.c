#include "engine/slurm/state.h"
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
    run->has_news = run->is_edited = true;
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
    free(run);
}

RunReport run_ending(const SlurmRun *run, RunEnding ending, const char *reason)
{
    return ending_without_guard(run->id, run_order(run).ticket, ending, reason);
}

void run_end(Slurm *slurm, SlurmRun *run, const RunReport *ending)
{
    map_remove(&slurm->open_runs, MAP_KEY(run->id));
    if (ending)
        engine_report(&slurm->engine, ending);
    run->stage = STAGE_ENDED;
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
    map_remove(&slurm->open_runs, MAP_KEY(run->id));
    RunOrder order = run_order(run);
    run_enqueue(slurm, &order);
    VEC_LAST(&slurm->waiting)->concessions = run->concessions;
    run->stage = STAGE_DONE;
    run->batch->ledger_is_stale = true;
}

Asking run_asking(const Slurm *slurm, const SlurmRun *run)
{
    Asking asking = {&slurm->options, &slurm->site, run ? run->concessions : (Concessions){0}};
    asking.concessions.memory_option = MAX(asking.concessions.memory_option, slurm->memory_option);
    return asking;
}

static bool reshape(Slurm *slurm, SlurmRun *run, Error *err)
{
    RunOrder order = run_order(run);
    Asking asking = run_asking(slurm, run);
    buf_clear(&run->shape);
    return shape_of_order(&run->shape, &order, &asking, err);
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
    run->has_news |= has_changed;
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

/* Returns whether the news has been dealt with. */
static bool act_on_news(Slurm *slurm, SlurmRun *run)
{
    Error err;
    if (run->stops && run_withdraw(slurm, run)) {
        RunReport ending = run_ending(run, ENDED_BY_ORDER, "");
        run_end(slurm, run, &ending);
        return true;
    }
    bool has_shape = reshape(slurm, run, &err);
    if (!run->batch) {
        if (!has_shape)
            run_hold(slurm, run, err.message);
        else
            remark_on_variables(slurm, run);
        return true;
    }
    if (!run->stops && !str_equal(buf_str(&run->shape), buf_str(&run->batch->shape)) &&
        run_withdraw(slurm, run)) {
        run_requeue(slurm, run);
        return true;
    }
    Amendment amendment = {
        .order = buf_str(&run->order), .stops = run->stops, .manner = run->manner};
    return (!run->is_edited && !run->stops) ||
           spool_write_amendment(run_place(slurm, run), &amendment, &err);
}

static void act_on_news_of(Slurm *slurm, const SlurmRuns *runs)
{
    /* A report may add to the list, so it is walked by number. */
    for (size_t i = 0; i < runs->count; i++) {
        SlurmRun *run = runs->items[i];
        if (run->stage != STAGE_OPEN || !run->has_news)
            continue;
        run->has_news = false;
        if (!act_on_news(slurm, run))
            run->has_news = true;
    }
}

void runs_sift_waiting(Slurm *slurm)
{
    size_t kept = 0;
    VEC_EACH(run, &slurm->waiting) {
        if ((*run)->stage != STAGE_OPEN)
            run_free(*run);
        else if (!(*run)->batch)
            slurm->waiting.items[kept++] = *run;
    }
    slurm->waiting.count = kept;
}

void runs_act_on_news(Slurm *slurm)
{
    VEC_EACH(batch, &slurm->batches)
        act_on_news_of(slurm, &(*batch)->runs);
    act_on_news_of(slurm, &slurm->waiting);
    runs_sift_waiting(slurm);
}
