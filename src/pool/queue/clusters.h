/* The cache of clusters. A Cluster stays where it is until the next flush. */
#pragma once

#include "pool/state.h"

typedef struct {
    int32_t id;
    Arena arena;
    size_t bytes; /* roughly, that it takes in the cache */
    Ad *ad;
    Tally tally;
    bool is_dirty, ad_is_dirty;
    bool awaits_admission; /* it is known to be in the line */
} Cluster;

/* NULL if there is no such cluster. */
Cluster *cluster_find(Pool *pool, int32_t id);

/* Its tally, and its ad if `ad_too`, go to the store with the next commit. */
void cluster_changed(Pool *pool, Cluster *cluster, bool ad_too);

/* Writes the changes to the store. It may empty the cache. */
void clusters_flush(Pool *pool);

/* Flushes them if the cache has outgrown its bounds. */
void clusters_trim(Pool *pool);
void clusters_free(Pool *pool);
