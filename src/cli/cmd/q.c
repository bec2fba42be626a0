#include "adio/reader.h"
#include "cli/dispatch.h"
#include "cli/output.h"
#include "cli/pool_flags.h"
#include "cli/queue_view.h"
#include "config/config.h"
#include "listing/dag_tree.h"
#include "listing/job_tables.h"

#include <sys/stat.h>

enum {
    FLAG_JOBADS = 1,
    FLAG_USER_LOG,
    FLAG_EVERYBODY,
    FLAG_SUBMITTER,
    FLAG_HOLD,
    FLAG_HOLD_CODES,
    FLAG_RUN,
    FLAG_IDLE,
    FLAG_MEMORY,
    FLAG_IO,
    FLAG_GRID,
    FLAG_BATCH,
    FLAG_NO_BATCH,
    FLAG_DAG,
    FLAG_TOTALS,
    FLAG_CURRENT_RUN,
    FLAG_CUMULATIVE_TIME,
    FLAG_CPU_TIME,
    FLAG_STREAM,
    FLAG_ANALYZE,
};

static const Flag flags[] = {
    {FLAG_JOBADS, "-j|obads:", "FILE", "read a file of ads in any form; - is standard input"},
    {FLAG_USER_LOG, "-u|serlog", "LOG", "read what a job event log tells"},
    {FLAG_EVERYBODY, "-al|lusers", NULL, "accepted, as -global is: the pool has one user"},
    {FLAG_EVERYBODY, "-g|lobal"},
    {FLAG_SUBMITTER, "-sub|mitter", "USER"},
    {FLAG_HOLD, "-ho|ld", NULL, "held jobs, with the reason"},
    {FLAG_HOLD, "-held"},
    {FLAG_HOLD_CODES, "-hold-|codes", NULL, "a count and an example of each kind of hold"},
    {FLAG_RUN, "-r|un", NULL, "running jobs, with their slots"},
    {FLAG_IDLE, "-id|le", NULL, "idle jobs, with their requests"},
    {FLAG_MEMORY, "-mem|ory", NULL, "running jobs, with their requests, leases and use in MB"},
    {FLAG_IO, "-io", NULL, "jobs that transfer files, with the bytes moved"},
    {FLAG_GRID, "-gr|id", NULL, "jobs of the grid universe, in a file of ads"},
    {FLAG_BATCH, "-ba|tch:", NULL, "a row for each cluster, named batch or DAG, as by default"},
    {FLAG_NO_BATCH, "-nob|atch", NULL, "a row for each job"},
    {FLAG_DAG, "-da|g", NULL, "with -nobatch, a DAG's nodes by name beneath it"},
    {FLAG_TOTALS, "-tot|als", NULL, "only the totals"},
    {FLAG_CURRENT_RUN, "-cur|rentrun"},
    {FLAG_CUMULATIVE_TIME, "-cum|ulative-time", NULL, "the time of all runs, not of this one"},
    {FLAG_CPU_TIME, "-cp|utime", NULL, "CPU time, not run time"},
    {FLAG_STREAM, "-st|ream-results", NULL, "keep a file's order, and print each job at once"},
    {FLAG_ANALYZE, "-an|alyze:", NULL, "as 'plimsoll why' for each job; also -better-analyze"},
    {FLAG_ANALYZE, "-be|tter-analyze:"},
    {0},
};

/* The pool's queue is in order already, so its rows wait only until this many have set widths. */
enum { MEASURED_ROWS = 20000 };

typedef struct {
    const char *file;
    bool is_log;
    JobTableStyle style;
    bool batch, no_batch, hold_codes, totals, stream, analyze;
} Options;

static void choose_table(Options *options, const Args *args, JobTable table)
{
    if (options->style.table != JOB_TABLE_ALL && options->style.table != table)
        args_refuse(args, "only one of -run, -idle, -hold, -memory, -io and -grid may be given");
    options->style.table = table;
}

static void read_arguments(Args *args, Query *query, Options *options)
{
    while (args_next(args)) {
        switch (args->id) {
        case ARG_OPERAND:
        case FLAG_SUBMITTER:
            selection_add_word(&query->selection, args->value);
            break;
        case FLAG_JOBADS:
        case FLAG_USER_LOG:
            options->file = args->value;
            options->is_log = args->id == FLAG_USER_LOG;
            break;
        case FLAG_EVERYBODY:
            break;
        case FLAG_HOLD:
        case FLAG_HOLD_CODES:
            choose_table(options, args, JOB_TABLE_HELD);
            options->hold_codes = args->id == FLAG_HOLD_CODES;
            break;
        case FLAG_RUN:
            choose_table(options, args, JOB_TABLE_RUNNING);
            break;
        case FLAG_MEMORY:
            choose_table(options, args, JOB_TABLE_MEMORY);
            break;
        case FLAG_IO:
        case FLAG_GRID:
            choose_table(options, args, args->id == FLAG_IO ? JOB_TABLE_TRANSFERS : JOB_TABLE_GRID);
            break;
        case FLAG_IDLE:
            choose_table(options, args, JOB_TABLE_IDLE);
            break;
        case FLAG_BATCH:
        case FLAG_NO_BATCH:
            options->batch = args->id == FLAG_BATCH;
            options->no_batch = !options->batch;
            break;
        case FLAG_DAG:
            options->style.node_names = true;
            break;
        case FLAG_TOTALS:
            options->totals = true;
            break;
        case FLAG_CURRENT_RUN:
            options->style.time = TIME_OF_THIS_RUN;
            break;
        case FLAG_CUMULATIVE_TIME:
            options->style.time = TIME_OF_ALL_RUNS;
            break;
        case FLAG_CPU_TIME:
            options->style.time = TIME_ON_CPU;
            break;
        case FLAG_STREAM:
            options->stream = true;
            break;
        case FLAG_ANALYZE:
            options->analyze = true;
            break;
        default:
            query_take_flag(query, args);
        }
    }
}

/* The one state to scan for, or 0. JOB_RUNNING stands for every job that has a slot. */
static JobStatus select_state(Selection *selection, const Options *options)
{
    static const JobStatus states[] = {[JOB_TABLE_RUNNING] = JOB_RUNNING,
                                       [JOB_TABLE_MEMORY] = JOB_RUNNING,
                                       [JOB_TABLE_IDLE] = JOB_IDLE,
                                       [JOB_TABLE_HELD] = JOB_HELD,
                                       [JOB_TABLE_GRID] = 0};
    if (options->style.table == JOB_TABLE_TRANSFERS)
        selection_require(
            selection,
            options->file
                ? "TransferQueued =?= true || TransferringInput =?= true || TransferringOutput =?= true"
                : "BytesRecvd > 0 || BytesSent > 0");
    if (options->style.table == JOB_TABLE_GRID)
        selection_require(selection, "JobUniverse == 9");
    return states[options->style.table];
}

static Show choose_show(const Options *options, bool has_layout)
{
    bool batches_by_default = options->style.table == JOB_TABLE_ALL && !options->no_batch;
    if (options->totals)
        return SHOW_TOTALS;
    if (has_layout)
        return SHOW_JOBS;
    if (options->hold_codes)
        return SHOW_HOLD_CODES;
    return options->batch || batches_by_default ? SHOW_BATCHES : SHOW_JOBS;
}

/* Whole ads are too large to wait for a sort that they seldom need, so this looks first. */
static bool file_is_in_order(const char *file)
{
    Error err;
    struct stat status;
    if (strcmp(file, "-") == 0 || stat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    AUTO_AD_READER AdReader *reader = ad_reader_open(file, AD_READ_FORWARDS, &err);
    JobId last = {0};
    for (Ad *job; reader && ad_reader_next(reader, &job, &err); last = job_id_of(job)) {
        if (!job)
            return true;
        if (job_id_precedes(job_id_of(job), last))
            break;
    }
    return false;
}

static void choose_order(Listing *listing, const Options *options)
{
    if (options->stream)
        return;
    listing->measured_rows = MEASURED_ROWS;
    bool bulky = listing->whole && !listing->attributes.count && !options->is_log;
    if (options->style.node_names && !listing->whole) {
        dag_tree_order(listing);
        return;
    }
    if (!options->file || (bulky && file_is_in_order(options->file)))
        return;
    listing_order_by(listing, "ClusterId");
    listing_order_by(listing, "ProcId");
}

static void choose_columns(Query *query, JobTableStyle style)
{
    if (style.table == JOB_TABLE_RUNNING && style.node_names)
        style.table = JOB_TABLE_ALL;
    query->surroundings.no_summary = style.table != JOB_TABLE_ALL &&
                                     style.table != JOB_TABLE_HELD &&
                                     style.table != JOB_TABLE_TRANSFERS;
    queue_table(&query->listing.layout, style);
}

/* A config that cannot be read must not keep anybody from seeing the queue. */
static bool follow_config(Query *query, Options *options, Error *err)
{
    static const char *const tables[] = {
        [JOB_TABLE_ALL] = "",       [JOB_TABLE_RUNNING] = "RUN_", [JOB_TABLE_MEMORY] = "MEMORY_",
        [JOB_TABLE_IDLE] = "IDLE_", [JOB_TABLE_HELD] = "HOLD_",   [JOB_TABLE_TRANSFERS] = "IO_",
        [JOB_TABLE_GRID] = "GRID_"};
    if (options->totals || options->batch || options->hold_codes || query_has_layout(query))
        return true;
    const Config *config = config_load(&query->arena, (ConfigOptions){0}, err);
    if (!config)
        return true;
    bool batch_is_default = true;
    if (!config_bool(config, "CONDOR_Q_DASH_BATCH_IS_DEFAULT", &batch_is_default, err))
        return false;
    options->no_batch |= !batch_is_default;
    if (choose_show(options, false) != SHOW_JOBS)
        return true;
    const char *table = options->style.node_names ? "DAG_" : tables[options->style.table];
    Setting file;
    return config_get(config, arena_printf(&query->arena, "Q_DEFAULT_%sPRINT_FORMAT_FILE", table),
                      &file, err) &&
           (!file.text.len || query_read_format(query, file.text.ptr, err));
}

static Show plan(Query *query, const Options *options)
{
    Listing *listing = &query->listing;
    if (listing->whole && listing->layout.columns.count)
        listing_add_attributes(listing, STR("ClusterId ProcId"));
    listing->bare_when_empty = true;
    bool has_layout = query_has_layout(query);
    Show show = choose_show(options, has_layout);
    query->selection.with_dag_nodes = show == SHOW_BATCHES || options->style.node_names;
    query->surroundings.no_summary |= show == SHOW_HOLD_CODES;
    if (show == SHOW_JOBS)
        choose_order(listing, options);
    if (show == SHOW_JOBS && !has_layout)
        choose_columns(query, options->style);
    bool nests = options->style.node_names && !options->stream && !listing->whole;
    return show == SHOW_JOBS && nests ? SHOW_DAG_TREE : show;
}

static bool name_selected_jobs(Selection *selection, const char *file, Error *err)
{
    AUTO_JOB_SOURCE JobSource *source = job_source_open((JobQuery){.file = file}, err);
    Selection wanted = *selection;
    Ad *job = NULL;
    while (source && job_source_next(source, &job, err)) {
        if (!job)
            return true;
        if (selection_matches(&wanted, job))
            VEC_PUSH_IN(selection->arena, &selection->ids, job_id_of(job));
    }
    return false;
}

static int analyze(Query *query, const char *file)
{
    const Command *why = command_find("why");
    Error err;
    if (!query->selection.ids.count && !name_selected_jobs(&query->selection, file, &err))
        return complain_of(&err, 1);
    int status = why ? 0 : 1;
    VEC_EACH(id, &query->selection.ids) {
        char *words[] = {arena_printf(&query->arena, "%s", job_id_text(*id).text),
                         file ? arena_printf(&query->arena, "--jobs=%s", file) : NULL, NULL};
        if (why && why->run(&(Args){.command = why, .rest = words}) != 0)
            status = 1;
    }
    return status;
}

static int run(Args *args)
{
    AUTO_QUERY Query query;
    query_init(&query);
    Options options = {0};
    read_arguments(args, &query, &options);
    if (options.analyze)
        return analyze(&query, options.file);

    Error err;
    if (!follow_config(&query, &options, &err))
        return complain_of(&err, 1);
    JobQuery wanted = {.file = options.file,
                       .is_log = options.is_log,
                       .status = select_state(&query.selection, &options)};
    return queue_view_show(&query, wanted, plan(&query, &options), &err) ? 0 : complain_of(&err, 1);
}

const Command q_command = {
    .name = "q",
    .condor_name = "condor_q",
    .summary = "Show the jobs in the queue",
    .usage = "[OPTION...] [CLUSTER[.PROC]|USER]...",
    .description =
        "Lists the queue of your pool, or a file of job ads. A job is listed if it is one of those "
        "named and meets every constraint.\n\n"
        "The figures of a running job are live: MemoryUsage, and SIZE in the table, is its peak so "
        "far in MiB, and MemoryInUse is what it holds at this moment.",
    .examples = "plimsoll q\n"
                "plimsoll q -hold\n"
                "plimsoll q -memory\n"
                "plimsoll q -run -af:jh MemoryInUse MemoryUsage RequestMemory\n"
                "condor_q -all -long | plimsoll q -jobads - -hold-codes",
    .flags = {flags, query_flags, pool_flags},
    .run = run,
};
