/* How much memory a job asks for next: by its ladder, or by what its siblings used. */
#pragma once

#include "job/job.h"

/* A job's own word on whether it is packed, which comes before the pool's. */
#define JOB_PACK "PlimsollPack"

/* Where its ladder ends. */
int64_t job_largest_mib(const Site *site, const Ad *job);

/* Whether the pool chooses its request. */
bool job_is_auto(const Ad *job);

/* Whether the pool chooses its request as it starts. */
bool job_awaits_sizing(const Job *job);

/* Makes that choice, if so. */
void job_size(const Site *site, Job *job);

/* How its next run will hold its memory. */
Terms job_terms(const Site *site, const Job *job);

/* For those who have only its ad: whether it is packed or `auto`, in a pool that has leases. */
bool job_has_lease(const Ad *job, bool pool_packs);

/* Whether it reserves its request only because nobody has asked for packing. */
bool job_could_be_packed(const Site *site, const Job *job);

/* Whether --pack would have a say: its file has no word on packing, and no restart has ended it. */
bool job_leaves_packing_open(const Ad *job);

/* The first request for such a job, or for a cluster of them. */
int64_t job_auto_request_mib(const Site *site, const Ad *job);

/* A larger request, not yet made. */
typedef struct {
    Ad *changes; /* chained to the job's ad */
    int64_t slot_mib;
} MemoryStep;

/*
 * Finds the first of the job's steps under which the rules would let it use `used_mib`. Steps end
 * at the largest slot. False if there is none, as when the rule pays no heed to the request.
 */
bool job_find_step(const Site *site, const Job *job, int64_t used_mib, MemoryStep *step);

/* The highest that the job's steps could take its request, and the slot that it would then have. */
typedef struct {
    bool has_steps;
    int64_t slot_mib;
} MemoryCeiling;

MemoryCeiling job_memory_ceiling(const Site *site, const Job *job);

/* Takes the step while the job runs on. */
bool job_grow(const Site *site, Job *job, const MemoryStep *step);

/* Whether a slot of this size would let it go on, with its request as it is. */
bool job_is_helped_by_slot(const Site *site, const Job *job, int64_t slot_mib, int64_t used_mib);

/* Enlarges its slot with memory that it must give back when asked. */
bool job_borrow(const Site *site, Job *job, int64_t loan_mib);

/* Its run must end for lack of room, having reached `peak_mib`. The next may be made to reserve. */
void job_give_up_lease(Job *job, int64_t peak_mib, bool must_reserve);

/* A run has ended early: finds a larger request for the next, if the job has earned that. */
bool job_find_retry(const Site *site, const Job *job, const RunReport *end, MemoryStep *step);

/* Makes that request, and counts the restart. */
void job_retry(const Site *site, Job *job, const RunReport *end, const MemoryStep *step);

/*
 * For a run that has failed. After a long wait for memory the job may have timed itself out, so it
 * is due one more run, and its request is raised to what it had come to need.
 */
bool job_earns_rerun(const Site *site, Job *job);

/* Tells the sizing of an automatically sized job what the run that is ending or growing showed. */
void job_note_peak(const Site *site, Job *job, bool stopped);

bool job_is_held_for_memory(const Job *job);

/* For a release after such a hold. Neither ever lowers the request. */
void job_raise_request_to(const Site *site, Job *job, int64_t request_mib);
void job_raise_request_by(const Site *site, Job *job, int64_t percent);

/* A request worth trying then. */
int64_t job_suggested_request_mib(const Site *site, const Job *job);
