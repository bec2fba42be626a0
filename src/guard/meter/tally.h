/*
 * A job's memory from /proc alone, each page once.
 *
 * The kernel's cheap figures count a shared page in every process that maps it. The exact ones
 * (a census) walk page tables, which takes milliseconds. So the tally keeps two bounds, and its
 * user calls for a census only when the answer lies between them:
 *
 * - Processes that have each run a program of their own share no anonymous page, and a page that
 *   any process gains is new. What a child had when first seen may all be its parent's.
 * - Nothing is gained but by a rise in some process's figures, or by a fault that copies a page.
 *
 * For a job that has no fork without an exec, and no shared memory, the bounds are equal.
 */
#pragma once

#include "guard/meter/segments.h"

typedef struct {
    int64_t least, most; /* bytes */
} Bounds;

/* Zeroed, it is ready for a job. */
typedef struct {
    int64_t anon_repeats_bytes; /* at most so much of the processes' sum is counted again */
    int64_t anon_most_bytes;
    int64_t shmem_sum_bytes, segments_bytes; /* at the last update */
    int64_t segments_found_at_ns;
    int64_t loose_shmem_bytes; /* at least so much is mapped, and in no known segment */
    int64_t shmem_most_bytes;
    ProcShare census_most; /* the shares as they were read, and all that was gained meanwhile */
    int64_t census_shmem_gained_bytes;
    int64_t census_bytes; /* what the last census found, owing nothing to the cheap figures */
} Tally;

/* Takes in what has changed in the tree and the segments. */
Bounds tally_update(Tally *tally, const Tree *tree, const Segments *segments);

/*
 * The job runs on during a census, which goes in steps so that it can be watched between them. A
 * process's share is then of another moment than the next one's. But between forks a page can only
 * lose sharers, so what the census finds to be counted twice is no less than is so at its end.
 * It may be left unfinished. What a process hides from it is left out: a doubt spares the job.
 */
void tally_begin_census(Tally *tally, const Tree *tree);

/* Reads for about a millisecond, or one process. True if some are left to read. */
bool tally_step_census(Tally *tally, const Tree *tree, Segments *segments);

/* As tally_update, for a tree that has been wholly refreshed since the last step. */
Bounds tally_end_census(Tally *tally, const Tree *tree, const Segments *segments);
