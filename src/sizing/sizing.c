#include "sizing/sizing.h"

#include "base/alloc.h"
#include "base/units.h"
#include "sizing/forecast.h"

/* A retry also costs a wait: call it a tenth of a usual job, and a gigabyte for a second. */
static const double RETRY_SHARE_OF_PEAK = 0.1, RETRY_MIB_SECONDS = 1024;

static const double CLEAR_GROWTH = 1.25;

enum { FEW_JOBS = 8 };

/* An exbibyte: sizes are capped here so that no sum or multiple of them overflows. */
static const int64_t GREATEST_MIB = (int64_t)1 << 40;

struct SizingModel {
    History history;
    Mixture mixture;
    int64_t finished;
    SizingQuery query; /* the latest without a floor, and its answer */
    SizingLadder answer;
    int answer_life; /* in observations; at 0 there is no answer */
};

SizingModel *sizing_new(void)
{
    return xcalloc(1, sizeof(SizingModel));
}

void sizing_free(SizingModel *model)
{
    free(model);
}

static void forget(History *history, int index)
{
    history->count--;
    memmove(history->items + index, history->items + index + 1,
            (size_t)(history->count - index) * sizeof *history->items);
}

static void remember(History *history, Observation observation)
{
    for (int i = history->count; observation.job && i-- > 0;)
        if (history->items[i].job == observation.job && history->items[i].stopped)
            forget(history, i);
    if (history->count == SIZING_HISTORY)
        forget(history, 0);
    history->items[history->count++] = observation;
}

/* Whether the kept answer's first request was the very slot that this job needed. */
static bool confirms_answer(const SizingModel *model, Observation observation)
{
    int64_t spare_mib = model->answer.step_mib[0] - observation.peak_mib;
    return model->answer_life && !observation.stopped && spare_mib >= 0 &&
           spare_mib < model->query.quantum_mib;
}

static void learn_from(Mixture *mixture, const History *others, Observation job)
{
    Views views;
    views_take(&views, others, (SizingQuery){.input_bytes = job.input_bytes});
    if (views.count)
        mixture_learn(mixture, &views, (double)job.peak_mib);
}

/*
 * A group's second job is foretold from one peak, and its third from two. Such forecasts miss
 * widely, and would leave wide margins long after the gaps between the peaks had filled. So while
 * the jobs are few, each is foretold from all the others, the later ones too.
 */
static void learn_afresh(Mixture *mixture, const History *history)
{
    *mixture = (Mixture){0};
    for (int i = 0; i < history->count; i++) {
        if (history->items[i].stopped)
            continue;
        History others = *history;
        forget(&others, i);
        learn_from(mixture, &others, history->items[i]);
    }
}

void sizing_observe(SizingModel *model, Observation observation)
{
    observation.peak_mib = MIN(MAX(observation.peak_mib, 1), GREATEST_MIB);
    observation.run_s = observation.run_s > 0 ? MIN(observation.run_s, 1e12) : 0;
    observation.input_bytes = MAX(observation.input_bytes, 0);
    model->finished += !observation.stopped;
    if (!observation.stopped && model->finished > FEW_JOBS)
        learn_from(&model->mixture, &model->history, observation);
    remember(&model->history, observation);
    if (!observation.stopped && model->finished > 1 && model->finished <= FEW_JOBS)
        learn_afresh(&model->mixture, &model->history);
    model->answer_life = confirms_answer(model, observation) ? model->answer_life - 1 : 0;
}

/* While no job has finished: fourfold as long as that is cheap, and then twofold. */
static SizingLadder blind_ladder(const History *history, SizingQuery query)
{
    int64_t mib = query.floor_mib;
    for (int i = 0; i < history->count; i++)
        mib = MAX(mib, history->items[i].peak_mib);
    SizingLadder ladder = {0};
    while (ladder.count < SIZING_MAX_STEPS) {
        mib = MAX(mib * (mib <= 512 ? 4 : 2), SIZING_FIRST_MIB);
        mib = divide_up(mib, query.quantum_mib) * query.quantum_mib;
        ladder.step_mib[ladder.count++] = mib;
    }
    return ladder;
}

static double mean_peak_mib(const Views *views, View view)
{
    double mean_mib = 0;
    for (int i = 0; (int)view < views->usable && i < views->count; i++)
        mean_mib += views->weight[view][i] * views->peak_mib[i];
    return mean_mib;
}

/* When jobs have lately grown, it is the recent ones that say what is usual. */
static double retry_cost_mib(const Views *views)
{
    double usual_mib = MAX(mean_peak_mib(views, VIEW_ALL), mean_peak_mib(views, VIEW_RECENT));
    return RETRY_SHARE_OF_PEAK * usual_mib + RETRY_MIB_SECONDS / MAX(views->mean_run_s, 0.05);
}

/*
 * The recent view earned its share by foretelling the very next job to finish. But a job is sized
 * while others still run, by when a passing streak is over. So unless jobs have clearly grown, the
 * share is cubed, which leaves much only after a lasting change; the rest goes to the view of all.
 */
static Parts shares_looking_ahead(const Mixture *mixture, const Views *views)
{
    Parts shares = mixture_shares(mixture, views->usable);
    if (mean_peak_mib(views, VIEW_RECENT) > CLEAR_GROWTH * mean_peak_mib(views, VIEW_ALL))
        return shares;
    double *recent = &shares.of[(size_t)VIEW_RECENT * BLUR_COUNT], total = 0;
    for (int blur = 0; blur < BLUR_COUNT; blur++)
        total += recent[blur];
    for (int blur = 0; blur < BLUR_COUNT; blur++) {
        shares.of[VIEW_ALL * BLUR_COUNT + blur] += recent[blur] * (1 - total * total);
        recent[blur] *= total * total;
    }
    return shares;
}

static SizingLadder work_out(const SizingModel *model, SizingQuery query)
{
    Views views;
    views_take(&views, &model->history, query);
    if (!views.count)
        return blind_ladder(&model->history, query);
    Parts shares = shares_looking_ahead(&model->mixture, &views);
    size_t count = 0;
    AUTO_FREE Candidate *candidates =
        candidates_list(&views, &shares, &model->history, query, &count);
    return ladder_choose(candidates, count, query.floor_mib, retry_cost_mib(&views));
}

SizingLadder sizing_ladder(SizingModel *model, SizingQuery query)
{
    query.quantum_mib = MIN(MAX(query.quantum_mib, 1), GREATEST_MIB);
    query.floor_mib = MIN(MAX(query.floor_mib, 0), GREATEST_MIB);
    if (query.floor_mib)
        return work_out(model, query);
    if (!model->answer_life || query.input_bytes != model->query.input_bytes ||
        query.quantum_mib != model->query.quantum_mib ||
        query.for_batch != model->query.for_batch) {
        model->query = query;
        model->answer = work_out(model, query);
        model->answer_life = 1 + model->history.count / 8;
    }
    return model->answer;
}
