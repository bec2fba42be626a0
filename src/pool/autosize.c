#include "pool/autosize.h"

#include "job/memory.h"
#include "job/program.h"
#include "pool/shapes.h"

enum { CACHED_MODELS = 256 };

typedef struct {
    int64_t program;
    SizingModel *model;
} CachedModel;

/* The store keeps these keys, so the hash (FNV-1a) is part of its format. */
int64_t autosize_program(const Ad *job)
{
    AUTO_BUF Buf program = {0};
    job_add_program(&program, job);
    uint64_t hash = 0xCBF29CE484222325;
    for (size_t i = 0; i < program.len; i++)
        hash = (hash ^ (unsigned char)program.ptr[i]) * 0x100000001B3;
    return (int64_t)(hash >> 1);
}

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
    return find_model(context, autosize_program(job));
}

void autosize_job(const Site *site, Job *job)
{
    if (job_awaits_sizing(job->ad))
        ad_set_int(job->ad, "RequestMemory", job_auto_request_mib(site, job->ad));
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
    int64_t program = autosize_program(entry->job.ad);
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
