#include "advise/survey.h"

#include "advise/advice.h"
#include "advise/kin.h"
#include "classad/eval.h"
#include "classad/print.h"

#include <math.h>

Survey *survey_new(SurveyOptions options)
{
    Survey *survey = xcalloc(1, sizeof *survey);
    survey->options = options;
    return survey;
}

void survey_free(Survey *survey)
{
    VEC_FREE(&survey->groups);
    VEC_FREE(&survey->jobs);
    map_free(&survey->group_numbers);
    repeats_free(&survey->repeats);
    buf_free(&survey->key);
    arena_free(&survey->arena);
    free(survey);
}

/* "/data/bin/align (ada)" */
static Str spell_name(Buf *out, Str name, Str owner)
{
    buf_clear(out);
    buf_add(out, name);
    if (owner.len) {
        buf_add(out, STR(" ("));
        buf_add(out, owner);
        buf_add_char(out, ')');
    }
    return buf_str(out);
}

static Str spell_value(Buf *out, const Expr *expr, const Ad *job)
{
    buf_clear(out);
    value_print_bare(out, expr_eval(&(Eval){.arena = job->arena, .my = job}, expr));
    return buf_str(out);
}

typedef struct {
    Str key;
    uint32_t number;
} GroupNumber;

static uint32_t group_number(Survey *survey, const Ad *job)
{
    Arena *arena = &survey->arena;
    const Expr *by = survey->options.by;
    Kin kin = job_kin(job, &survey->key);
    Str key =
        by ? spell_value(&survey->key, by, job) : spell_name(&survey->key, kin.pattern, kin.owner);
    GroupNumber *found = map_get(&survey->group_numbers, key);
    if (!found) {
        found = ARENA_NEW(arena, GroupNumber);
        *found = (GroupNumber){arena_str(arena, key), (uint32_t)survey->groups.count};
        map_put(&survey->group_numbers, found->key, found);
        Str name = by || str_equal(kin.name, kin.pattern)
                       ? found->key
                       : arena_str(arena, spell_name(&survey->key, kin.name, kin.owner));
        VEC_PUSH(&survey->groups, (Group){name, arena_str(arena, kin.owner),
                                          arena_str(arena, kin.program), found->number});
    }
    /* A group goes by its jobs' own name for as long as they all have the same one. */
    Group *group = &survey->groups.items[found->number];
    if (!by && group->name.ptr != found->key.ptr &&
        !str_equal(group->name, spell_name(&survey->key, kin.name, kin.owner)))
        group->name = found->key;
    return found->number;
}

bool survey_add(Survey *survey, const Ad *job)
{
    uint32_t earlier = 0;
    RecordWorth worth =
        survey->options.may_repeat
            ? repeats_note(&survey->repeats, job, (uint32_t)survey->jobs.count, &earlier)
            : RECORD_FIRST;
    survey->repeated += worth != RECORD_FIRST;
    if (worth == RECORD_SPARE)
        return false;
    if (worth == RECORD_BETTER)
        survey->jobs.items[earlier].superseded = true;
    JobUse use = job_use(job);
    use.group = group_number(survey, job);
    VEC_PUSH(&survey->jobs, use);
    return true;
}

static void count_job(Group *group, const JobUse *use)
{
    group->count_of[use->kind]++;
    ++*(use->kind == USE_UNMEASURED ? &group->costs.unmeasured : &group->costs.jobs);
    group->costs.stopped += use->kind == USE_STOPPED || use->stopped_earlier;
    group->ran_again += use->kind != USE_STOPPED && use->stopped_earlier;
    group->raised += use->raised;
    group->automatic += use->automatic;
    if (use->sampled)
        ++*(use->kind == USE_UNMEASURED ? &group->sampled_at_start : &group->sampled);
}

/* Drops the records that were superseded, and the groups that this leaves empty. */
static void count_jobs(Survey *survey)
{
    size_t kept = 0;
    VEC_EACH(use, &survey->jobs) {
        if (use->superseded)
            continue;
        count_job(&survey->groups.items[use->group], use);
        survey->jobs.items[kept++] = *use;
    }
    survey->jobs.count = kept;
    kept = 0;
    VEC_EACH(group, &survey->groups)
        if (group->costs.jobs || group->costs.unmeasured)
            survey->groups.items[kept++] = *group;
    survey->groups.count = kept;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Ties are broken, so that the order of the input makes no difference to the advice. */
static int compare_jobs(const void *first, const void *second)
{
    const JobUse *a = first, *b = second;
    int order = ORDER(a->kind != USE_UNMEASURED, b->kind != USE_UNMEASURED);
    order = order ? order : ORDER(a->peak_mib, b->peak_mib);
    order = order ? order : ORDER(a->kind, b->kind);
    return order ? order : ORDER(a->run_s, b->run_s);
}

int costs_compare(const Costs *a, const Costs *b)
{
    int order = ORDER(b->waste_now, a->waste_now);
    order = order ? order : ORDER(b->used, a->used);
    return order ? order : ORDER(b->unmeasured, a->unmeasured);
}

static int compare_groups(const void *first, const void *second)
{
    const Group *a = first, *b = second;
    int order = costs_compare(&a->costs, &b->costs);
    return order ? order : str_compare(a->name, b->name);
}

static int compare_sizes(const void *first, const void *second)
{
    return ORDER(*(const uint32_t *)first, *(const uint32_t *)second);
}

static void find_usual_request(Group *group)
{
    AUTO_VEC VEC(uint32_t) requests = {0};
    for (size_t i = 0; i < group->costs.jobs; i++)
        if (group->jobs[i].request_mib)
            VEC_PUSH(&requests, group->jobs[i].request_mib);
    if (!requests.count)
        return;
    VEC_SORT(&requests, compare_sizes);
    group->usual_request_mib = requests.items[(requests.count - 1) / 2];
    group->requests_vary = requests.items[0] != VEC_LAST(&requests);
}

/* Puts the jobs in the order of their groups, in place: each swap takes one job to its stretch. */
static void gather_groups(Survey *survey, size_t numbers)
{
    AUTO_FREE size_t *next = xcalloc(numbers, sizeof *next);
    size_t end = 0;
    VEC_EACH(group, &survey->groups) {
        next[group->number] = end;
        end += group->costs.jobs + group->costs.unmeasured;
    }
    JobUse *jobs = survey->jobs.items;
    end = 0;
    VEC_EACH(group, &survey->groups) {
        end += group->costs.jobs + group->costs.unmeasured;
        for (size_t at; (at = next[group->number]) < end;) {
            JobUse job = jobs[at], *place = &jobs[next[job.group]++];
            jobs[at] = *place;
            *place = job;
        }
    }
}

void survey_finish(Survey *survey)
{
    size_t numbers = survey->groups.count;
    survey->by_number = arena_alloc(&survey->arena, numbers * sizeof(Group *));
    count_jobs(survey);
    gather_groups(survey, numbers);
    JobUse *next = survey->jobs.items;
    VEC_EACH(group, &survey->groups) {
        size_t count = group->costs.unmeasured + group->costs.jobs;
        qsort(next, count, sizeof *next, compare_jobs);
        group->jobs = next + group->costs.unmeasured;
        next += count;
        if (group->costs.jobs) {
            survey->advised++;
            find_usual_request(group);
            group_advise(group, survey->options.quantum_mib);
        }
        costs_add(&survey->costs, &group->costs);
    }
    VEC_SORT(&survey->groups, compare_groups);
    VEC_EACH(group, &survey->groups)
        survey->by_number[group->number] = group;
}

uint32_t group_peak_mib(const Group *group, double share)
{
    size_t rank = (size_t)ceil(share * (double)group->costs.jobs);
    return group->jobs[MAX(rank, 1) - 1].peak_mib;
}

void costs_add(Costs *sum, const Costs *part)
{
    sum->jobs += part->jobs;
    sum->unmeasured += part->unmeasured;
    sum->stopped += part->stopped;
    sum->lost += part->lost;
    sum->would_retry += part->would_retry;
    sum->used += part->used;
    sum->waste_after += part->waste_after;
    sum->requests += part->requests;
    sum->over_request += part->over_request;
    sum->reserved += part->reserved;
    sum->saving += part->saving;
    sum->waste_now += part->waste_now;
    sum->waste_after_of_these += part->waste_after_of_these;
}
