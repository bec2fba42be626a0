/*
 * A job at one moment, as its rules see it. An ad from a queue or a history is not that: its sizes
 * are rounded, it has no slot, and a finished job's says nothing of the state that it was in.
 */
#pragma once

#include "explain/site_policy.h"
#include "policy/claim.h"

typedef struct {
    Subject subject;
    Ad *job;          /* the subject's, which is chained to the job's real ad */
    JobStatus status; /* JOB_RUNNING if it has a slot and a claim */
    Claim claim;
    bool is_past;
} Scene;

JobStatus job_status_of(const Ad *job);
const char *job_status_word(JobStatus status);
bool job_has_run(const Ad *job);

/* `now` if that is given; else when the ad was taken, if it says; else the present. */
int64_t job_moment(const Ad *job, int64_t now);

Scene scene_now(const SitePolicy *policy, const Ad *job, int64_t now, Arena *arena);

/* The last moment of the last run, of a job that has run and is not running. */
Scene scene_last_run(const SitePolicy *policy, const Ad *job, Arena *arena);

/* The last moment in the state before its present one. */
Scene scene_before_change(const SitePolicy *policy, const Ad *job, Arena *arena);

/* The moment after a verdict has held it. */
Scene scene_after_hold(const Scene *scene, const Verdict *hold, Arena *arena);

/* What the rules do to it. `*retires` says that an eviction must wait for retirement to end. */
Verdict scene_judge(const Scene *scene, Arena *arena, bool *retires);
