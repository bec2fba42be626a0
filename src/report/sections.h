/* Private to this folder. Each appends a section of the page, unless it has nothing to show. */
#pragma once

#include "advise/survey.h"
#include "place/amounts.h"

void section_owners(Buf *out, const Survey *survey);
void section_programs(Buf *out, const Survey *survey);
void section_scatter(Buf *out, const Survey *survey);
void section_advice(Buf *out, const Survey *survey);
void section_all_groups(Buf *out, const Survey *survey);

/*
 * The rest keep something of each job. Start each zeroed, add a job just after the survey has taken
 * it, and settle, which drops what was superseded, just before the survey is finished.
 */

/* What interrupted each job. */
typedef struct {
    VEC(struct JobStop) records;
} Stops;

void stops_add(Stops *stops, const Ad *job, const Survey *survey);
void stops_settle(Stops *stops, const Survey *survey);
void section_stops(Buf *out, const Stops *stops, const Survey *survey);

/* The timelines of the largest jobs, a few from each group. */
typedef VEC(struct KeptTimeline) Timelines;

void timelines_offer(Timelines *timelines, const Ad *job, const Survey *survey);
void timelines_settle(Timelines *timelines, const Survey *survey);
void section_timelines(Buf *out, Timelines *timelines, const Survey *survey);

/* How each group uses memory over a run, from its finished jobs. */
typedef struct {
    Arena arena;
    Map by_group;
} Profiles;

void profiles_add(Profiles *profiles, const Ad *job, const Survey *survey);
void section_packing(Buf *out, const Profiles *profiles, const Survey *survey,
                     const Amounts *machine);
