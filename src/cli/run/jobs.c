#include "cli/run/jobs.h"

#include "classad/lines.h"
#include "cli/batch.h"
#include "cli/output.h"
#include "cli/pool_client.h"
#include "cli/run/file_jobs.h"
#include "cli/run/output_folder.h"
#include "cli/run/record.h"
#include "cli/run/shell_jobs.h"
#include "pool/queue/after.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { CANNOT_RUN = 126, NOT_FOUND = 127, SIGNALLED = 128 };
enum { LONGEST_ITEM_BYTES = 200 };

typedef struct {
    RunPlan *plan;
    SubmitFile *file;
    RunRecord record;
    FileJobs file_jobs;
    Buf identity;

    /* For commands. */
    ShellJobs shell;
    size_t offered;
    OutputFolder output;
    bool told_of_input;
} Runner;

static void store_item(Buf *lines, Str item)
{
    if (item.len && item.len <= LONGEST_ITEM_BYTES)
        line_store_value(lines, ATTR_ITEM, value_string(item));
}

static bool check_number(const Runner *runner, const JobOffer *offer, Error *err)
{
    const MacroAssignment *numbered = runner->file_jobs.numbered;
    if (!numbered || !record_took_number(&runner->record))
        return true;
    return fail_at(
        err, macro_place_origin(numbered->place),
        "the jobs have changed places, so '" STR_FMT
        "' would get the number of one that succeeded, and might overwrite its files. Keep each in its place, and add new ones at the end",
        STR_ARG(offer->queue->form != QUEUE_COUNT_ONLY ? str_trim(offer->item) : STR("a job")));
}

static bool take_file_job(void *context, JobOffer *offer, Error *err)
{
    Runner *runner = context;
    buf_clear(&runner->identity);
    file_job_identify(&runner->identity, &runner->file_jobs, offer);
    offer->is_wanted = record_admits(&runner->record, buf_str(&runner->identity), offer->id);
    if (offer->is_wanted && !check_number(runner, offer, err))
        return false;
    if (offer->queue->form != QUEUE_COUNT_ONLY)
        store_item(offer->lines, str_trim(offer->item));
    return true;
}

/* Or only by us, such as <(COMMAND) and /dev/stdin. */
static bool can_be_read_once(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 || path_names_descriptor(path) ||
           (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

static bool store_input(const Runner *runner, Buf *lines, Error *err)
{
    const char *name = runner->plan->input;
    const char *path = can_be_read_once(name) ? output_folder_take_input(&runner->output, name, err)
                                              : path_absolute(runner->plan->arena, name, err);
    if (!path || (access(path, R_OK) != 0 && !fail_errno(err, "cannot read %s", name)))
        return false;
    line_store_literal(lines, "In", str_from(path));
    return true;
}

static bool take_shell_job(void *context, JobOffer *offer, Error *err)
{
    Buf *lines = offer->lines;
    Runner *runner = context;
    const ShellJob *job = &runner->shell.jobs.items[runner->offered++];
    offer->is_wanted = record_admits(&runner->record, job->identity, offer->id);
    if (!offer->is_wanted)
        return true;
    if (!runner->output.job_count++ && !output_folder_make(&runner->output, offer->id.cluster, err))
        return false;
    shell_job_store(lines, &runner->shell, job, offer->cluster);
    if (runner->plan->kind == PLAN_EACH)
        store_item(lines, job->identity);
    output_folder_assign(&runner->output, offer->cluster, offer->id.proc, lines);
    return !runner->plan->input || store_input(runner, lines, err);
}

static bool add_wait(const RunPlan *plan, SubmitSource *source, Error *err)
{
    Ad *job;
    if (!job_find(plan->arena, (JobId){plan->after, ANY_PROC}, &job, err))
        return false;
    if (!job)
        return fail(err, "there is no cluster %d to run after", plan->after);
    StrVec lines = {0};
    VEC_EACH(line, &source->appended)
        VEC_PUSH_IN(plan->arena, &lines, *line);
    VEC_PUSH_IN(plan->arena, &lines,
                str_from(arena_printf(plan->arena, "MY." ATTR_AFTER " = %d", plan->after)));
    source->appended = lines;
    return true;
}

static SubmitFile *read_file(Runner *runner, Error *err)
{
    RunPlan *plan = runner->plan;
    SubmitSource source = {.path = plan->subject, .appended = plan->settings};
    if (plan->kind == PLAN_FILE) {
        source.text = plan_reads_standard_input(plan) ? &plan->piped : NULL;
        VEC_EACH(word, &plan->words)
            submission_take_variable(plan->arena, &source, word->ptr);
    } else if (shell_jobs_read(&runner->shell, plan, err)) {
        source.path = "-";
        source.text = &runner->shell.submit_text;
        source.keeps_line_breaks = true;
    } else {
        return NULL;
    }
    if (plan->after && !add_wait(plan, &source, err))
        return NULL;
    if (plan->packs)
        submission_ask_to_pack(plan->arena, &source);
    return submission_read(plan->arena, source, err);
}

static bool remove_replaced(Runner *runner, Client *client, Error *err)
{
    const Selection *replaced = &runner->record.replaced;
    if (!replaced->ids.count)
        return true;
    Change removal = {.kind = CHANGE_REMOVE, .reason = STR("replaced by plimsoll run --failed")};
    change_select(&removal, replaced);
    return client_change(client, &removal, err);
}

/* The jobs are queued by now, so a failure here must not keep us from following them. */
static void keep_record(Runner *runner, Client *client)
{
    const RunRecord *record = &runner->record;
    Error err;
    if (runner->plan->kind != PLAN_COMMAND && !record_save(record, runner->plan, &err))
        complain("warning: --failed will not know of this run: %s", err.message);
    if (!remove_replaced(runner, client, &err))
        complain("warning: the last run's held jobs are still in the queue: %s", err.message);
    if (record->succeeded)
        say_aside("Passing over %" PRId64 " job(s) that succeeded.", record->succeeded);
    if (record->unfinished)
        say_aside("Passing over %" PRId64 " job(s) that are still to finish: see 'plimsoll q'.",
                  record->unfinished);
}

/* A command's standard output is its jobs' alone, so all that we have to say goes beside it. */
static void set_output_aside(OutputFolder *output)
{
    fflush(stdout);
    output->output_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    signal(SIGPIPE, SIG_IGN);
}

static int status_of_command(int32_t cluster)
{
    AUTO_ARENA Arena arena = {0};
    Error err;
    Ad *job;
    if (!job_find(&arena, (JobId){cluster, 0}, &job, &err))
        return complain_of(&err, STATUS_FAILED);
    if (!job || ad_get_int(job, "JobStatus", 0) != JOB_COMPLETED)
        return STATUS_FAILED;
    const char *remark = ad_get_string(job, "PlimsollRemark", NULL);
    if (remark) /* a job that completes has no summary to say it */
        complain("warning: %s", remark);
    if (!ad_get_bool(job, "ExitBySignal", false))
        return (int)ad_get_int(job, "ExitCode", 0);
    int number = (int)ad_get_int(job, "ExitSignal", 0);
    complain("job %d.0 died of signal %d (%s)", cluster, number, strsignal(number));
    return SIGNALLED + number;
}

static void warn_of_unread_input(Runner *runner)
{
    const RunPlan *plan = runner->plan;
    int waiting_bytes = 0;
    struct stat input;
    if (runner->told_of_input || plan->kind != PLAN_COMMAND || plan->input ||
        fstat(STDIN_FILENO, &input) != 0 || !(S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode)) ||
        ioctl(STDIN_FILENO, FIONREAD, &waiting_bytes) != 0 || !waiting_bytes)
        return;
    complain("warning: the command does not get our standard input; to pass it on, add --input -");
    runner->told_of_input = true;
}

static int follow(Runner *runner, Client *client, const QueuedClusters *clusters)
{
    OutputFolder *output = &runner->output;
    BatchWatcher watcher = {.is_quiet = output->is_live, .can_be_run_again = !output->is_live};
    if (output->path) {
        set_output_aside(output);
        watcher.look = output_folder_show;
        watcher.context = output;
        watcher.has_had_enough = &output->is_unwanted;
    }
    for (size_t i = 0; !watcher.is_quiet && i < clusters->count; i++)
        say("%d job(s) submitted to cluster %d.", clusters->items[i].job_count,
            clusters->items[i].cluster);
    fflush(stdout);

    Error err;
    bool succeeded;
    if (!batch_follow(client, clusters, &watcher, &succeeded, &err))
        return complain_of(&err, STATUS_FAILED);
    warn_of_unread_input(runner); /* which may have been slow to come */
    if (output->is_lost || runner->record.unfinished)
        return STATUS_FAILED;
    return output->is_live ? status_of_command(output->cluster) : succeeded ? 0 : STATUS_FAILED;
}

/* What --failed could not read again is kept in the plan. */
static bool read_piped(RunPlan *plan, Error *err)
{
    const char *path = plan->kind == PLAN_EACH ? "-" : plan->subject;
    if ((plan->kind == PLAN_LIST || plan->kind == PLAN_FILE) && can_be_read_once(path))
        plan->subject = "-";
    return !plan_reads_standard_input(plan) ||
           file_read(plan->arena, path, LARGEST_LIST_BYTES, &plan->piped, err);
}

static int refuse(const Runner *runner, const Error *err)
{
    const RunPlan *plan = runner->plan;
    if (plan->kind != PLAN_FILE)
        return complain_of(err, err->code == ESRCH     ? NOT_FOUND
                                : err->code == ENOEXEC ? CANNOT_RUN
                                                       : STATUS_REFUSED);
    complain_of(err, STATUS_REFUSED);
    if (!runner->file && !strcasestr(plan->subject, ".sub"))
        say_aside(
            "That was read as a submit file. A program comes after --, and a list of commands after --commands.");
    return STATUS_REFUSED;
}

static int print_commands(Runner *runner)
{
    if (runner->plan->kind == PLAN_FILE) {
        complain("--dry-run is for --each and --commands, and %s is a submit file",
                 runner->plan->subject);
        return STATUS_REFUSED;
    }
    AUTO_BUF Buf line = {0};
    VEC_EACH(job, &runner->shell.jobs) {
        if (!record_admits(&runner->record, job->identity, (JobId){0}))
            continue;
        buf_printf(&line, STR_FMT "\n", STR_ARG(job->line));
        out_write_lines(stdout, &line);
    }
    return 0;
}

static bool prepare(Runner *runner, Error *err)
{
    RunPlan *plan = runner->plan;
    bool is_recalled = !plan->kind;
    if (is_recalled ? !record_recall_plan(plan, err) : !read_piped(plan, err))
        return false;
    if (is_recalled)
        say_aside("Taking the last batch that was run in this folder: %s", plan->subject);
    runner->output.is_live = plan->kind == PLAN_COMMAND && !plan->detaches;
    runner->file = read_file(runner, err);
    return runner->file && record_open(&runner->record, plan, err);
}

static int submit_and_follow(Runner *runner)
{
    const RunPlan *plan = runner->plan;
    Error err;
    if (!prepare(runner, &err))
        return refuse(runner, &err);
    if (plan->is_dry_run)
        return print_commands(runner);
    bool is_file = plan->kind == PLAN_FILE;
    if (!is_file && !runner->shell.jobs.count) {
        complain("warning: there are no commands to run");
        return 0;
    }
    AUTO_CLIENT Client *client = pool_connect_to_submit(&err);
    if (!client)
        return complain_of(&err, STATUS_REFUSED);

    runner->file_jobs = file_jobs_read(runner->file);
    if (!plan->input) /* which may be typed, and take for ever */
        batch_catch_interrupts();
    Submission submission = {.expand.rigour = RIGOUR_REAL,
                             .client = client,
                             .must_be_runnable = true,
                             .unchecked = !is_file && !plan->settings.count,
                             .cluster_lines = runner->shell.cluster_lines,
                             .offer = is_file ? take_file_job : take_shell_job,
                             .context = runner};
    if (!submitting_queue(&submission, runner->file, &err))
        return complain_of(&err, STATUS_REFUSED);
    batch_catch_interrupts();
    keep_record(runner, client);
    warn_of_unread_input(runner);
    if (!submission.clusters.count && plan->only_failed) {
        say_aside("There is nothing to run again.");
        return runner->record.unfinished ? STATUS_FAILED : 0;
    }
    if (!plan->detaches)
        return follow(runner, client, &submission.clusters);
    VEC_EACH(each, &submission.clusters)
        say("%d", each->cluster);
    runner->output.path = NULL; /* it is kept for `tail` */
    return 0;
}

/* As the commands would have without us. A shell ends its loop only for a program that does. */
static void die_of(int signal_number)
{
    fflush(stdout);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

int run_jobs(RunPlan *plan)
{
    Runner runner = {.plan = plan, .output = {.arena = plan->arena, .output_fd = -1}};
    int status = submit_and_follow(&runner);
    runner.output.is_unwanted |= fflush(stdout) != 0 && errno == EPIPE; /* for the summary */
    output_folder_remove(&runner.output);
    fd_close(&runner.output.output_fd);
    record_free(&runner.record);
    buf_free(&runner.identity);
    if (plan->kind != PLAN_FILE && (runner.output.is_unwanted || batch_interruption()))
        die_of(runner.output.is_unwanted ? SIGPIPE : batch_interruption());
    return status;
}
