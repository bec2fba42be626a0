#include "engine/slurm/shape.h"

#include "base/wire.h"
#include "classad/lines.h"
#include "policy/claim.h"
#include "policy/usage.h"
#include "sys/clock.h"

#define NAME_OPTION "--job-name="

enum {
    NAME_SEPARATOR = '@',
    LONGEST_NAME_BYTES = 64,
    GUARD_MIB = 2, /* a worker has a guard for each job */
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
static int64_t allowed_mib(const RunOrder *order, const Ad *given, const RunSettings *settings)
{
    Ad *job = ad_new(given->arena, given);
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

/* The site's arguments, and then the job's. */
static bool read_arguments(UserArguments *arguments, Arena *arena, const Ad *job,
                           const SlurmOptions *options, Error *err)
{
    *arguments = options->arguments;
    arguments->words = (StrVec){0};
    VEC_EACH(word, &options->arguments.words)
        VEC_PUSH_IN(arena, &arguments->words, *word);
    return user_arguments_add(arguments, arena,
                              str_from(ad_get_string(job, "BatchExtraSubmitArgs", "")), err) ||
           fail_context(err, NO_ORIGIN, "batch_extra_submit_args");
}

static const char *partition_of(const Ad *job, const UserArguments *arguments,
                                const SlurmOptions *options)
{
    const char *named =
        arguments->partition ?: ad_get_string(job, "BatchQueue", options->partition);
    return *named ? named : getenv("SBATCH_PARTITION") ?: "";
}

NodeSize shape_largest(const Ad *job, const Asking *asking)
{
    AUTO_ARENA Arena arena = {0};
    UserArguments arguments;
    Error ignored; /* the job is held for it */
    NodeSize largest = {0};
    if (job && read_arguments(&arguments, &arena, job, asking->options, &ignored))
        largest = site_largest(asking->site, partition_of(job, &arguments, asking->options));
    return largest.cpus ? largest : site_largest(asking->site, NULL);
}

/* Of one task or worker. */
typedef struct {
    NodeSize needed;
    int64_t wanted_mib; /* with the margins, and with the rounding of its slot */
    const char *partition;
} Demand;

/*
 * The grant that holds the demand most tightly. Keeping within it, a margin shuts out no node that
 * a constraint may have chosen. NULL if there is none.
 */
static const Grant *tightest_grant(const SlurmSite *site, const Demand *demand)
{
    const Grant *tightest = NULL;
    VEC_EACH(grant, &site->grants) {
        if (grant_is_among(grant, demand->partition) && grant->size.cpus >= demand->needed.cpus &&
            grant->size.gpus >= demand->needed.gpus &&
            grant->size.memory_mib >= demand->needed.memory_mib &&
            (!tightest || grant->size.memory_mib < tightest->size.memory_mib))
            tightest = grant;
    }
    return tightest;
}

static void add_size(Buf *shape, const Demand *demand, const UserArguments *arguments,
                     const Asking *asking)
{
    static const Grant unknown = {.size = {INT32_MAX, INT32_MAX - 1, INT32_MAX}};
    const Grant *grant = tightest_grant(asking->site, demand) ?: &unknown;
    MemoryOption option = MAX(asking->concessions.memory_option, asking->options->memory_option);
    int64_t cpus = demand->needed.cpus, needed_mib = demand->needed.memory_mib;
    int64_t mib = asking->concessions.has_no_margin ? needed_mib : demand->wanted_mib;
    mib = MIN(mib, grant->size.memory_mib);

    /* Where memory comes with CPUs, only what is needed may cost any. */
    int64_t per_cpu_mib =
        option == MEMORY_UNSAID ? grant->default_per_cpu_mib : grant->most_per_cpu_mib;
    if (arguments->memory || grant->size.memory_mib == UNKNOWN_MEMORY_MIB) {
        option = MEMORY_UNSAID;
    } else if (per_cpu_mib) {
        cpus = MAX(cpus, MIN(divide_up(needed_mib, per_cpu_mib), grant->size.cpus));
        mib = MIN(mib, cpus * per_cpu_mib);
    }
    add_count(shape, "--cpus-per-task=", cpus);
    if (option == MEMORY_PER_NODE)
        add_count(shape, "--mem=", mib);
    else if (option == MEMORY_PER_CPU && cpus > 0)
        add_count(shape, "--mem-per-cpu=", MAX(mib / cpus, divide_up(needed_mib, cpus)));
}

/* Lists of names are parted by commas, and squeue's fields by bars. */
static void add_name(Buf *shape, const char *name)
{
    AUTO_BUF Buf plain = {0};
    for (; name && *name && plain.len < LONGEST_NAME_BYTES; name++)
        buf_add_char(&plain, (char)(ascii_is_word(*name) || strchr("+-.:=", *name) ? *name : '_'));
    add_option(shape, NAME_OPTION, buf_cstr(&plain));
}

/* Of two --gres, sbatch takes the last alone. */
static void add_gpus(Buf *shape, int64_t gpus, const UserArguments *arguments)
{
    AUTO_ARENA Arena arena = {0};
    const char *gres = arguments->gres ?: getenv("SBATCH_GRES") ?: "";
    if (!arguments->gpus && !gres_count_gpus(str_from(gres)))
        add_count(shape, arena_printf(&arena, "--gres=%s%sgpu:", gres, *gres ? "," : ""), gpus);
}

static void add_placement(Buf *shape, const Ad *job, const UserArguments *arguments,
                          const SlurmOptions *options)
{
    add_option(shape, "--partition=", ad_get_string(job, "BatchQueue", options->partition));
    add_option(shape, "--qos=", options->qos);
    add_option(shape, "--account=", ad_get_string(job, "BatchProject", options->account));
    VEC_EACH(word, &arguments->words)
        wire_put_str(shape, *word);
}

static bool suits_a_worker(const RunOrder *order, const Ad *job, const Asking *asking)
{
    NodeSize size = asking->options->worker;
    return size.cpus && !asking->concessions.has_no_worker && order->cpus <= size.cpus &&
           order->memory_mib <= size.memory_mib && order->gpus <= size.gpus &&
           !ad_get_bool(job, RUNS_ALONE, false) &&
           !*ad_get_string(job, "BatchExtraSubmitArgs", "") &&
           ad_get_int(job, "BatchRuntime", 0) < (asking->options->worker_time_s ?: INT64_MAX);
}

static void shape_of_worker(Buf *shape, const RunOrder *order, const Ad *job,
                            const UserArguments *arguments, Asking asking)
{
    const SlurmOptions *options = asking.options;
    NodeSize size = worker_size(options, order->gpus);
    Demand demand = {size, size.memory_mib + options->memory_margin_mib + size.cpus * GUARD_MIB,
                     partition_of(job, arguments, options)};
    asking.concessions.has_no_margin |= asking.for_workers.has_no_margin;
    asking.concessions.memory_option =
        MAX(asking.concessions.memory_option, asking.for_workers.memory_option);
    wire_put_int(shape, TAKES_BACKLOGS);
    wire_put_int(shape, 0);
    add_size(shape, &demand, arguments, &asking);
    add_count(shape, "--time=", divide_up(options->worker_time_s, MINUTE_S));
    add_placement(shape, job, arguments, options);
    add_gpus(shape, size.gpus, arguments);
    add_name(shape, arguments->name ?: getenv("SBATCH_JOB_NAME"));
}

bool shape_of_order(Buf *shape, const RunOrder *order, const Ad *job, const Asking *asking,
                    Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const SlurmOptions *options = asking->options;
    UserArguments arguments;
    if (!read_arguments(&arguments, &arena, job, options, err))
        return false;
    if (suits_a_worker(order, job, asking)) {
        shape_of_worker(shape, order, job, &arguments, *asking);
        return true;
    }

    int64_t request_mib = ad_get_int(job, "RequestMemory", 0);
    Demand demand = {
        .needed = {order->cpus, MIN(request_mib ?: INT64_MAX, order->memory_mib), order->gpus},
        .wanted_mib = allowed_mib(order, job, &options->settings) + options->memory_margin_mib,
        .partition = partition_of(job, &arguments, options)};
    wire_put_int(shape,
                 ad_get_bool(job, RUNS_ALONE, false) ? TAKES_ONE_RUN : TAKES_RUNS_OF_ITS_BATCH);
    wire_put_int(shape, ad_get_int(job, "JobPrio", 0)); /* packing must not overtake it */
    add_size(shape, &demand, &arguments, asking);
    add_time(shape, job, options);
    add_placement(shape, job, &arguments, options);
    add_gpus(shape, order->gpus, &arguments);
    add_name(shape,
             arguments.name ?: ad_get_string(job, "JobBatchName", getenv("SBATCH_JOB_NAME")));
    return true;
}

const char *shape_job_name(Arena *arena, Str shape, const char *own_name)
{
    Arguments arguments = {0};
    shape_add_arguments(shape, arena, &arguments);
    const char *last = arguments.count ? VEC_LAST(&arguments) : "";
    if (!str_starts_with(str_from(last), STR(NAME_OPTION)))
        return own_name;
    return arena_printf(arena, "%s%c%s", last + strlen(NAME_OPTION), NAME_SEPARATOR, own_name);
}

Str job_name_own_part(Str job_name)
{
    const char *separator = memrchr(job_name.ptr, NAME_SEPARATOR, job_name.len);
    return separator ? str_skip(job_name, (size_t)(separator + 1 - job_name.ptr)) : job_name;
}

TaskRole shape_role(Str shape)
{
    return (TaskRole)wire_get_int(&(WireReader){.rest = shape});
}

void shape_add_arguments(Str shape, Arena *arena, Arguments *arguments)
{
    WireReader reader = {.rest = shape};
    wire_get_int(&reader);
    wire_get_int(&reader);
    while (reader.rest.len && !reader.broken)
        VEC_PUSH_IN(arena, arguments, wire_get_str(&reader).ptr);
}
