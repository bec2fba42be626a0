#include "pool/queue/after.h"

#include "pool/queue/admission.h"
#include "pool/queue/changes.h"

static bool has_ended(const Tally *tally)
{
    return tally->succeeded + tally->failed + tally->removed >= tally->submitted;
}

bool after_allows(Pool *pool, Cluster *cluster)
{
    int64_t awaited = ad_get_int(cluster->ad, ATTR_AFTER, 0);
    if (awaited <= 0 || awaited >= cluster->id)
        return true;
    if (after_awaited(pool, cluster->id))
        return false;
    const Cluster *earlier = cluster_find(pool, (int32_t)awaited);
    if (earlier && earlier->tally.succeeded == earlier->tally.submitted) {
        ad_remove(cluster->ad, ATTR_AFTER); /* since history will forget the other */
        cluster_changed(pool, cluster, true);
        return true;
    }
    bool waits = earlier && !has_ended(&earlier->tally);
    VEC_PUSH(&pool->admitting.waits, (ClusterWait){cluster->id, waits ? earlier->id : cluster->id});
    if (waits)
        return false;
    AUTO_BUF Buf reason = {0};
    buf_printf(&reason, "it was to run after cluster %d, which did not succeed", (int)awaited);
    changes_remove_cluster(pool, cluster->id, buf_str(&reason));
    return false;
}

void after_consider(Pool *pool, const Cluster *cluster)
{
    AdmissionLine *line = &pool->admitting;
    if (!line->waits.count || !has_ended(&cluster->tally))
        return;
    for (size_t i = 0; i < line->waits.count;) {
        ClusterWait wait = line->waits.items[i];
        if (wait.cluster != cluster->id && wait.awaited != cluster->id) {
            i++;
            continue;
        }
        VEC_REMOVE(&line->waits, i);
        if (wait.cluster != cluster->id)
            admission_add(pool, wait.cluster);
    }
}

int32_t after_awaited(const Pool *pool, int32_t cluster)
{
    VEC_EACH(wait, &pool->admitting.waits) {
        if (wait->cluster == cluster)
            return wait->awaited;
    }
    return 0;
}
