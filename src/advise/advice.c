#include "advise/advice.h"

/* With fewer finished jobs, a new one tops them all too often to trust the shape of their peaks. */
enum { ENOUGH_JOBS = 10 };

bool advice_is_tentative(const Group *group)
{
    return group->count_of[USE_FINISHED] < ENOUGH_JOBS;
}

/* A job that has not finished may yet grow, so it is heard only for want of better. */
static bool is_evidence(const Group *group, const JobUse *job)
{
    return job->kind != USE_UNFINISHED || advice_is_tentative(group);
}

static double counted_run_s(const JobUse *job)
{
    return MAX((double)job->run_s, 1);
}

/* A group that the model cannot hold whole is sampled at even steps of run time, peak by peak. */
static size_t take_sample(const Group *group, Observation sample[SIZING_HISTORY])
{
    const JobUse *end = group->jobs + group->costs.jobs;
    double total_s = 0;
    size_t jobs = 0, count = 0;
    for (const JobUse *job = group->jobs; job < end; job++) {
        jobs += is_evidence(group, job);
        total_s += is_evidence(group, job) ? counted_run_s(job) : 0;
    }
    bool whole = jobs <= SIZING_HISTORY;
    double due = 0.5;
    for (const JobUse *job = group->jobs; job < end; job++) {
        if (!is_evidence(group, job))
            continue;
        Observation seen = {.peak_mib = job->peak_mib,
                            .run_s = whole ? counted_run_s(job) : total_s / (double)jobs,
                            .stopped = job->kind == USE_STOPPED};
        due += whole ? 1 : counted_run_s(job) / total_s * SIZING_HISTORY;
        while ((double)count + 1 <= due && count < SIZING_HISTORY)
            sample[count++] = seen;
    }
    return count;
}

/* The sample is in order of peak, which the model would take for a trend; so it is shuffled. */
static SizingModel *learn(const Group *group)
{
    Observation sample[SIZING_HISTORY];
    SizingModel *model = sizing_new();
    uint64_t random = 1;
    for (size_t left = take_sample(group, sample); left > 0; left--) {
        random = random * 6364136223846793005 + 1442695040888963407;
        size_t drawn = (random >> 33) % left;
        sizing_observe(model, sample[drawn]);
        sample[drawn] = sample[left - 1];
    }
    return model;
}

static int64_t need_mib(const JobUse *job)
{
    return (int64_t)job->peak_mib + (job->kind == USE_STOPPED);
}

static int64_t round_up(int64_t mib, int64_t quantum_mib)
{
    return divide_up(mib, quantum_mib) * quantum_mib;
}

/* Few jobs reach a retry, so it costs little to make it a round number: up by at most an eighth. */
static int64_t round_retry(int64_t mib, int64_t quantum_mib)
{
    int64_t grain_mib = 1;
    while (grain_mib * 16 <= mib)
        grain_mib *= 2;
    return round_up(round_up(mib, grain_mib), quantum_mib);
}

static int64_t greatest_need_mib(const Group *group)
{
    return need_mib(&group->jobs[group->costs.jobs - 1]);
}

static int64_t choose_first(const Group *group, SizingModel *model, int64_t quantum_mib)
{
    SizingQuery query = {.quantum_mib = quantum_mib, .for_batch = true};
    int64_t first_mib = sizing_ladder(model, query).step_mib[0];
    if (!advice_is_tentative(group))
        return first_mib;
    /* Three jobs get a third more than their greatest peak, and nine a ninth. */
    int64_t greatest_mib = greatest_need_mib(group);
    int64_t room_mib = greatest_mib / (int64_t)MAX(group->count_of[USE_FINISHED], 2);
    return MAX(first_mib, round_up(greatest_mib + room_mib, quantum_mib));
}

/* The ladder goes to one step past the greatest need seen, which the sample may have missed. */
static SizingLadder ladder_from(int64_t first_mib, const Group *group, SizingModel *model,
                                int64_t quantum_mib)
{
    SizingQuery query = {.quantum_mib = quantum_mib, .for_batch = true};
    int64_t greatest_mib = greatest_need_mib(group);
    SizingLadder ladder = {{first_mib}, 1};
    for (bool covered = false; !covered && ladder.count < SIZING_MAX_STEPS;) {
        query.floor_mib = ladder.step_mib[ladder.count - 1];
        covered = query.floor_mib >= greatest_mib;
        if (ladder.count == SIZING_MAX_STEPS - 1)
            query.floor_mib = MAX(query.floor_mib, greatest_mib);
        ladder.step_mib[ladder.count++] =
            round_retry(sizing_ladder(model, query).step_mib[0], quantum_mib);
    }
    /* A job that outgrows the last step is held, so that step is not one to skimp on. */
    int64_t *last_mib = &ladder.step_mib[ladder.count - 1];
    *last_mib = MAX(*last_mib, round_retry(greatest_mib * 3 / 2, quantum_mib));
    return ladder;
}

/* A step that fails is charged for the whole run, the worst case. */
static void add_job_costs(Costs *costs, const JobUse *job, const SizingLadder *ladder,
                          int64_t quantum_mib)
{
    double run_s = counted_run_s(job);
    const int64_t *step_mib = ladder->step_mib;
    int64_t spent_mib = *step_mib;
    while (*step_mib < need_mib(job))
        spent_mib += *++step_mib;
    /* Runs that were cut short for other causes would be so under any request. */
    double waste_after = (double)(spent_mib - job->peak_mib) * run_s +
                         (double)(*step_mib - job->peak_mib) * job->earlier_s;
    costs->would_retry += step_mib > ladder->step_mib;
    costs->used += job->peak_mib * (run_s + job->earlier_s);
    costs->waste_after += waste_after;
    if (!job->request_mib)
        return;

    int64_t slot_mib = round_up(job->request_mib, quantum_mib);
    double unused_mib = (double)MAX(slot_mib - job->peak_mib, 0);
    bool was_lost = job->kind == USE_STOPPED;
    double lost = job->lost_mib_s + (was_lost ? (double)slot_mib * run_s : 0);
    costs->requests++;
    costs->over_request += !was_lost && job->peak_mib > slot_mib;
    costs->reserved += (double)slot_mib * (run_s + job->earlier_s) + job->lost_mib_s;
    costs->lost += lost;
    costs->waste_now += lost + unused_mib * ((was_lost ? 0 : run_s) + job->earlier_s);
    costs->waste_after_of_these += waste_after;
}

static Costs costs_under(const SizingLadder *ladder, const Group *group, int64_t quantum_mib)
{
    Costs costs = group->costs;
    for (size_t i = 0; i < costs.jobs; i++)
        add_job_costs(&costs, &group->jobs[i], ladder, quantum_mib);
    costs.saving = MAX(costs.waste_now - costs.waste_after_of_these, 0);
    return costs;
}

/* One request that has held every job is not to be swapped for one that wastes as much or more. */
static bool present_request_is_best(const Group *group, const Costs *advised)
{
    return advised->requests && !group->requests_vary && !advised->over_request &&
           !advised->stopped && group->count_of[USE_FINISHED] &&
           advised->waste_now <= advised->waste_after_of_these;
}

void group_advise(Group *group, int64_t quantum_mib)
{
    SizingModel *model = learn(group);
    group->ladder = ladder_from(choose_first(group, model, quantum_mib), group, model, quantum_mib);
    Costs costs = costs_under(&group->ladder, group, quantum_mib);
    group->keeps_request = present_request_is_best(group, &costs);
    if (group->keeps_request) {
        int64_t present_mib = round_up(group->usual_request_mib, quantum_mib);
        group->ladder = ladder_from(present_mib, group, model, quantum_mib);
        costs = costs_under(&group->ladder, group, quantum_mib);
    }
    group->costs = costs;
    sizing_free(model);
}
