/*
 * What a policy would do to some jobs. Only the policy's own rules are tried: not those in the
 * jobs' ads, nor a memory limit that it does not set.
 */
#pragma once

#include "base/map.h"
#include "explain/page.h"
#include "explain/scene.h"

/* One thing that one rule would do to one job. Its texts live as long as the preview. */
typedef struct {
    JobId job;
    const char *owner;
    Action action;
    const char *rule;
    Origin origin;
    const char *clause, *values; /* as in a Verdict; empty rather than NULL */
    const char *reason;          /* only if somebody wrote it */
    ReasonCode code;
    int subcode;
    bool warns_only;
    bool retires; /* the eviction waits for the job's retirement time to run out */

    /* What would follow a hold at once, if anything. */
    Action then;
    const char *then_rule;

    Action was; /* what the old policy does instead */
} Hit;

typedef VEC(Hit) Hits;

enum { FAILURE_EXAMPLES = 5 };

/* The jobs on which one rule cannot be evaluated for one cause. */
typedef struct {
    Notice notice;
    size_t count;
    JobId examples[FAILURE_EXAMPLES];
} Failure;

/* The jobs in which the policy's transforms would change one attribute. */
typedef struct {
    const Name *attribute;
    size_t count;
    JobId example;
    const char *before, *after; /* in that job */
} Change;

typedef struct {
    Arena *arena;
    SitePolicy policy;
    SitePolicy old; /* if it has rules, only the jobs that fare differently under it are kept */
    size_t jobs;
    size_t by_status[JOB_STATUS_COUNT];
    size_t caught, unevaluable; /* jobs with a hit, and with a failure */
    size_t
        unmeasured; /* jobs judged on a run with no reading of the usage that the rules ask for */
    VEC(const char *) readings; /* the attributes of that usage */
    VEC(Change) changes;
    Hits hits;
    Hits spared; /* what the old policy does to jobs that this one leaves alone */
    VEC(Failure *) failures;
    Map failures_by_text, texts;
} Preview;

/* `old` may be NULL. */
Preview preview_new(Arena *arena, const SitePolicy *policy, const SitePolicy *old);

/* `now` is as for job_moment. The job's arena is used for scratch. */
void preview_add(Preview *preview, JobId id, const Ad *job, int64_t now);

/* A policy tried with each of several values of one macro. */
typedef struct {
    const char *macro;
    StrVec values;
    Preview *previews; /* one for each value */
} Sweep;

/* Shows a few jobs of each owner, or `all`. It puts the hits in another order. */
void preview_print(Page *page, Preview *preview, bool all);
void sweep_print(Page *page, const Preview *preview, const Sweep *sweep);

/* `sweep` may have no values. */
void preview_json(Buf *out, const Preview *preview, const Sweep *sweep);

typedef struct {
    size_t by_action[ACTION_REFUSE + 1];
    size_t owners;
} HitCounts;

HitCounts hits_count(const Hit *hits, size_t count);

/* The actions that a preview can hold. Ends in ACTION_NONE. */
extern const Action previewed_actions[];
