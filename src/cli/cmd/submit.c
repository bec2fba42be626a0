#include "classad/print.h"
#include "cli/args.h"
#include "cli/htcondor_submit.h"
#include "cli/output.h"
#include "cli/pool_client.h"
#include "cli/pool_flags.h"
#include "cli/submitting.h"
#include "client/home.h"

#include <errno.h>

enum {
    FLAG_FILE = 1,
    FLAG_TERSE,
    FLAG_VERBOSE,
    FLAG_APPEND,
    FLAG_QUEUE,
    FLAG_BATCH_NAME,
    FLAG_BATCH_ID,
    FLAG_DRY_RUN,
    FLAG_DUMP,
    FLAG_DISABLE,
    FLAG_MAX_JOBS,
    FLAG_SINGLE_CLUSTER,
    FLAG_ALLOW_CRLF,
    FLAG_PACK,
    FLAG_SPOOL,
    FLAG_CAPABILITIES,
    FLAG_MOOT,
    FLAG_ELSEWHERE,
    FLAG_INTERACTIVE,
};

static const Flag flags[] = {
    {FLAG_FILE, "-fi|le", "FILE", "the submit file"},
    {FLAG_TERSE, "-te|rse", NULL, "print only the range of job ids"},
    {FLAG_VERBOSE, "-v|erbose", NULL, "print each job's ad"},
    {FLAG_APPEND, "-a|ppend", "LINE", "add a line before each queue statement; may be repeated"},
    {FLAG_QUEUE, "-q|ueue", "ARGUMENTS...", "the queue statement, up to the next flag"},
    {FLAG_BATCH_NAME, "-b|atch-name", "NAME", "what q calls these jobs"},
    {FLAG_BATCH_ID, "-batch-i|d", "ID", NULL},
    {FLAG_DRY_RUN, "-dry|-run:", "OUT",
     "write the ads to OUT (- is standard output), each whole with :full; queue nothing"},
    {FLAG_DUMP, "-du|mp", "OUT", NULL},
    {FLAG_DISABLE, "-dis|able", NULL, "do not check the jobs' inputs and outputs"},
    {FLAG_MAX_JOBS, "-max|jobs", "N", "refuse a file that makes more than N jobs"},
    {FLAG_SINGLE_CLUSTER, "-si|ngle-cluster", NULL, "refuse a file that makes two clusters"},
    {FLAG_ALLOW_CRLF, "-allow-crlf-script", NULL, "accept a script with Windows line ends"},
    {FLAG_PACK, "--pack", NULL, PACK_HELP},
    {FLAG_SPOOL, "-s|pool", NULL, "copy the inputs now, and keep the outputs for transfer-data"},
    {FLAG_CAPABILITIES, "-cap|abilities", NULL, "list the submit commands that the config adds"},
    {FLAG_MOOT, "-fa|ctory", NULL, NULL},
    {FLAG_MOOT, "-u|nused", NULL, NULL},
    {FLAG_ELSEWHERE, "-r|emote", "SCHEDD", NULL},
    {FLAG_ELSEWHERE, "-ad|dr", "ADDRESS", NULL},
    {FLAG_INTERACTIVE, "-i|nteractive", NULL, NULL},
    {0},
};

/* For ten days, as in HTCondor. */
#define SPOOLED_JOBS_STAY                                                                          \
    "leave_in_queue=JobStatus == 4 && time() - (CompletionDate ?: time()) < 864000"

enum { WRITE_BYTES = 64 << 10 };

typedef struct {
    Arena arena;
    SubmitSource source;
    Submission submission;
    bool terse, verbose, lists_commands, spools;
    const char *ads_path; /* of a dry run */
    bool dumps, writes_whole_ads;
    FILE *ads;
    Buf text, listing;
} Submit;

static void set_file(Submit *submit, const Args *args)
{
    if (submit->source.path)
        args_refuse(args, "there can be only one submit file");
    submit->source.path = args->value;
}

static void take_queue(Submit *submit, Args *args)
{
    const char *words = args->value;
    for (const char *word; (word = args_take_operand(args));)
        words = arena_printf(&submit->arena, "%s %s", words, word);
    submit->source.queue = words;
}

static void override(Submit *submit, Str name, Str value)
{
    VEC_PUSH_IN(&submit->arena, &submit->source.after,
                (SubmitVariable){.name = name, .value = arena_str(&submit->arena, value)});
}

static void override_with_string(Submit *submit, Str name, const char *text)
{
    AUTO_BUF Buf quoted = {0};
    value_print(&quoted, value_string(str_from(text)), SYNTAX_OLD);
    override(submit, name, buf_str(&quoted));
}

static void read_argument(Submit *submit, Args *args)
{
    ExpandOptions *options = &submit->submission.expand;
    switch (args->id) {
    case ARG_OPERAND:
        if (args->value[0] == '+' && strchr(args->value, '='))
            args_refuse(args, "to set an attribute, write MY.%s", args->value + 1);
        if (!submission_take_variable(&submit->arena, &submit->source, args->value))
            set_file(submit, args);
        break;
    case FLAG_FILE:
        set_file(submit, args);
        break;
    case FLAG_TERSE:
        submit->terse = true;
        break;
    case FLAG_VERBOSE:
        submit->verbose = true;
        break;
    case FLAG_APPEND:
        VEC_PUSH_IN(&submit->arena, &submit->source.appended, str_from(args->value));
        break;
    case FLAG_QUEUE:
        take_queue(submit, args);
        break;
    case FLAG_BATCH_NAME:
        override_with_string(submit, STR("+JobBatchName"), args->value);
        break;
    case FLAG_BATCH_ID:
        override_with_string(submit, STR("+JobBatchId"), args->value);
        break;
    case FLAG_DRY_RUN:
    case FLAG_DUMP:
        submit->ads_path = args->value;
        submit->dumps = args->id == FLAG_DUMP;
        submit->writes_whole_ads = strstr(args->modifiers, "full") != NULL;
        options->rigour = RIGOUR_DRY_RUN;
        break;
    case FLAG_DISABLE:
        override(submit, STR("skip_filechecks"), STR("true"));
        break;
    case FLAG_MAX_JOBS:
        options->max_jobs = args_int(args);
        break;
    case FLAG_SINGLE_CLUSTER:
        options->single_cluster = true;
        break;
    case FLAG_ALLOW_CRLF:
        options->allow_crlf_script = true;
        break;
    case FLAG_PACK:
        submission_ask_to_pack(&submit->arena, &submit->source);
        break;
    case FLAG_SPOOL:
        submit->spools = true;
        submission_take_variable(&submit->arena, &submit->source, SPOOLED_JOBS_STAY);
        break;
    case FLAG_CAPABILITIES:
        submit->lists_commands = true;
        break;
    case FLAG_ELSEWHERE:
        args_refuse(args, "%s names another pool; plimsoll submits only to your own", args->word);
    case FLAG_INTERACTIVE:
        args_refuse(args,
                    "there are no interactive jobs; try `plimsoll guard --memory SIZE -- bash`");
    case FLAG_MOOT:
        break;
    default:
        pool_flags_take(args);
    }
}

static void read_arguments(Submit *submit, Args *args)
{
    static const Str no_text = {"", 0};
    while (args_next(args))
        read_argument(submit, args);
    SubmitSource *source = &submit->source;
    submit->verbose = !submit->terse && (submit->verbose || str_is(str_from(source->path), "-"));
    if (source->path)
        return;
    if (submit->ads_path && !str_is(str_from(submit->ads_path), "-"))
        args_refuse(args, "name the submit file too (- is standard input): %s would be overwritten",
                    submit->ads_path);
    source->path = "-";
    source->text = source->queue ? &no_text : NULL;
}

static void add_line(Buf *out, const Ad *owner, const Attr *attr, const char *equals)
{
    buf_add(out, attr->name->text);
    buf_add_cstr(out, equals);
    attr_print(out, owner, attr, SYNTAX_OLD);
    buf_add_char(out, '\n');
}

/* A cluster's first job is written whole, and the others as what they change. */
static void write_ad(Submit *submit, const Ad *job)
{
    bool is_whole = submit->writes_whole_ads || ad_get_int(job, "ProcId", 0) == 0;
    AD_EACH(each, job)
    {
        if (is_whole || each.owner == job)
            add_line(&submit->text, each.owner, each.attr, "=");
    }
    buf_add_cstr(&submit->text, submit->ads == stdout ? ".\n" : "\n");
    if (submit->text.len >= WRITE_BYTES)
        out_write_lines(submit->ads, &submit->text);
}

static int compare_names(const void *a, const void *b)
{
    return str_compare_nocase(((const AdCursor *)a)->attr->name->text,
                              ((const AdCursor *)b)->attr->name->text);
}

static void list_ad(Buf *out, const Ad *job)
{
    VEC(AdCursor) attrs = {0};
    AD_EACH(each, job)
    VEC_PUSH_IN(job->arena, &attrs, each);
    VEC_SORT(&attrs, compare_names);
    buf_printf(out, "\n** Proc %d.%d:\n", (int)ad_get_int(job, "ClusterId", 0),
               (int)ad_get_int(job, "ProcId", 0));
    VEC_EACH(each, &attrs)
        add_line(out, each->owner, each->attr, " = ");
    buf_add_char(out, '\n');
}

static void show_job(void *context, const Ad *job)
{
    Submit *submit = context;
    if (submit->ads)
        write_ad(submit, job);
    if (submit->verbose)
        list_ad(&submit->listing, job);
}

static const char *heading(const Submit *submit)
{
    return !submit->ads_path ? "Submitting job(s)"
           : submit->dumps   ? "Storing job ClassAd(s)"
                             : "Dry-Run job(s)";
}

static void report(Submit *submit)
{
    const QueuedClusters *clusters = &submit->submission.clusters;
    Buf *out = &submit->text;
    if (!submit->terse && submit->ads != stdout) {
        buf_add_cstr(out, heading(submit));
        VEC_EACH(each, clusters)
            buf_add_repeated(out, '.', submit->verbose ? 0 : (size_t)each->job_count);
        buf_add(out, submit->verbose ? buf_str(&submit->listing) : STR(""));
        buf_add_char(out, '\n');
    }
    VEC_EACH(each, clusters) {
        if (submit->terse)
            buf_printf(out, "%d.0 - %d.%d\n", each->cluster, each->cluster, each->job_count - 1);
        else if (!submit->verbose)
            buf_printf(out, "%d job(s) %s to cluster %d.\n", each->job_count,
                       submit->ads_path && !submit->dumps ? "dry-run" : "submitted", each->cluster);
    }
    out_write_lines(stdout, out);
}

static bool dry_run(Submit *submit, SubmitFile *file, Error *err)
{
    submit->ads = strcmp(submit->ads_path, "-") == 0 ? stdout : fopen(submit->ads_path, "we");
    if (!submit->ads)
        return fail_errno(err, "cannot write %s", submit->ads_path);
    if (submit->ads == stdout && !submit->terse)
        say("%s", heading(submit));
    bool expanded = submitting_queue(&submit->submission, file, err);
    out_write_lines(submit->ads, &submit->text);
    if (submit->ads != stdout && (ferror(submit->ads) | fclose(submit->ads)) && expanded)
        return fail_errno(err, "cannot write %s", submit->ads_path);
    return expanded;
}

static bool queue_spooled(Submit *submit, SubmitFile *file, Error *err)
{
    Spooling spooling;
    const char *home = home_find(&submit->arena, err);
    if (!home || !spooling_begin(&spooling, home, err))
        return false;
    submit->submission.spooling = &spooling;
    bool is_queued = submitting_queue(&submit->submission, file, err);
    submit->submission.spooling = NULL;
    spooling_end(&spooling, is_queued || err->code == EAGAIN);
    return is_queued;
}

static bool queue_jobs(Submit *submit, SubmitFile *file, Error *err)
{
    AUTO_CLIENT Client *client = submit->submission.client = pool_connect_to_submit(err);
    return client && (submit->spools ? queue_spooled(submit, file, err)
                                     : submitting_queue(&submit->submission, file, err));
}

static int list_added_commands(void)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf text = {0};
    Error err;
    const Config *config = submission_config(&arena, &err);
    const SubmitKnobs *knobs = config ? submit_knobs_load(&arena, config, &err) : NULL;
    if (!knobs)
        return complain_of(&err, 1);
    submit_knobs_describe_extended(&text, knobs);
    out_write(&text);
    return 0;
}

static int run(Args *args)
{
    if (htcondor_is_asked_for(args))
        return htcondor_submit_command(args, false);
    Submit submit = {.submission = {.expand.rigour = RIGOUR_REAL, .context = &submit}};
    read_arguments(&submit, args);
    if (submit.lists_commands) {
        arena_free(&submit.arena);
        return list_added_commands();
    }
    if (submit.ads_path || submit.verbose)
        submit.submission.show = show_job;

    Error err;
    SubmitFile *file = submission_read(&submit.arena, submit.source, &err);
    bool done = file && (submit.ads_path ? dry_run : queue_jobs)(&submit, file, &err);
    if (done)
        report(&submit);
    buf_free(&submit.text);
    buf_free(&submit.listing);
    arena_free(&submit.arena);
    return done ? 0 : complain_of(&err, 1);
}

const Command submit_command = {
    .name = "submit",
    .condor_name = "condor_submit",
    .summary = "Queue the jobs of a submit file",
    .usage = "[OPTION...] [NAME=VALUE...] [FILE] [-queue ARGUMENTS...]",
    .description =
        "Reads an HTCondor submit file and queues its jobs: all of them, or after any mistake, "
        "none. With no FILE, or with -, it reads standard input. NAME=VALUE sets a variable that "
        "the file may override; -append overrides the file.\n\n"
        "A missing executable or input, an output or log that cannot be written, and a command "
        "that plimsoll cannot honour are named with their file and line. Likely mistakes, and the "
        "memory that a job will request after each stop for using too much, go to standard error.",
    .examples = "plimsoll submit align.sub\n"
                "plimsoll submit align.sub -append 'request_memory = 4GB'\n"
                "plimsoll submit align.sub -queue sample matching '*.fq'\n"
                "plimsoll submit -dry-run - align.sub",
    .flags = {flags, htcondor_flags, pool_flags},
    .run = run,
};
