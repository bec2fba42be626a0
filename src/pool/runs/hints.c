#include "pool/runs/hints.h"

#include "job/memory.h"
#include "job/pacing.h"
#include "place/gain.h"
#include "pool/runs/programs.h"

double hint_packing_gain(Pool *pool, const Site *site, const Job *job, int64_t count)
{
    GainGroup group = {.count = count};
    if (count < 2 || !engine_kind_is_here(pool->settings->engine) ||
        !job_could_be_packed(site, job) ||
        !machine_need(site->machine, job->ad, site_now(site), &group.need, NULL))
        return 1;
    group.most_at_once = job_most_at_once(job->ad);
    Program *program = program_take(pool, job->ad);
    group.forecast = &program->forecast;
    double gain = gain_estimate(&site->machine->total, &group, 1);
    program_release(pool, program);
    return gain_is_worth_telling(gain) ? gain : 1;
}
