/* A job's waits for memory: it is held, watched for growing all the same, and timed. */
#pragma once

#include "guard/hold/holder.h"

/* Zeroed, it is ready for a job. */
typedef struct {
    Holder holder;

    /* Private. */
    bool is_waiting, is_suspended; /* either keeps it held */
    int64_t began_ns, earlier_ns;
    int64_t first_bytes, last_bytes; /* the job's usage when it was first held, and last */
} MemoryWait;

static inline bool memory_wait_is_on(const MemoryWait *wait)
{
    return wait->is_waiting;
}

/* Holds the job, or holds more of it. Gives the usage at which to call it again. */
int64_t memory_wait_hold(MemoryWait *wait, Tree *tree, int64_t used_bytes);

/* Why the job must not go on, or NULL: the hold has harmed it, or does not stop its growth. */
const char *memory_wait_failure(const MemoryWait *wait);

void memory_wait_end(MemoryWait *wait, Tree *tree);

/*
 * Call these just before a SIGSTOP and just after its SIGCONT. The signal would cut short a write
 * to a pipe; the processes that are at work are held first, so that theirs can be finished.
 */
void memory_wait_suspend(MemoryWait *wait, Tree *tree);
void memory_wait_continue(MemoryWait *wait);

/* For when the job is gone. */
void memory_wait_stop_clock(MemoryWait *wait);

/* Of all the run's waits, so far. */
double memory_wait_seconds(const MemoryWait *wait);

void memory_wait_reset(MemoryWait *wait);
