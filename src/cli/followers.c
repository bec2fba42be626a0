#include "cli/followers.h"

#include "base/counts.h"
#include "pool/queue/after.h"

#include <inttypes.h>

enum { MOST_LINES = 20 };

typedef struct {
    Buf *out;
    JobSource *pool;
    const Selection *who;
    int found;
} Search;

static bool add_note(Search *search, int32_t cluster, int64_t count, Error *err)
{
    AUTO_JOB_SOURCE JobSource *source = job_source_open(
        (JobQuery){.part = FROM_QUEUE_AND_PENDING, .only = {cluster, ANY_PROC}}, err);
    Ad *job;
    if (!source || !job_source_next(source, &job, err))
        return false;
    if (!job || !ad_has(job, ATTR_AFTER) || !selection_matches(search->who, job))
        return true;
    if (++search->found > MOST_LINES)
        buf_add(search->out, STR("More clusters wait likewise: see 'plimsoll top'.\n"));
    else
        buf_printf(search->out, "Cluster %d (%s) waits to run after cluster %" PRId64 ".\n",
                   cluster, counted((size_t)count, "job").text, ad_get_int(job, ATTR_AFTER, 0));
    return true;
}

/* Halving by tallies finds them with no scan of the jobs, of which millions may be pending. */
static bool search_range(Search *search, int32_t first, int32_t last, Error *err)
{
    Tally tally;
    if (search->found > MOST_LINES)
        return true;
    if (!job_source_tally(search->pool, first, last, &tally, err))
        return false;
    if (!tally.pending)
        return true;
    if (first == last)
        return tally_in_queue(&tally) || add_note(search, first, tally.pending, err);
    int32_t middle = first + (last - first) / 2;
    return search_range(search, first, middle, err) && search_range(search, middle + 1, last, err);
}

bool followers_add_notes(Buf *out, JobSource *pool, const Selection *who, Error *err)
{
    int32_t only = selection_scope(who).cluster;
    return search_range(&(Search){out, pool, who}, only ?: 1, only ?: INT32_MAX, err);
}
