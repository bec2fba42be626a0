#include "schedd/family.h"

#include "advise/kin.h"
#include "sizing/sizing.h"

#include <inttypes.h>

enum {
    LEAST_FINISHED = 2,
    REMEMBERED_S = 24 * 3600,
    UNKNOWN = -1,
};

struct Family {
    char *key;
    int64_t asked_at;
    VEC(Evidence) evidence; /* oldest first */
    int64_t unfinished_peak_mib;

    /* These are worked out when asked for. */
    SizingModel *model;
    Need need;
    int64_t enough_mib;
    int64_t last_floor_mib, last_step_mib;
};

static void forget_answers(Family *family)
{
    sizing_free(family->model);
    family->model = NULL;
    family->need.least_mib = family->enough_mib = family->last_floor_mib = UNKNOWN;
}

static void family_free(Family *family)
{
    sizing_free(family->model);
    VEC_FREE(&family->evidence);
    free(family->key);
    free(family);
}

Family *families_find(Families *families, const Ad *job, int64_t first_mib, int64_t now)
{
    AUTO_BUF Buf key = {0};
    Kin kin = job_kin(job, &key);
    int64_t batch = ad_get_int(job, "DAGManJobId", 0);
    if (!batch && ad_get_int(job, "TotalSubmitProcs", 0) != 1)
        batch = ad_get_int(job, "ClusterId", 0);
    buf_clear(&key);
    buf_printf(&key, "%" PRId64 " %" PRId64 " " STR_FMT " " STR_FMT, batch, first_mib,
               STR_ARG(kin.owner), STR_ARG(kin.pattern));

    Family *family = map_get(&families->by_key, buf_str(&key));
    if (!family) {
        family = xcalloc(1, sizeof *family);
        family->key = memcpy(xmalloc(key.len + 1), buf_cstr(&key), key.len + 1);
        forget_answers(family);
        map_put(&families->by_key, str_from(family->key), family);
    }
    family->asked_at = now;
    return family;
}

void families_forget(Families *families, int64_t now)
{
    AUTO_VEC VEC(Family *) old = {0};
    MAP_EACH(entry, &families->by_key) {
        if (now - ((Family *)entry->value)->asked_at > REMEMBERED_S)
            VEC_PUSH(&old, entry->value);
    }
    VEC_EACH(family, &old)
        family_free(map_remove(&families->by_key, str_from((*family)->key)));
}

void families_free(Families *families)
{
    MAP_EACH(entry, &families->by_key)
        family_free(entry->value);
    map_free(&families->by_key);
}

void family_learn(Family *family, Evidence evidence)
{
    size_t old = 0;
    while (old < family->evidence.count &&
           !job_id_equal(family->evidence.items[old].id, evidence.id))
        old++;
    if (old < family->evidence.count)
        VEC_REMOVE(&family->evidence, old);
    else if (old == SIZING_HISTORY)
        VEC_REMOVE(&family->evidence, 0);
    VEC_PUSH(&family->evidence, evidence);
    forget_answers(family);
}

void family_note_peak(Family *family, int64_t peak_mib)
{
    if (peak_mib > family->unfinished_peak_mib) {
        family->unfinished_peak_mib = peak_mib;
        family->enough_mib = UNKNOWN;
    }
}

/* Up by at most a quarter. With few sizes to choose from, many jobs can be changed by one edit. */
static int64_t round_request(int64_t mib)
{
    int64_t grain_mib = USUAL_QUANTUM_MIB;
    while (grain_mib * 8 <= mib)
        grain_mib *= 2;
    return divide_up(mib, grain_mib) * grain_mib;
}

static int64_t step_above(Family *family, int64_t floor_mib)
{
    if (!family->model) {
        family->model = sizing_new();
        VEC_EACH(each, &family->evidence) {
            if (each->peak_mib)
                sizing_observe(family->model,
                               (Observation){.peak_mib = each->peak_mib, .run_s = each->run_s});
        }
    }
    if (family->last_floor_mib != floor_mib) {
        SizingQuery query = {
            .quantum_mib = USUAL_QUANTUM_MIB, .floor_mib = floor_mib, .for_batch = true};
        family->last_step_mib = sizing_ladder(family->model, query).step_mib[0];
        family->last_floor_mib = floor_mib;
    }
    return family->last_step_mib;
}

/* A figure past the limit says more than a stop at it, but may be from a job that was still
 * growing. */
int64_t family_next_mib(Family *family, const Evidence *stopped)
{
    int64_t floor_mib = stopped->outgrown_mib;
    return round_request(MAX(step_above(family, stopped->limit_mib), floor_mib + floor_mib / 4));
}

static int64_t need_of(Family *family, const Evidence *job)
{
    if (job->peak_mib)
        return job->peak_mib + job->peak_mib / 10;
    return job->fitted_mib ? job->fitted_mib : family_next_mib(family, job);
}

static int compare_sizes(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static int64_t least_need_of(Family *family, const Evidence *job)
{
    (void)family;
    return MAX(job->peak_mib, job->outgrown_mib + 1);
}

/* A restart on a shared pool means another wait in its queue, so nine in ten are provided for. */
static int64_t most_jobs_mib(Family *family, int64_t (*need)(Family *, const Evidence *))
{
    int64_t needs[SIZING_HISTORY];
    size_t count = 0;
    VEC_EACH(each, &family->evidence)
        needs[count++] = need(family, each);
    qsort(needs, count, sizeof *needs, compare_sizes);
    return count ? needs[count * 9 / 10] : 0;
}

Need family_need(Family *family)
{
    Need *need = &family->need;
    if (need->least_mib != UNKNOWN)
        return *need;
    *need = (Need){0};
    VEC_EACH(each, &family->evidence)
        need->outgrown += each->outgrown_mib > 0;
    if (need->outgrown * 10 > family->evidence.count) {
        need->least_mib = most_jobs_mib(family, least_need_of);
        need->likely_mib = round_request(most_jobs_mib(family, need_of));
    }
    return *need;
}

/* Two jobs get half as much again as their greatest peak, and five or more a fifth. */
int64_t family_enough_mib(Family *family)
{
    if (family->enough_mib != UNKNOWN)
        return family->enough_mib;
    int64_t finished = 0, greatest_mib = family->unfinished_peak_mib;
    int64_t least_mib = family_need(family).likely_mib;
    VEC_EACH(each, &family->evidence) {
        finished += each->peak_mib > 0;
        greatest_mib = MAX(greatest_mib, each->peak_mib);
        if (each->outgrown_mib)
            least_mib = MAX(least_mib, need_of(family, each));
    }
    if (finished < LEAST_FINISHED)
        return family->enough_mib = 0;
    return family->enough_mib =
               round_request(MAX(greatest_mib + greatest_mib / MIN(finished, 5), least_mib));
}
