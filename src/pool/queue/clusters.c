#include "pool/queue/clusters.h"

#include "classad/lines.h"
#include "pool/queue/spooled.h"

/* An ad's index and parsed expressions take about this much beside its text. */
enum { CACHE_BYTES = 16 << 20, CLUSTER_OVERHEAD_BYTES = 14 << 10 };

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
    cluster->bytes = 2 * text.len + CLUSTER_OVERHEAD_BYTES;
    pool->cluster_bytes += cluster->bytes;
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
        if (cluster->tally.pending + tally_in_queue(&cluster->tally) > 0)
            continue;
        spooled_note_end(pool, cluster->ad);
        pool->cluster_bytes -= cluster->bytes;
        cluster_free(map_remove(&pool->clusters, MAP_KEY(*id)));
    }
    pool->dirty_clusters.count = 0;
    if (pool->cluster_bytes > CACHE_BYTES)
        clusters_free(pool);
}

void clusters_trim(Pool *pool)
{
    if (pool->cluster_bytes > CACHE_BYTES)
        clusters_flush(pool);
}

void clusters_free(Pool *pool)
{
    MAP_EACH(entry, &pool->clusters)
        cluster_free(entry->value);
    map_free(&pool->clusters);
    pool->cluster_bytes = 0;
}
