/* Gives the outbox what a change to a job adds to its log, its DAG's and the pool's. */
#pragma once

#include "pool/queue/entries.h"

/* The job's events, each with the attributes that its submit file or the config asks for. */
void post_events(Pool *pool, const Site *site, const Entry *entry);

/* Call it when a job has left the queue, once its cluster's tally says so. */
void post_departure(Pool *pool, const Site *site, const Entry *entry);

/* The job's ad at the end of a run, for JOB_EPOCH_HISTORY and JOB_EPOCH_HISTORY_DIR. */
void post_epoch(Pool *pool, const Site *site, const Job *job);
