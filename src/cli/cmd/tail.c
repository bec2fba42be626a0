#include "cli/job_output.h"
#include "cli/output.h"
#include "cli/pool_flags.h"
#include "engine/run/error_tail.h"
#include "engine/run/transfer.h"
#include "listing/selection.h"
#include "sys/clock.h"
#include "sys/path.h"

#include <poll.h>
#include <unistd.h>

enum { FLAG_FOLLOW = 1, FLAG_MAX_BYTES, FLAG_WHOLE, FLAG_STDERR, FLAG_NO_STDOUT, FLAG_AUTO_RETRY };
enum { USUAL_BYTES = 1024, SHORTEST_PAUSE_MS = 2, LONGEST_PAUSE_MS = 100 };

static const Flag flags[] = {
    {FLAG_FOLLOW, "-f|ollow", NULL, "go on printing until the job ends or is held"},
    {FLAG_MAX_BYTES, "-m|axbytes", "N", "how much of the end of each file (default: 1024)"},
    {FLAG_WHOLE, "--whole", NULL, "all of each file"},
    {FLAG_STDERR, "-s|tderr", NULL, "also its standard error"},
    {FLAG_NO_STDOUT, "-no|-stdout", NULL, "not its standard output"},
    {FLAG_AUTO_RETRY, "-a|uto-retry", NULL, "wait for it to start"},
    {0},
};

typedef struct {
    JobId id;
    int64_t bytes;
    bool follows, waits, with_stdout, with_stderr;
    StrVec names;
} Options;

typedef VEC(GrowingFile) GrowingFiles;

static Options read_arguments(Args *args, Arena *arena)
{
    Options options = {.bytes = USUAL_BYTES, .with_stdout = true};
    while (args_next(args)) {
        switch (args->id) {
        case ARG_OPERAND:
            if (options.id.cluster)
                VEC_PUSH_IN(arena, &options.names, str_from(args->value));
            else if (!job_id_parse(str_from(args->value), &options.id))
                args_refuse(args, "'%s' is not a job, such as 12.3", args->value);
            break;
        case FLAG_FOLLOW:
            options.follows = options.waits = true;
            break;
        case FLAG_MAX_BYTES:
            options.bytes = args_int(args);
            break;
        case FLAG_WHOLE:
            options.bytes = INT64_MAX;
            break;
        case FLAG_STDERR:
            options.with_stderr = true;
            break;
        case FLAG_NO_STDOUT:
            options.with_stdout = false;
            break;
        case FLAG_AUTO_RETRY:
            options.waits = true;
            break;
        default:
            pool_flags_take(args);
        }
    }
    if (!options.id.cluster)
        args_refuse(args, "which job's output should be shown?");
    options.id.proc = MAX(options.id.proc, 0);
    return options;
}

static int64_t status_of(const Ad *job)
{
    return job ? ad_get_int(job, "JobStatus", JOB_IDLE) : JOB_REMOVED;
}

static bool is_executing(const Ad *job)
{
    return status_of(job) == JOB_RUNNING || status_of(job) == JOB_SUSPENDED;
}

/* What has only just begun may be over soon. */
static void pause_since(int64_t began_ms)
{
    poll(NULL, 0,
         (int)MIN(SHORTEST_PAUSE_MS + (clock_steady_ms() - began_ms) / 8, LONGEST_PAUSE_MS));
}

static bool add_file(GrowingFiles *files, Ad *job, const char *path, bool is_named, Error *err)
{
    /* A command that has written nothing has no file. */
    bool is_in_pool = ad_has(job, ATTR_IS_COMMAND) && !is_named;
    if (access(is_in_pool ? path_folder(job->arena, path) : path, R_OK) != 0 && !is_executing(job))
        return is_in_pool
                   ? fail(err, "its output is gone: 'run' keeps it only with --detach, for a week")
                   : fail_errno(err, "cannot read %s", path);
    if (!files->count || strcmp(VEC_LAST(files).path, path) != 0)
        VEC_PUSH_IN(job->arena, files, (GrowingFile){path});
    return true;
}

static bool choose_files(const Options *options, Ad *job, GrowingFiles *files, Error *err)
{
    ShortText id = job_id_text(options->id);
    const char *output = options->with_stdout ? job_stream_path(job, STDOUT_FILENO) : NULL;
    const char *errors = options->with_stderr ? job_stream_path(job, STDERR_FILENO) : NULL;
    if (!ad_has(job, "JobStartDate")) {
        int64_t status = ad_get_int(job, "JobStatus", 0);
        return fail(err, "job %s %s: see 'plimsoll why %s'", id.text,
                    status == JOB_REMOVED     ? "was removed before it started"
                    : status == JOB_COMPLETED ? "ended without being run"
                    : status == JOB_HELD      ? "is held, and has not started"
                                              : "has not started",
                    id.text);
    }
    if ((output && !add_file(files, job, output, false, err)) ||
        (errors && !add_file(files, job, errors, false, err)))
        return false;
    if (options->names.count && is_executing(job) && transfer_is_wanted(job))
        return fail(err,
                    "job %s runs in a scratch folder, so until it ends only its output and error "
                    "can be shown",
                    id.text);
    VEC_EACH(name, &options->names) {
        const char *path = path_join(job->arena, ad_get_string(job, "Iwd", "/"), name->ptr);
        if (!options->follows && access(path, R_OK) != 0)
            return fail_errno(err, "cannot read %s", path);
        if (!add_file(files, job, path, true, err))
            return false;
    }
    if (files->count || (options->with_stderr && ad_has(job, ATTR_ERROR_TAIL)))
        return true;
    return fail(err,
                "job %s keeps no such output: it needs 'output = FILE' or 'error = FILE' in its "
                "submit file",
                id.text);
}

static bool show(const Options *options, Ad *job, Error *err)
{
    GrowingFiles files = {0};
    if (!choose_files(options, job, &files, err))
        return false;
    VEC_EACH(file, &files)
        growing_file_skip(file, options->bytes);
    AUTO_ARENA Arena latest = {0};
    for (int64_t began_ms = clock_steady_ms();;) {
        VEC_EACH(file, &files) {
            if (!growing_file_copy(file, STDOUT_FILENO, err))
                return false;
        }
        if (!options->follows || !(is_executing(job) || status_of(job) == JOB_IDLE))
            break;
        pause_since(began_ms);
        arena_reset(&latest);
        if (!job_find(&latest, options->id, &job, err))
            return false;
    }
    Str kept = job && options->with_stderr ? text_of(job, NAME(ATTR_ERROR_TAIL)) : STR("");
    for (Str line; str_next_token(&kept, "\t", &line);)
        say(STR_FMT, STR_ARG(line));
    return true;
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_ARENA Arena of_job = {0};
    Options options = read_arguments(args, &arena);
    Error err;
    Ad *job;
    for (int64_t began_ms = clock_steady_ms();; arena_reset(&of_job)) {
        if (!job_find(&of_job, options.id, &job, &err))
            return complain_of(&err, 1);
        if (!options.waits || status_of(job) != JOB_IDLE)
            break;
        options.bytes = options.follows ? INT64_MAX : options.bytes; /* all of it is new */
        pause_since(began_ms);
    }
    if (job)
        return show(&options, job, &err) ? 0 : complain_of(&err, 1);
    say_aside("No such job: %s", job_id_text(options.id).text);
    return 1;
}

const Command tail_command = {
    .name = "tail",
    .condor_name = "condor_tail",
    .summary = "Show the end of a job's output",
    .usage = "[-f] [OPTION...] CLUSTER[.PROC] [FILE...]",
    .description = "Prints the end of the job's standard output, and of each FILE in its folder, "
                   "as they are. The job may be running or finished. A cluster stands for its "
                   "first job. Exits with 1 if there is no such job, or it has no output to show.",
    .examples = "plimsoll tail 12.3\nplimsoll tail -f -stderr 12.3",
    .flags = {flags, pool_flags},
    .run = run,
};
