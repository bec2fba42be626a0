/*
 * Chooses a ladder by dynamic programming. Once request a has failed, trying b next costs b for all
 * the jobs that are past a, and a retry for those that are past b too:
 *
 *     cost(a) = least, over b above a, of  b * P(peak > a) + retry * P(peak > b) + cost(b)
 */
#include "sizing/forecast.h"

#include "base/alloc.h"

#include <math.h>

typedef struct {
    Candidate request;
    double cost;
    size_t next;
} Step;

/* Keeps the candidates at which the chance has dropped enough to matter. Step 0 is the floor. */
static size_t shortlist(Step *steps, const Candidate *candidates, size_t count, int64_t floor_mib)
{
    size_t kept = 1;
    steps[0].request = (Candidate){floor_mib, 1};
    for (size_t i = 0; i < count; i++) {
        double last = steps[kept - 1].request.exceeded;
        double enough = MIN(0.02 * steps[0].request.exceeded, 0.1 * last);
        if (candidates[i].mib <= floor_mib)
            steps[0].request.exceeded = candidates[i].exceeded;
        else if (last - candidates[i].exceeded > enough || i == count - 1)
            steps[kept++].request = candidates[i];
    }
    return kept;
}

SizingLadder ladder_choose(const Candidate *candidates, size_t count, int64_t floor_mib,
                           double retry_mib)
{
    AUTO_FREE Step *steps = xcalloc(count + 1, sizeof *steps);
    size_t last = shortlist(steps, candidates, count, floor_mib) - 1;

    /* Past the last candidate a job doubles, and may well do so twice. */
    steps[last].cost = 3 * (double)steps[last].request.mib * steps[last].request.exceeded;
    for (size_t from = last; from-- > 0;) {
        Step *step = &steps[from];
        step->cost = INFINITY;
        for (size_t to = from + 1; to <= last; to++) {
            double at_least = (double)steps[to].request.mib * step->request.exceeded;
            if (at_least >= step->cost)
                break;
            double cost = at_least + retry_mib * steps[to].request.exceeded + steps[to].cost;
            if (cost < step->cost) {
                step->cost = cost;
                step->next = to;
            }
        }
    }

    SizingLadder ladder = {0};
    for (size_t at = steps[0].next; at && ladder.count < SIZING_MAX_STEPS; at = steps[at].next)
        ladder.step_mib[ladder.count++] = steps[at].request.mib;
    return ladder;
}
