#include "cli/output.h"
#include "cli/pool_flags.h"
#include "cli/query.h"
#include "client/job_source.h"
#include "config/config.h"
#include "listing/job_tables.h"

#include <inttypes.h>

enum {
    FLAG_FILE = 1,
    FLAG_USER_LOG,
    FLAG_EPOCHS,
    FLAG_MOOT,
    FLAG_FORWARDS,
    FLAG_BACKWARDS,
    FLAG_MATCH,
    FLAG_SCAN_LIMIT,
    FLAG_SINCE,
    FLAG_COMPLETED_SINCE,
};

static const Flag flags[] = {
    {FLAG_FILE, "-fi|le", "FILE", "read a history file, or any file of ads; - is standard input"},
    {FLAG_USER_LOG, "-u|serlog", "LOG", "read what a job event log tells, in its order"},
    {FLAG_EPOCHS, "-ep|ochs", NULL, "an ad for each run, from the file JOB_EPOCH_HISTORY"},
    {FLAG_MOOT, "-loc|al"},
    {FLAG_MOOT, "-sch|edd"},
    {FLAG_MOOT, "-all"},
    {FLAG_MOOT, "-stream|-results"},
    {FLAG_FORWARDS, "-forw|ards", NULL, "oldest first"},
    {FLAG_BACKWARDS, "-b|ackwards", NULL, "newest first, as by default"},
    {FLAG_MATCH, "-m|atch", "N", "the same as -limit"},
    {FLAG_SCAN_LIMIT, "-sca|nlimit", "N", "stop after reading N jobs"},
    {FLAG_SINCE, "-si|nce", "JOB|EXPR", "stop at that job, or where EXPR is true"},
    {FLAG_COMPLETED_SINCE, "-compl|etedsince", "EPOCH", "stop at a job that completed by then"},
    {0},
};

typedef struct {
    const char *file;
    bool is_log;
    bool forwards;
    int64_t scan_limit;
    Selection stop; /* meaningful only if `stops` */
    bool stops;
} Reading;

static void stop_at(Reading *reading, Arena *arena, const char *place)
{
    Error err;
    JobId id;
    reading->stop = (Selection){.arena = arena};
    reading->stops = true;
    if (job_id_parse(str_from(place), &id))
        selection_add_word(&reading->stop, place);
    else if (!selection_constrain(&reading->stop, str_from(place), &err))
        exit(complain_of(&err, 1));
}

static const char *find_epochs(Arena *arena, const Args *args)
{
    Error err;
    Setting file;
    const Config *config = config_load(arena, (ConfigOptions){.allow_commands = true}, &err);
    if (!config || !config_get(config, "JOB_EPOCH_HISTORY", &file, &err))
        exit(complain_of(&err, 1));
    if (!file.text.len)
        args_refuse(args, "runs are recorded only if JOB_EPOCH_HISTORY names a file");
    return file.text.ptr;
}

static void read_arguments(Args *args, Query *query, Reading *reading)
{
    while (args_next(args)) {
        switch (args->id) {
        case ARG_OPERAND:
            selection_add_word(&query->selection, args->value);
            break;
        case FLAG_FILE:
            reading->file = args->value;
            break;
        case FLAG_USER_LOG:
            reading->file = args->value;
            reading->is_log = reading->forwards = true;
            break;
        case FLAG_EPOCHS:
            reading->file = reading->file ?: find_epochs(&query->arena, args);
            break;
        case FLAG_MOOT:
            break;
        case FLAG_FORWARDS:
            reading->forwards = true;
            break;
        case FLAG_BACKWARDS:
            reading->forwards = false;
            break;
        case FLAG_MATCH:
            query_take_limit(query, args);
            break;
        case FLAG_SCAN_LIMIT:
            reading->scan_limit = args_int(args);
            break;
        case FLAG_SINCE:
            stop_at(reading, &query->arena, args->value);
            break;
        case FLAG_COMPLETED_SINCE:
            stop_at(reading, &query->arena,
                    arena_printf(&query->arena, "CompletionDate <= %" PRId64, args_int(args)));
            break;
        default:
            query_take_flag(query, args);
        }
    }
    if (reading->forwards && reading->stops)
        args_refuse(args, "-forwards cannot be combined with -since or -completedsince");
}

static bool list_jobs(Query *query, const Reading *reading, Error *err)
{
    JobQuery wanted = {reading->file, FROM_HISTORY, .newest_first = !reading->forwards,
                       .is_log = reading->is_log, .shown_whole = query->listing.whole};
    if (!reading->stops && !reading->scan_limit)
        wanted.selection = &query->selection;
    AUTO_JOB_SOURCE JobSource *source = job_source_open(wanted, err);
    if (!source)
        return false;

    int64_t scan_limit = reading->scan_limit ? reading->scan_limit : INT64_MAX;
    for (int64_t read = 0, listed = 0; read < scan_limit && listed < query->limit; read++) {
        Ad *job;
        if (!job_source_next(source, &job, err))
            return false;
        if (!job || (reading->stops && selection_matches(&reading->stop, job)))
            break;
        if (wanted.selection || selection_matches(&query->selection, job)) {
            listing_add(&query->listing, job);
            listed++;
        }
    }
    listing_finish(&query->listing);
    return true;
}

static int run(Args *args)
{
    AUTO_QUERY Query query;
    query_init(&query);
    Reading reading = {0};
    read_arguments(args, &query, &reading);
    if (!query_has_layout(&query))
        history_table(&query.listing.layout);
    Error err;
    return list_jobs(&query, &reading, &err) ? 0 : complain_of(&err, 1);
}

const Command history_command = {
    .name = "history",
    .condor_name = "condor_history",
    .summary = "Show the jobs that have left the queue",
    .usage = "[OPTION...] [CLUSTER[.PROC]|USER]...",
    .description =
        "Lists finished and removed jobs, newest first, from your pool or from a history "
        "file of HTCondor. A job is listed if it is one of those named and meets every "
        "constraint.",
    .examples = "plimsoll history -limit 10\n"
                "plimsoll history 12 -af:jh ExitCode MemoryUsage RequestMemory\n"
                "plimsoll history -file history -constraint 'MemoryUsage > RequestMemory' -json",
    .flags = {flags, query_flags, pool_flags},
    .run = run,
};
