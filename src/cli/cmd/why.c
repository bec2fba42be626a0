#include "explain/why.h"
#include "cli/explaining.h"
#include "cli/job_output.h"
#include "cli/output.h"
#include "client/job_source.h"
#include "job/job.h"
#include "listing/selection.h"
#include "policy/guard_report.h"
#include "pool/queue/after.h"

#include <unistd.h>

enum { FLAG_CONFIG = FLAG_OWN };

static const Flag flags[] = {
    {FLAG_CONFIG, "--config", "FILE", "take the site's rules from this file, not from your config"},
    {FLAG_CONFIG, "--policy", "FILE", NULL},
    {0},
};

typedef struct {
    Explaining shared;
    const char *config;
    JobId job;
} Options;

static Options read_options(Args *args)
{
    Options options = {0};
    while (args_next(args)) {
        if (explaining_take(&options.shared, args))
            continue;
        if (args->id == FLAG_CONFIG)
            options.config = args->value;
        else if (options.job.cluster)
            args_refuse(args, "ask about one job at a time");
        else if (!job_id_parse(str_from(args->value), &options.job) || !options.job.cluster)
            args_refuse(args, "'%s' is not a job, such as 12.0", args->value);
    }
    if (!options.job.cluster)
        args_refuse(args, "name a job, such as 12.0");
    return options;
}

/* Of a cluster, the job that somebody is likeliest to be asking about. */
static int interest_of(const Ad *job)
{
    static const int by_status[JOB_STATUS_COUNT] = {
        [JOB_HELD] = 7,    [JOB_IDLE] = 6,    [JOB_SUSPENDED] = 5,
        [JOB_RUNNING] = 4, [JOB_REMOVED] = 3, [JOB_COMPLETED] = 1};
    JobStatus status = job_status_of(job);
    return by_status[status] + (status == JOB_COMPLETED && !job_exited_well(job));
}

static bool tell_of_absence(const Options *options, Error *err)
{
    const char *file = options->shared.jobs;
    ShortText id = job_id_text(options->job);
    if (file)
        return fail(err, "there is no job %s in %s", id.text, file);
    Ad *pending;
    AUTO_JOB_SOURCE JobSource *source =
        job_source_open((JobQuery){.part = FROM_QUEUE_AND_PENDING, .only = options->job}, err);
    if (!source || !job_source_next(source, &pending, err))
        return false;
    if (pending && ad_has(pending, ATTR_AFTER))
        return fail(err, "job %s is not in the queue yet: it is to run after cluster %d", id.text,
                    (int)ad_get_int(pending, ATTR_AFTER, 0));
    return pending ? fail(err,
                          "job %s is not in the queue yet: it waits its turn under its "
                          "cluster's max_idle or max_materialize",
                          id.text)
                   : fail(err, "there is no job %s in the pool's queue or history", id.text);
}

static bool find_job(const Options *options, Question *question, Arena *arena, Error *err)
{
    const char *file = options->shared.jobs;
    AUTO_JOB_SOURCE JobSource *source = job_source_open(
        (JobQuery){.file = file, .part = FROM_QUEUE_AND_HISTORY, .only = options->job}, err);
    int best = 0;
    for (Ad *job; source && job_source_next(source, &job, err);) {
        if (!job)
            return question->job || tell_of_absence(options, err);

        /* Of two ads of one job, the later is the newer. */
        JobId id = job_id_of(job);
        if (interest_of(job) > best || job_id_equal(id, question->id)) {
            best = interest_of(job);
            question->id = id;
            question->job = ad_flatten(arena, guard_report_apply(job->arena, job));
        }
    }
    return false;
}

static int compare_leases(const void *a, const void *b)
{
    const Neighbour *first = a, *second = b;
    return (first->lease_mib < second->lease_mib) - (first->lease_mib > second->lease_mib);
}

/* Under Slurm, a job shares memory only with those of its own allocation. */
static bool add_neighbours(Question *question, JobStatus status, Arena *arena, Error *err)
{
    AUTO_JOB_SOURCE JobSource *source = job_source_open((JobQuery){.status = status}, err);
    Str allocation = text_of(question->job, NAME("SlurmJobId"));
    for (Ad *job; source && job_source_next(source, &job, err);) {
        if (!job)
            return true;
        Neighbour neighbour = {
            job_id_of(job),
            ad_get_int(job, "PlimsollLease", ad_get_int(job, "MemoryProvisioned", 0)),
            status == JOB_SUSPENDED, ad_get_bool(job, "PlimsollWaitsForMemory", false)};
        if (!job_id_equal(neighbour.id, question->id) && !job_is_unslotted(job) &&
            str_equal(text_of(job, NAME("SlurmJobId")), allocation))
            VEC_PUSH_IN(arena, &question->neighbours, neighbour);
    }
    return false;
}

static bool find_neighbours(Question *question, Arena *arena, Error *err)
{
    if (!question->is_ours || !ad_get_bool(question->job, "PlimsollWaitsForMemory", false))
        return true;
    if (!add_neighbours(question, JOB_RUNNING, arena, err) ||
        !add_neighbours(question, JOB_SUSPENDED, arena, err))
        return false;
    VEC_SORT(&question->neighbours, compare_leases);
    return true;
}

/* HTCondor has no limit unless a config sets one, and neither have its jobs. */
static void drop_implied_limit(Question *question, Arena *arena)
{
    if (!question->is_ours &&
        ad_get_int(question->job, "HoldReasonCode", 0) != REASON_OUT_OF_RESOURCES)
        question->policy = site_policy_as_written(arena, question->policy);
}

static bool ask(const Options *options, Question *question, Arena *arena, Error *err)
{
    if (!find_job(options, question, arena, err))
        return false;
    question->now = job_moment(question->job, options->shared.now);
    question->is_ours = !options->shared.jobs;
    question->outputs_wait = question->is_ours && job_outputs_wait(question->job);
    question->errors_path = job_stream_final_path(arena, question->job, STDERR_FILENO);
    question->config_path = options->config;

    /* Only an idle job is worth starting the service for: its answer lies in the machine's ad. */
    bool is_idle = job_status_of(question->job) == JOB_IDLE;
    if (question->is_ours && !(question->vacant = explaining_pool_slot(is_idle, arena, err)) &&
        is_idle)
        return false;

    const Config *config = explaining_config(&options->shared, options->config, arena, err);
    if (!config || !site_policy_load(&question->policy, arena, config, question->vacant, err))
        return false;
    drop_implied_limit(question, arena);
    return find_neighbours(question, arena, err);
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    Options options = read_options(args);
    Question question = {0};
    Error err;
    if (!ask(&options, &question, &arena, &err))
        return complain_of(&err, 1);

    Page page = explaining_page();
    why_print(&page, &question);
    explaining_show(&page);
    return 0;
}

const Command why_command = {
    .name = "why",
    .summary = "Explain why a job is held, idle, removed or left alone",
    .usage = "JOB [OPTION...]",
    .description =
        "Shows the job's memory over time and its retry ladder, then each rule that bears on it "
        "as a tree with its values: which clause fired, and which attribute was undefined. For an "
        "idle job it says what keeps it from starting. It ends with what to do next.\n\n"
        "JOB is 12.0, or a cluster such as 12, of which the job most in trouble is shown. It may "
        "be in the pool's queue or history, or in a file from condor_q or condor_history with "
        "-long, -json or -xml. The site's rules are those of your config as it is now.",
    .examples =
        "plimsoll why 12.0\n"
        "condor_q -long 4711.2 | plimsoll why 4711.2 --jobs - --config /etc/condor/config.d",
    .flags = {explaining_flags, flags},
    .run = run,
};
