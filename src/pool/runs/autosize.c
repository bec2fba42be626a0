#include "pool/runs/autosize.h"

#include "job/memory.h"
#include "job/program.h"
#include "pool/runs/shapes.h"

enum { CACHED_MODELS = 256 };

typedef struct {
    int64_t program;
    SizingModel *model;
} CachedModel;

static SizingModel *find_model(Pool *pool, int64_t program)
{
    CachedModel *cached = map_get(&pool->models, MAP_KEY(program));
    if (cached)
        return cached->model;
    if (pool->models.count == CACHED_MODELS)
        autosize_free(pool);

    cached = xmalloc(sizeof *cached);
    *cached = (CachedModel){program, sizing_new()};
    store_replay_peaks(pool->store, program, cached->model);
    map_put(&pool->models, MAP_KEY(cached->program), cached);
    return cached->model;
}

SizingModel *autosize_model_of(void *context, const Ad *job)
{
    return find_model(context, job_program_key(job));
}

bool autosize_cluster_ad(const Site *site, Ad *cluster)
{
    if (!job_is_auto(cluster))
        return false;
    int64_t request_mib = job_auto_request_mib(site, cluster);
    if (request_mib == ad_get_int(cluster, "RequestMemory", 0))
        return false;
    ad_set_int(cluster, "RequestMemory", request_mib);
    return true;
}

static void autosize_cluster(Pool *pool, const Site *site, Cluster *cluster)
{
    const Tally *tally = &cluster->tally;
    if (tally->pending + tally->queued[JOB_IDLE] + tally->queued[JOB_HELD] > 0 &&
        autosize_cluster_ad(site, cluster->ad))
        cluster_changed(pool, cluster, true);
}

void autosize_observe(Pool *pool, const Site *site, const Entry *entry)
{
    if (entry->job.peaks.count == 0)
        return;
    int64_t program = job_program_key(entry->job.ad);
    VEC_EACH(peak, &entry->job.peaks) {
        sizing_observe(find_model(pool, program), *peak);
        store_put_peak(pool->store, program, *peak);
    }
    shapes_touch_program(pool, program);
    autosize_cluster(pool, site, entry->cluster);
}

void autosize_free(Pool *pool)
{
    MAP_EACH(entry, &pool->models) {
        sizing_free(((CachedModel *)entry->value)->model);
        free(entry->value);
    }
    map_free(&pool->models);
}
