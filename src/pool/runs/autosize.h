/* request_memory = auto: a sizing model for each program, fed by its jobs and kept in the store. */
#pragma once

#include "pool/queue/entries.h"

/* For Site.model_of; the context is the pool. The model lasts until the next call. */
SizingModel *autosize_model_of(void *context, const Ad *job);

/* Learns from the job's peaks, and resizes its waiting siblings. */
void autosize_observe(Pool *pool, const Site *site, const Entry *entry);

/* Gives a cluster the request that its waiting jobs show. Returns whether that is a change. */
bool autosize_cluster_ad(const Site *site, Ad *cluster);

void autosize_free(Pool *pool);
