/*
 * Sorts jobs into groups, and works out for each what it should request. Add every job, call
 * survey_finish, and then read the fields. It keeps under 100 bytes for each job.
 */
#pragma once

#include "advise/repeats.h"
#include "advise/use.h"
#include "base/map.h"
#include "sizing/sizing.h"

/* What some jobs cost, in MiB-seconds. Those of groups and owners add up. */
typedef struct {
    size_t jobs; /* that were measured */
    size_t unmeasured;
    size_t stopped; /* for memory, in any run */
    size_t would_retry;
    double used;
    double waste_after; /* had they followed the advice */

    /* Of just those whose request is known */
    size_t requests;
    size_t over_request;
    double reserved;
    double waste_now;
    double lost; /* of that, in runs that were stopped for memory */
    double waste_after_of_these;
    double saving; /* in the groups where the advice wastes less */
} Costs;

void costs_add(Costs *sum, const Costs *part);

/* The more wasteful comes first. */
int costs_compare(const Costs *a, const Costs *b);

/* The waste to show beside `waste_now`: of the same jobs, if any request is known. */
static inline double costs_waste_after(const Costs *costs)
{
    return costs->requests ? costs->waste_after_of_these : costs->waste_after;
}

/* Of what was reserved, the share that was put to use; 0 if nothing was. */
static inline double costs_share_used(const Costs *costs)
{
    return costs->reserved > 0 ? 1 - costs->waste_now / costs->reserved : 0;
}

typedef struct {
    Str name;
    Str owner; /* these two are of its first job */
    Str program;
    uint32_t number; /* as its jobs have it */
    size_t count_of[USE_KIND_COUNT];
    size_t ran_again; /* after a stop for memory, and not to be stopped in the end */
    size_t raised;
    size_t automatic;
    size_t sampled; /* of those that count as measured */
    size_t sampled_at_start;

    const JobUse *jobs; /* by rising peak: `costs.jobs` of them, after the unmeasured ones */
    uint32_t usual_request_mib; /* the median; 0 if none is known */
    bool requests_vary;
    bool keeps_request;  /* the advice starts with the present request */
    SizingLadder ladder; /* empty if no job was measured */
    Costs costs;
} Group;

typedef struct {
    const Expr *by;      /* NULL groups jobs by owner and program */
    int64_t quantum_mib; /* above 0 */
    bool may_repeat;     /* a job may be added more than once, and then counts once */
} SurveyOptions;

typedef struct {
    SurveyOptions options;
    VEC(Group) groups; /* the most wasteful first */
    size_t advised;    /* the first so many have measured jobs */
    VEC(JobUse) jobs;
    Costs costs;
    size_t repeated; /* records that were left out */

    /* Private */
    Repeats repeats;
    const Group **by_number;
    Arena arena;
    Map group_numbers;
    Buf key;
} Survey;

Survey *survey_new(SurveyOptions options);
void survey_free(Survey *survey);

/*
 * Returns false if it has as good a record of the job already. Otherwise what it made of the job is
 * the last of `jobs`, and keeps that place until survey_finish.
 */
bool survey_add(Survey *survey, const Ad *job);
void survey_finish(Survey *survey);

/* After survey_finish. */
static inline const Group *survey_group(const Survey *survey, uint32_t number)
{
    return survey->by_number[number];
}

/* The peak that this share of a group's measured jobs stay within. */
uint32_t group_peak_mib(const Group *group, double share);
