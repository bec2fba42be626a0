#include "engine/slurm/shape.h"

#include "base/wire.h"
#include "classad/lines.h"
#include "policy/claim.h"
#include "policy/usage.h"
#include "sys/clock.h"

enum {
    MINUTE_S = 60,
    LONGEST_S = 365 * 86400,
    TIME_MARGIN_S = 60, /* for moving files, and for the guard to be the one that stops the job */
};

static void add_option(Buf *shape, const char *option, const char *value)
{
    AUTO_BUF Buf argument = {0};
    buf_printf(&argument, "%s%s", option, value);
    if (*value)
        wire_put_str(shape, buf_str(&argument));
}

static void add_count(Buf *shape, const char *option, int64_t count)
{
    AUTO_BUF Buf value = {0};
    if (count > 0)
        buf_add_int(&value, count);
    add_option(shape, option, buf_cstr(&value));
}

/* The most that the rules let the job use: its slot's memory, or more if they have a margin. */
static int64_t allowed_mib(const RunOrder *order, Ad *job, const RunSettings *settings)
{
    Ad *slot = ad_load(job->arena, order->slot_ad, settings->machine);
    Subject subject = {.rules = settings->rules, .job = job, .slot = slot, .now = clock_epoch_s()};
    run_begin(job, subject.now);
    usage_write(job, slot, &(Usage){.memory_bytes = MIB});
    Claim claim = claim_begin(subject.now);
    int64_t threshold_mib = claim_memory_threshold(&claim, &subject, job->arena) / MIB;
    bool is_a_margin = threshold_mib > order->memory_mib && threshold_mib <= 2 * order->memory_mib;
    return is_a_margin ? threshold_mib : order->memory_mib;
}

static int64_t job_seconds(const Ad *job, const char *name)
{
    int64_t seconds = ad_get_int(job, name, 0);
    return seconds > 0 ? MIN(seconds, LONGEST_S) : INT64_MAX;
}

static void add_time(Buf *shape, const Ad *job, const SlurmOptions *options)
{
    int64_t stated_s = job_seconds(job, "BatchRuntime");
    int64_t allowed_s = job_seconds(job, "AllowedJobDuration");
    if (!ad_has(job, "SuccessCheckpointExitCode")) /* else it begins anew at each checkpoint */
        allowed_s = MIN(allowed_s, job_seconds(job, "AllowedExecuteDuration"));
    if (stated_s != INT64_MAX) {
        add_count(shape, "--time=", divide_up(stated_s, MINUTE_S));
    } else if (allowed_s != INT64_MAX) {
        /* With --time-min, the margin does not put the job over a partition's limit. */
        int64_t asked_s = allowed_s + options->pack_time_s + TIME_MARGIN_S;
        add_count(shape, "--time=", divide_up(asked_s, MINUTE_S));
        add_count(shape, "--time-min=", divide_up(allowed_s, MINUTE_S));
    }
}

bool shape_of_order(Buf *shape, const RunOrder *order, const SlurmOptions *options,
                    const Nodes *nodes, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Ad *job = ad_load(&arena, order->job_ad, NULL);
    StrVec own = {0};
    if (!sbatch_arguments_split(&arena, str_from(ad_get_string(job, "BatchExtraSubmitArgs", "")),
                                &own, err))
        return fail_context(err, NO_ORIGIN, "batch_extra_submit_args");

    const char *partition = ad_get_string(job, "BatchQueue", options->partition);
    int64_t memory_mib = allowed_mib(order, job, &options->settings) + options->memory_margin_mib;
    int64_t largest_mib = nodes_largest(nodes, partition).memory_mib;
    if (order->memory_mib <= largest_mib)
        memory_mib = MIN(memory_mib, largest_mib);

    wire_put_int(shape, !ad_get_bool(job, RUNS_ALONE, false));
    wire_put_int(shape, ad_get_int(job, "JobPrio", 0)); /* packing must not overtake it */
    add_count(shape, "--cpus-per-task=", order->cpus);
    add_count(shape, "--mem=", memory_mib);
    add_count(shape, "--gres=gpu:", order->gpus);
    add_time(shape, job, options);
    add_option(shape, "--partition=", partition);
    add_option(shape, "--qos=", options->qos);
    add_option(shape, "--account=", ad_get_string(job, "BatchProject", options->account));
    VEC_EACH(argument, &options->arguments)
        wire_put_str(shape, *argument);
    VEC_EACH(argument, &own)
        wire_put_str(shape, *argument);
    return true;
}

bool shape_may_be_packed(Str shape)
{
    return wire_get_int(&(WireReader){.rest = shape});
}

void shape_add_arguments(Str shape, Arena *arena, Arguments *arguments)
{
    WireReader reader = {.rest = shape};
    wire_get_int(&reader);
    wire_get_int(&reader);
    while (reader.rest.len && !reader.broken)
        VEC_PUSH_IN(arena, arguments, wire_get_str(&reader).ptr);
}
