/* Private to this folder. Each appends a section of the page, unless it has nothing to show. */
#pragma once

#include "advise/survey.h"

void section_owners(Buf *out, const Survey *survey);
void section_programs(Buf *out, const Survey *survey);
void section_scatter(Buf *out, const Survey *survey);
void section_advice(Buf *out, const Survey *survey);
void section_all_groups(Buf *out, const Survey *survey);

/* How often each rule stopped a job. Start it zeroed. */
typedef struct {
    Arena arena;
    Map rules;
} Stops;

void stops_add(Stops *stops, const Ad *job);
void section_stops(Buf *out, const Stops *stops);
void stops_free(Stops *stops);

/* The timelines of the largest jobs, a few from each group. Start it zeroed. */
typedef VEC(struct KeptTimeline) Timelines;

void timelines_offer(Timelines *timelines, const Ad *job, JobUse use, const Group *group);
void section_timelines(Buf *out, Timelines *timelines);
