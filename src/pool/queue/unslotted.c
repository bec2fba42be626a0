#include "pool/queue/unslotted.h"

#include "classad/eval.h"
#include "pool/queue/clusters.h"
#include "pool/runs/runs.h"
#include "sys/clock.h"

static bool is_local(const Ad *job)
{
    return ad_get_int(job, "JobUniverse", 0) == UNIVERSE_LOCAL;
}

bool unslotted_may_start(void *context, const Ad *job)
{
    Pool *pool = context;
    const Expr *rule =
        is_local(job) ? pool->settings->start_local : pool->settings->start_scheduler;
    if (!rule)
        return true;
    int64_t locals = 0, others = 0;
    MAP_EACH(entry, &pool->runs) {
        const ActiveRun *run = entry->value;
        const Cluster *cluster =
            run->program ? NULL : cluster_find(pool, run->slot.run.job.cluster);
        if (cluster)
            *(is_local(cluster->ad) ? &locals : &others) += 1;
    }
    Ad *schedd = ad_new(job->arena, NULL);
    ad_set_int(schedd, "TotalLocalJobsRunning", locals);
    ad_set_int(schedd, "TotalSchedulerJobsRunning", others);
    Eval eval = {.arena = job->arena, .my = schedd, .target = job, .now = clock_epoch_s()};

    /* A site's rule may read attributes that only a real schedd has. */
    Value verdict = expr_eval(&eval, rule);
    return verdict.type == VALUE_UNDEFINED || value_is_true(verdict);
}
