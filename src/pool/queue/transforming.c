#include "pool/queue/transforming.h"

#include "base/wire.h"
#include "classad/lines.h"
#include "job/memory.h"
#include "pool/queue/answers.h"
#include "transform/transform.h"

enum { MOST_WARNING_BYTES = 4096 };

static void add_warnings(Buf *warnings, const StrVec *texts)
{
    VEC_EACH(text, texts)
        if (warnings->len < MOST_WARNING_BYTES && str_find(buf_str(warnings), *text) < 0)
            answer_add_warning(warnings, text->ptr);
}

/* Later lines override earlier ones, so the changes go at the end of the job's own. */
static bool add_job(Arrivals *arrivals, const Transforms *transforms, Str delta, int32_t proc,
                    Arena *arena, Error *err)
{
    Ad *job = ad_new(arena, arrivals->cluster);
    ad_add_lines(job, delta, SYNTAX_STORED);
    ad_set_int(job, "ProcId", proc);
    Transformed result;
    if (!transforms_apply(transforms, job, arrivals->now, arena, &result, err))
        return false;
    add_warnings(arrivals->warnings, &result.skipped);
    transformed_record(&result);

    /* The request that the site gives is the job's, and is not worked out again. */
    if (job_is_auto(job) && ad_find_own(result.job, NAME("RequestMemory")))
        ad_set_bool(result.job, "PlimsollAutoMemory", false);
    AUTO_BUF Buf lines = {0};
    buf_add(&lines, delta);
    ad_store(&lines, result.job);
    wire_put_str(arrivals->rewritten, buf_str(&lines));
    return true;
}

bool arrivals_transform(Arrivals *arrivals, const Config *config, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_ARENA Arena scratch = {0};
    Transforms transforms = transforms_load(&arena, config_macros(config));
    add_warnings(arrivals->warnings, &transforms.ignored);
    if (transforms.list.count == 0)
        return true;
    WireReader reader = {.rest = arrivals->deltas};
    for (int32_t proc = arrivals->first.proc; reader.rest.len && proc < INT32_MAX; proc++) {
        arena_reset(&scratch);
        Str delta = wire_get_str(&reader);
        if (reader.broken)
            return fail(err, "the jobs of the submission are malformed");
        if (!add_job(arrivals, &transforms, delta, proc, &scratch, err))
            return false;
    }
    arrivals->deltas = buf_str(arrivals->rewritten);
    return true;
}
