#include "base/map.h"
#include "cli/job_wait.h"
#include "cli/output.h"
#include "cli/pool_flags.h"
#include "client/client.h"
#include "client/home.h"
#include "eventlog/reader.h"
#include "eventlog/writer.h"
#include "listing/selection.h"
#include "sys/clock.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { FLAG_WAIT = 1, FLAG_NUM, FLAG_STATUS, FLAG_ECHO, FLAG_ALL_EVENTS };

enum { QUIET_MS = 1000 };

static const Flag flags[] = {
    {FLAG_WAIT, "-w|ait", "SECONDS", "give up after that long"},
    {FLAG_NUM, "-nu|m", "N", "wait only until N jobs have ended"},
    {FLAG_NUM, "-n"},
    {FLAG_STATUS, "-s|tatus", NULL, "print a line as each job is submitted, starts and ends"},
    {FLAG_ECHO, "-e|cho:", NULL, "print the events; also -echo:xml and -echo:json"},
    {FLAG_ALL_EVENTS, "-a|llevents", NULL, "go on even when all the jobs of LOG have ended"},
    {0},
};

typedef struct {
    const char *log;
    Selection jobs;      /* that are named in place of a log */
    JobId only;          /* cluster 0 is all */
    int64_t deadline_ms; /* or 0 */
    int64_t enough;      /* jobs to wait for, or 0 for all */
    bool status;
    bool echo;
    EventLogFormat echo_format;
    bool all_events;
} Options;

typedef struct {
    Map unfinished; /* each key is a JobId on the heap, and is its own value */
    int64_t ended;
} Progress;

static void take_operand(Options *options, const Args *args)
{
    JobId job;
    struct stat file;
    bool is_job = job_id_parse(str_from(args->value), &job);
    if (options->jobs.ids.count && !is_job)
        args_refuse(args, "Couldn't understand job number: %s", args->value);
    if (is_job && !options->log &&
        (options->jobs.ids.count || stat(args->value, &file) != 0 || S_ISDIR(file.st_mode))) {
        selection_add_id(&options->jobs, job);
        return;
    }
    if (!options->log) {
        options->log = args->value;
        return;
    }
    /* The third number of CLUSTER.PROC.SUBPROC is always 0. */
    Str id = str_from(args->value);
    if (strchr(args->value, '.') != strrchr(args->value, '.') && str_ends_with(id, STR(".0")))
        id.len -= 2;
    if (options->only.cluster || !job_id_parse(id, &options->only))
        args_refuse(args, "Couldn't understand job number: %s", args->value);
}

static void take_echo(Options *options, const Args *args)
{
    options->echo = true;
    options->echo_format = strcasestr(args->modifiers, "xml")    ? EVENT_LOG_XML
                           : strcasestr(args->modifiers, "json") ? EVENT_LOG_JSON
                                                                 : EVENT_LOG_TEXT;
}

static Options read_arguments(Args *args, Arena *arena)
{
    Options options = {.jobs.arena = arena};
    while (args_next(args)) {
        switch (args->id) {
        case ARG_OPERAND:
            take_operand(&options, args);
            break;
        case FLAG_WAIT:
            options.deadline_ms = clock_steady_ms() + MIN(args_int(args), INT32_MAX) * 1000;
            break;
        case FLAG_NUM:
            options.enough = args_int(args);
            break;
        case FLAG_STATUS:
            options.status = true;
            break;
        case FLAG_ECHO:
            take_echo(&options, args);
            break;
        case FLAG_ALL_EVENTS:
            options.all_events = true;
            break;
        default:
            pool_flags_take(args);
        }
    }
    if (!options.log && !options.jobs.ids.count && !options.all_events)
        args_refuse(args, "no log file was named, and no job; -all waits for all");
    if (!options.log && (options.enough || options.status || options.echo))
        args_refuse(args, "-num, -status and -echo need a log file");
    if (options.enough && options.all_events)
        args_refuse(args, "-allevents cannot be combined with -num");
    return options;
}

static void show(const Options *options, const Event *event)
{
    static const char *const happenings[] = {
        [EVENT_SUBMIT] = "submitted",
        [EVENT_EXECUTE] = "executing on host ",
        [EVENT_TERMINATED] = "completed",
        [EVENT_ABORTED] = "aborted",
    };
    if (options->echo && event_kind_is_known(event->kind)) {
        AUTO_BUF Buf text = {0};
        event_write(&text, event, options->echo_format);
        out_write_lines(stdout, &text);
    }
    if (options->status && event->kind < COUNT_OF(happenings) && happenings[event->kind]) {
        Str host = event->kind == EVENT_EXECUTE ? event->host : STR("");
        say("%s.0 %s" STR_FMT, job_id_text(event->job).text, happenings[event->kind],
            STR_ARG(host));
    }
}

static void follow(Progress *progress, const Event *event)
{
    if (event->kind == EVENT_SUBMIT && !map_get(&progress->unfinished, MAP_KEY(event->job))) {
        JobId *id = xmalloc(sizeof *id);
        *id = event->job;
        map_put(&progress->unfinished, MAP_KEY(*id), id);
    } else if (event_ends_job(event)) {
        free(map_remove(&progress->unfinished, MAP_KEY(event->job)));
        progress->ended++;
    }
}

/* If the service has crashed, nothing reaches the log until another starts. The log may be no
 * pool's of ours, so failing is no fault. */
static void revive_pool(void)
{
    Error ignored;
    AUTO_ARENA Arena arena = {0};
    const char *home = home_find(&arena, &ignored);
    if (home)
        client_revive(home, &ignored);
}

/* Returns the exit status. All jobs are done only once the log has been read to its end. */
static int watch(const Options *options, EventReader *reader, Progress *progress)
{
    for (;;) {
        Error err;
        Event event;
        EventStatus status = event_reader_next(reader, &event, &err);
        if (status == EVENT_FAILED)
            return complain_of(&err, 1);
        if (status == EVENT_READ) {
            if (options->only.cluster && !job_id_covers(options->only, event.job))
                continue;
            show(options, &event);
            follow(progress, &event);
            if (!options->enough || progress->ended < options->enough)
                continue;
            say("Specifed number of jobs (%" PRId64 ") done.",
                options->enough); /* as HTCondor spells it */
            return 0;
        }
        if (!progress->unfinished.count && !options->enough && !options->all_events) {
            say("All jobs done.");
            return 0;
        }
        fflush(stdout);
        int64_t left_ms = options->deadline_ms - clock_steady_ms();
        if (options->deadline_ms && left_ms <= 0) {
            say("Time expired.");
            return 1;
        }
        if (!event_reader_wait(reader, options->deadline_ms ? MIN(left_ms, QUIET_MS) : QUIET_MS))
            revive_pool();
    }
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    Options options = read_arguments(args, &arena);
    if (!options.log)
        return job_wait(&options.jobs, options.deadline_ms);
    Error err;
    EventReader *reader = event_reader_open(options.log, &err);
    if (!reader && err.code)
        say_aside("Couldn't open %s: %s", options.log, strerror(err.code));
    if (!reader)
        return err.code ? 1 : complain_of(&err, 1);

    Progress progress = {0};
    int status = watch(&options, reader, &progress);
    AUTO_BUF Buf skipped = {0};
    if (event_reader_describe_skipped(reader, &skipped))
        complain("%s", buf_cstr(&skipped));
    MAP_EACH(entry, &progress.unfinished)
        free(entry->value);
    map_free(&progress.unfinished);
    event_reader_free(reader);
    return status;
}

const Command wait_command = {
    .name = "wait",
    .condor_name = "condor_wait",
    .summary = "Wait until jobs have ended",
    .usage = "[-wait SECONDS] CLUSTER[.PROC]...|-all\n[OPTION...] LOG [CLUSTER[.PROC]]",
    .description =
        "Given jobs, or -all for the whole queue, waits until each has ended, is held or can never "
        "start. It tells of those that did not succeed, and exits with 1 if there are any.\n\n"
        "Given a file, follows it as a job event log, in text, XML or JSON, until each job that "
        "it names has completed or been removed. A held job has not ended. Exits with 1 if the "
        "time runs out.",
    .examples = "plimsoll wait 12 13.0\n"
                "plimsoll wait job.log\n"
                "plimsoll wait -wait 600 -status job.log 12",
    .flags = {flags, pool_flags},
    .run = run,
};
