#include "engine/run/runner.h"

#include "classad/lines.h"
#include "engine/codec.h"
#include "guard/job_signal.h"
#include "sys/clock.h"

#include <sys/wait.h>

enum {
    SCRATCH_LINGER_MS = 20, /* an untouched scratch folder waits this long for another job */

    /* The disk is measured in slices, so that the memory is never unwatched for long. */
    DISK_FIRST_MS = 1000,
    DISK_INTERVAL_MS = 5000,
    DISK_SLICE_ENTRIES = 64,
    DISK_SLICE_PAUSE_MS = 20,
};

/* Of the present run. */
typedef struct {
    RunId id;
    Str ticket;
    int64_t claim_mib;
    int32_t sequence;
    int64_t started; /* epoch seconds */
    Ad *slot;        /* `terms.slot`, but also there for an unslotted job */
    Terms terms;
    Usage earlier; /* of the program's runs up to its last checkpoint */
    int64_t disk_bytes;
} Run;

struct Runner {
    RunnerHost host;
    Supervisor *supervisor;
    Stage stage;
    RunSettings settings;
    Arena settings_arenas[2]; /* the one in force, and room for the next */
    int settings_index;

    bool busy;
    Run run;
    Arena arena; /* the run's */
    Buf attributes;
    int64_t chore_ms; /* when to measure the disk or, if idle, to remove the scratch folder */
};

bool runner_configure(Runner *runner, Str bytes, Error *err)
{
    Arena *next = &runner->settings_arenas[!runner->settings_index];
    RunSettings settings;
    if (!settings_decode(&settings, next, bytes, err)) {
        arena_free(next);
        return false;
    }
    runner->settings = settings;
    if (runner->busy) {
        runner->run.slot->parent = settings.machine;
        runner->run.terms.rules = settings.rules;
        supervisor_update(runner->supervisor, &runner->run.terms);
    }
    arena_free(&runner->settings_arenas[runner->settings_index]);
    runner->settings_index = !runner->settings_index;
    return true;
}

Runner *runner_new(const RunnerHost *host, Str settings, Error *err)
{
    Runner *runner = xcalloc(1, sizeof *runner);
    runner->host = *host;
    if (stage_open(&runner->stage, &runner->host.venue, err) &&
        runner_configure(runner, settings, err))
        runner->supervisor = supervisor_new(runner->settings.meter, &host->page->usage, err);
    if (!runner->supervisor) {
        runner_free(runner);
        return NULL;
    }
    host->page->mark = supervisor_mark(runner->supervisor);
    return runner;
}

void runner_free(Runner *runner)
{
    if (!runner)
        return;
    if (runner->supervisor)
        supervisor_free(runner->supervisor);
    stage_close(&runner->stage);
    for (size_t i = 0; i < COUNT_OF(runner->settings_arenas); i++)
        arena_free(&runner->settings_arenas[i]);
    arena_free(&runner->arena);
    buf_free(&runner->attributes);
    free(runner);
}

bool runner_is_busy(const Runner *runner)
{
    return runner->busy;
}

/* Fills in what every report has, with the attributes gathered since the last, and sends it. */
static void send_report(Runner *runner, RunReport report)
{
    Run *run = &runner->run;
    RunReportKind kind = report.kind;
    report.run = run->id;
    report.epoch_ms = clock_epoch_ms();
    report.attributes = buf_str(&runner->attributes);
    if (kind != RUN_ALIVE && kind != RUN_USAGE && kind != RUN_WANTS_MEMORY)
        report.sequence = ++run->sequence;
    if (kind == RUN_ALIVE || kind == RUN_STARTED || kind == RUN_ENDED)
        report.ticket = run->ticket;
    runner->host.report(runner->host.context, &report);
    buf_clear(&runner->attributes);
}

static Usage total_usage(const Runner *runner)
{
    const Usage *earlier = &runner->run.earlier;
    Usage usage = supervisor_usage(runner->supervisor);
    usage.memory_bytes = MAX(usage.memory_bytes, earlier->memory_bytes);
    usage.image_bytes = MAX(usage.image_bytes, earlier->image_bytes);
    usage.user_cpu_seconds += earlier->user_cpu_seconds;
    usage.system_cpu_seconds += earlier->system_cpu_seconds;
    usage.wall_seconds += earlier->wall_seconds;
    usage.disk_bytes = runner->run.disk_bytes;
    return usage;
}

static void gather_usage(Runner *runner)
{
    Usage usage = total_usage(runner);
    usage_format(&runner->attributes, &usage);
}

static void gather_text(Runner *runner, const char *name, const char *text)
{
    if (text && *text)
        line_store_value(&runner->attributes, name, value_string(str_from(text)));
}

static RunReport report_of_verdict(const Runner *runner, RunReportKind kind, const Verdict *verdict)
{
    return (RunReport){
        .kind = kind,
        .ending = verdict->action == ACTION_REMOVE ? ENDED_BY_REMOVAL : ENDED_BY_EVICTION,
        .code = verdict->code,
        .subcode = verdict->subcode,
        .rule = str_from(verdict->rule),
        .reason = str_from(verdict->reason),
        .for_memory = verdict->for_memory,
        .used_mib = verdict->used_mib,
        .claim_mib = runner->run.claim_mib,
    };
}

static RunReport report_of_mishap(const Mishap *mishap)
{
    return (RunReport){.kind = RUN_ENDED,
                       .ending = ENDED_BY_EVICTION,
                       .code = mishap->code,
                       .subcode = mishap->err.code,
                       .reason = str_from(mishap->err.message)};
}

static void end_run(Runner *runner, RunReport ending)
{
    stage_clear(&runner->stage);
    runner->busy = false;
    runner->host.page->run.attempt = 0;
    runner->chore_ms = clock_steady_ms() + SCRATCH_LINGER_MS;
    send_report(runner, ending);
}

static bool launch(Runner *runner, Mishap *mishap)
{
    LaunchResult result = supervisor_start(runner->supervisor, &runner->stage.launch,
                                           &runner->run.terms, &mishap->err);
    if (result != LAUNCH_DONE)
        stage_explain_launch(&runner->stage, result, mishap);
    return result == LAUNCH_DONE;
}

static void take_terms(Runner *runner, const RunOrder *order)
{
    Run *run = &runner->run;
    run->ticket = arena_str(&runner->arena, order->ticket);
    run->claim_mib = order->memory_mib;
    run->slot = ad_load(&runner->arena, order->slot_ad, runner->settings.machine);
    run->terms = (Terms){.rules = runner->settings.rules,
                         .job = ad_load(&runner->arena, order->job_ad, NULL),
                         .slot = order->unslotted ? NULL : run->slot,
                         .may_grow = order->may_grow};
    send_report(runner, (RunReport){.kind = RUN_ALIVE});
}

void runner_start(Runner *runner, const RunOrder *order)
{
    Run *run = &runner->run;
    arena_reset(&runner->arena);
    *run = (Run){.id = order->run};
    runner->busy = true;
    take_terms(runner, order);

    Mishap mishap;
    Cast cast = {.id = order->run.job,
                 .job = run->terms.job,
                 .slot = run->slot,
                 .job_text = order->job_ad,
                 .settings = &runner->settings};
    run_begin(run->terms.job, clock_epoch_s());
    bool is_set = stage_set(&runner->stage, &cast, &mishap);
    run->started = clock_epoch_s();
    ad_put(run->terms.job, NAME("JobCurrentStartExecutingDate"), value_int(run->started));
    if (!is_set || !launch(runner, &mishap)) {
        end_run(runner, report_of_mishap(&mishap));
        return;
    }
    runner->host.page->run = order->run;
    runner->chore_ms = clock_steady_ms() + DISK_FIRST_MS;
    send_report(runner, (RunReport){.kind = RUN_STARTED});
}

static void show_disk_to_rules(Run *run)
{
    if (!run->disk_bytes)
        return;
    Value kib = value_int(divide_up(run->disk_bytes, KIB));
    ad_put(run->terms.job, NAME("DiskUsage"), kib);
    ad_put(run->slot, NAME("DiskUsage"), kib);
}

/* Returns whether the measurement is complete. As with memory, the figure is the peak. */
static bool measure_disk(Runner *runner, size_t entry_limit)
{
    Scratch *scratch = &runner->stage.scratch;
    if (!scratch->path || scratch_is_untouched(scratch))
        return true;
    int64_t bytes;
    bool complete = scratch_measure(scratch, entry_limit, &bytes);
    runner->run.disk_bytes = MAX(runner->run.disk_bytes, bytes);
    show_disk_to_rules(&runner->run);
    return complete;
}

void runner_update(Runner *runner, const RunOrder *order)
{
    if (!runner->busy || !run_id_equal(order->run, runner->run.id))
        return;
    take_terms(runner, order);

    /* The pool may have sent this before it heard that the run had started. */
    int64_t status = ad_get_int(runner->run.terms.job, "JobStatus", JOB_IDLE);
    if (status != JOB_RUNNING && status != JOB_SUSPENDED)
        run_begin(runner->run.terms.job, runner->run.started);
    show_disk_to_rules(&runner->run);
    supervisor_update(runner->supervisor, &runner->run.terms);
}

void runner_stop(Runner *runner, RunId run, StopManner manner)
{
    if (!runner->busy || !run_id_equal(run, runner->run.id))
        return;
    if (manner == STOP_NO_MEMORY)
        supervisor_refuse(runner->supervisor);
    else if (manner == STOP_AT_ONCE)
        supervisor_kill(runner->supervisor);
    else if (manner == STOP_REMOVED)
        supervisor_stop(runner->supervisor, job_signal(runner->run.terms.job, "RemoveKillSig"));
    else if (manner == STOP_HELD)
        supervisor_stop(runner->supervisor, job_signal(runner->run.terms.job, "HoldKillSig"));
    else
        supervisor_stop(runner->supervisor, 0);
}

static bool transfers_output(const Runner *runner, const char *when)
{
    return runner->stage.transfers &&
           str_is(str_from(ad_get_string(runner->run.terms.job, "WhenToTransferOutput", "")), when);
}

/* A failure leaves what was saved before, from which the job can still go on. */
static void save_for_next_run(Runner *runner)
{
    AUTO_BUF Buf names = {0};
    Error ignored;
    if (transfer_save(&runner->stage.transfer, &names, &ignored))
        line_store_value(&runner->attributes, "SpooledOutputFiles",
                         value_string(str_from(buf_cstr(&names))));
}

static bool exited_with(const GuardEvent *event, int64_t code)
{
    return WIFEXITED(event->wait_status) && WEXITSTATUS(event->wait_status) == code;
}

/* A program that exits with checkpoint_exit_code has saved its state, and is started again. */
static void restart_from_checkpoint(Runner *runner)
{
    runner->run.earlier = total_usage(runner);
    if (runner->stage.transfers)
        save_for_next_run(runner);
    gather_usage(runner);
    send_report(runner, (RunReport){.kind = RUN_USAGE});
    Mishap mishap;
    if (!launch(runner, &mishap))
        end_run(runner, report_of_mishap(&mishap));
}

static RunReport conclude_exit(Runner *runner, const GuardEvent *event, Mishap *mishap)
{
    int64_t success = ad_get_int(runner->run.terms.job, "JobSuccessExitCode", 0);
    bool delivers = !transfers_output(runner, "ON_SUCCESS") || exited_with(event, success);
    if (delivers && !stage_deliver(&runner->stage, mishap))
        return report_of_mishap(mishap);
    return (RunReport){.kind = RUN_ENDED, .ending = ENDED_BY_EXIT};
}

static void gather_final_figures(Runner *runner)
{
    gather_usage(runner);
    AUTO_BUF Buf timeline = {0};
    supervisor_timeline(runner->supervisor, &timeline);
    gather_text(runner, "MemoryTimeline", buf_cstr(&timeline));
    if (runner->stage.transfers) {
        const Transfer *transfer = &runner->stage.transfer;
        line_store_value(&runner->attributes, "BytesRecvd", value_real((double)transfer->bytes_in));
        line_store_value(&runner->attributes, "BytesSent", value_real((double)transfer->bytes_out));
    }
}

static void conclude(Runner *runner, const GuardEvent *event)
{
    const RunnerHost *host = &runner->host;
    measure_disk(runner, SIZE_MAX);

    Mishap mishap;
    RunReport ending = {.kind = RUN_ENDED, .ending = ENDED_BY_ORDER};
    bool stopped = true;
    if (event->verdict && !event->ordered) {
        ending = report_of_verdict(runner, RUN_ENDED, event->verdict);
        gather_text(runner, "PlimsollAdvice", event->verdict->advice);
    } else if (host->was_interrupted && host->was_interrupted(host->context)) {
        ending.ending = ENDED_BY_LOSS;
    } else if (!event->ordered) {
        if (exited_with(event,
                        ad_get_int(runner->run.terms.job, "SuccessCheckpointExitCode", -1))) {
            restart_from_checkpoint(runner);
            return;
        }
        ending = conclude_exit(runner, event, &mishap);
        stopped = false;
    }
    if (stopped && transfers_output(runner, "ON_EXIT_OR_EVICT"))
        save_for_next_run(runner);

    ending.exit_code = WIFEXITED(event->wait_status) ? WEXITSTATUS(event->wait_status) : 0;
    ending.exit_signal = WIFSIGNALED(event->wait_status) ? WTERMSIG(event->wait_status) : 0;
    gather_final_figures(runner);
    end_run(runner, ending);
}

static void take_event(Runner *runner, const GuardEvent *event)
{
    switch (event->kind) {
    case GUARD_WOKEN:
        break;
    case GUARD_PEAK_MOVED:
        gather_usage(runner);
        send_report(runner, (RunReport){.kind = RUN_USAGE});
        break;
    case GUARD_SUSPENDED:
        send_report(runner, (RunReport){.kind = RUN_SUSPENDED});
        break;
    case GUARD_RESUMED:
        send_report(runner, (RunReport){.kind = RUN_RESUMED});
        break;
    case GUARD_NOTICE:
        send_report(runner, (RunReport){.kind = RUN_NOTICE,
                                        .rule = str_from(event->notice->rule),
                                        .reason = str_from(event->notice->text),
                                        .warn_only = event->notice->kind == NOTICE_WARN_ONLY});
        break;
    case GUARD_WANTS_MEMORY:
        gather_usage(runner);
        send_report(runner, report_of_verdict(runner, RUN_WANTS_MEMORY, event->verdict));
        break;
    case GUARD_ENDED:
        conclude(runner, event);
        break;
    }
}

static void do_chore(Runner *runner)
{
    if (!runner->busy) {
        scratch_remove(&runner->stage.scratch);
        return;
    }
    bool complete = measure_disk(runner, DISK_SLICE_ENTRIES);
    runner->chore_ms = clock_steady_ms() + (complete ? DISK_INTERVAL_MS : DISK_SLICE_PAUSE_MS);
}

void runner_wait(Runner *runner, struct pollfd *fds, size_t fd_count, int timeout_ms)
{
    if (runner->stage.scratch.path && clock_steady_ms() >= runner->chore_ms)
        do_chore(runner);
    if (runner->stage.scratch.path) {
        int chore_in_ms = (int)MAX(0, runner->chore_ms - clock_steady_ms());
        timeout_ms = timeout_ms < 0 ? chore_in_ms : MIN(timeout_ms, chore_in_ms);
    }
    if (!runner->busy) {
        poll(fds, fd_count, timeout_ms);
        return;
    }
    GuardEvent event = supervisor_next(runner->supervisor, fds, fd_count, timeout_ms);
    take_event(runner, &event);
}
