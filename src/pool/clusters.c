#include "pool/clusters.h"

#include "classad/lines.h"

enum { CACHED_CLUSTERS = 1024 };

static void cluster_free(Cluster *cluster)
{
    arena_free(&cluster->arena);
    free(cluster);
}

Cluster *cluster_find(Pool *pool, int32_t id)
{
    Cluster *cluster = map_get(&pool->clusters, MAP_KEY(id));
    if (cluster)
        return cluster;

    Str text;
    cluster = xcalloc(1, sizeof *cluster);
    if (!store_get_cluster(pool->store, id, &cluster->arena, &text, &cluster->tally)) {
        cluster_free(cluster);
        return NULL;
    }
    cluster->id = id;
    cluster->ad = ad_new(&cluster->arena, NULL);
    ad_add_lines(cluster->ad, text, SYNTAX_STORED);
    map_put(&pool->clusters, MAP_KEY(cluster->id), cluster);
    return cluster;
}

void cluster_changed(Pool *pool, Cluster *cluster, bool ad_too)
{
    if (!cluster->is_dirty)
        VEC_PUSH(&pool->dirty_clusters, cluster->id);
    cluster->is_dirty = true;
    cluster->ad_is_dirty |= ad_too;
}

static void write_cluster(Pool *pool, Cluster *cluster)
{
    store_put_tally(pool->store, cluster->id, &cluster->tally);
    if (cluster->ad_is_dirty) {
        AUTO_BUF Buf text = {0};
        ad_store(&text, cluster->ad);
        store_put_cluster(pool->store, cluster->id, buf_str(&text));
    }
    cluster->is_dirty = cluster->ad_is_dirty = false;
}

void clusters_flush(Pool *pool)
{
    VEC_EACH(id, &pool->dirty_clusters) {
        Cluster *cluster = cluster_find(pool, *id);
        write_cluster(pool, cluster);
        if (cluster->tally.pending + tally_in_queue(&cluster->tally) == 0)
            cluster_free(map_remove(&pool->clusters, MAP_KEY(*id)));
    }
    pool->dirty_clusters.count = 0;
    if (pool->clusters.count > CACHED_CLUSTERS)
        clusters_free(pool);
}

void clusters_free(Pool *pool)
{
    MAP_EACH(entry, &pool->clusters)
        cluster_free(entry->value);
    map_free(&pool->clusters);
}
