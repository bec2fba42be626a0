/* request_memory = auto: a sizing model for each program, fed by its jobs and kept in the store. */
#pragma once

#include "pool/queue.h"

/* The key of the job's program. */
int64_t autosize_program(const Ad *job);

/* For Site.model_of; the context is the pool. The model lasts until the next call. */
SizingModel *autosize_model_of(void *context, const Ad *job);

/* Sets the request of a job that is about to start, if it is the pool's to choose. */
void autosize_job(const Site *site, Job *job);

/* Learns from the job's peaks, and resizes its waiting siblings. */
void autosize_observe(Pool *pool, const Site *site, const Entry *entry);

/* Gives a cluster the request that its waiting jobs show. Returns whether that is a change. */
bool autosize_cluster_ad(const Site *site, Ad *cluster);

void autosize_free(Pool *pool);
