/* Asking a real pool about its jobs and slots. Jobs come with only the attributes asked for. */
#pragma once

#include "base/job_id.h"
#include "base/map.h"
#include "classad/ad.h"
#include "schedd/tools.h"

/* How long any question or change may take. HTCondor's tools give up sooner by themselves. */
enum { SCHEDD_PATIENCE_S = 120 };

/* The attributes to ask for. It gains those that their expressions turn out to refer to. */
typedef struct {
    Arena *arena;
    Map names;
} Projection;

/* `names` are parted by blanks. */
void projection_add(Projection *projection, const char *names);

typedef VEC(Ad *) JobAds;

/* One call of condor_q; or a few, if the projection has had to grow. */
bool query_queue(const Schedd *schedd, const char *constraint, Projection *projection, Arena *arena,
                 JobAds *jobs, Error *err);

/* How far a history has been read. */
typedef struct {
    bool is_set;
    ShortText newest; /* the id in the last record; empty if there was none */
} HistoryMark;

/* Sets the mark at the present end. */
bool query_history_end(const Schedd *schedd, HistoryMark *mark, Error *err);

/*
 * The jobs that have left the queue since the mark, oldest first, and moves it. Without a mark, the
 * last few thousand records are searched. A job may come again at the next call.
 */
bool query_history(const Schedd *schedd, const char *constraint, Projection *projection,
                   HistoryMark *mark, Arena *arena, JobAds *jobs, Error *err);

/* Whether the schedd has yet to make some of the jobs of a cluster that matches. */
bool query_has_factory(const Schedd *schedd, const char *constraint, bool *has, Error *err);

/* The most memory that one job could have; 0 if the pool shows no slot. */
bool query_largest_slot(const Schedd *schedd, int64_t *memory_mib, Error *err);

static inline JobId job_ad_id(const Ad *job)
{
    return (JobId){(int32_t)ad_get_int(job, "ClusterId", 0), (int32_t)ad_get_int(job, "ProcId", 0)};
}
