#include "engine/run/runner.h"

#include "classad/lines.h"
#include "engine/codec.h"
#include "engine/run/image.h"
#include "engine/run/match_macros.h"
#include "engine/run/program.h"
#include "engine/run/runner_state.h"
#include "engine/run/steps.h"
#include "guard/job_signal.h"
#include "sizing/lease.h"
#include "sys/clock.h"
#include "sys/fd.h"

#include <assert.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SCRATCH_LINGER_MS = 20, /* an untouched scratch folder waits this long for another job */
    SLOW_PHASE_MS = 1000,   /* after this, the job's ad says what it waits for */
    LAST_OUTPUT_MS = 2000,  /* a job that has been stopped waits this long for a stuck disk */
};

#define NEVER INT64_MAX

static void drop_spare_scratch(Runner *runner)
{
    Error ignored; /* it holds only the last job's ads, and the next gets a new one */
    scratch_remove(&runner->space.scratch, &ignored);
}

bool runner_configure(Runner *runner, Str bytes, Error *err)
{
    Arena *next = &runner->settings_arenas[!runner->settings_index];
    RunSettings settings;
    if (!settings_decode(&settings, next, bytes, err)) {
        arena_free(next);
        return false;
    }
    runner->has_new_execute |=
        runner->settings.execute && strcmp(runner->settings.execute, settings.execute) != 0;
    runner->settings = settings;
    if (runner->busy) {
        runner->run.slot->parent = settings.machine;
        runner->watch.terms.rules = settings.rules;
    }
    if (runner->watch.is_supervised)
        supervisor_update(runner->supervisor, &runner->watch.terms);
    arena_free(&runner->settings_arenas[runner->settings_index]);
    runner->settings_index = !runner->settings_index;
    return true;
}

Runner *runner_new(const RunnerHost *host, Str settings, Error *err)
{
    Runner *runner = xcalloc(1, sizeof *runner);
    runner->host = *host;
    runner->own_limits = process_limits_own();
    runner->launching.fd = -1;
    runner->chore_ms = NEVER;
    runner->null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (error_tail_open(&runner->errors, err) &&
        (runner->null_fd >= 0 || fail_errno(err, "cannot open /dev/null")) &&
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
    capture_close(&runner->capture); /* first, since the copier shares the guard's cgroup */
    if (runner->supervisor)
        supervisor_free(runner->supervisor);
    worker_kill(&runner->sequence.worker);
    if (!runner->busy)
        drop_spare_scratch(runner);
    disk_walk_end(&runner->disk.walk);
    fd_close(&runner->launching.fd);
    fd_close(&runner->null_fd);
    error_tail_close(&runner->errors);
    for (size_t i = 0; i < COUNT_OF(runner->settings_arenas); i++)
        arena_free(&runner->settings_arenas[i]);
    arena_free(&runner->arena);
    buf_free(&runner->attributes);
    buf_free(&runner->lasting);
    free(runner);
}

bool runner_is_busy(const Runner *runner)
{
    return runner->busy;
}

static void end_run(Runner *runner)
{
    runner->busy = false;
    runner->host.page->run.attempt = 0;
    runner->chore_ms = clock_steady_ms() + SCRATCH_LINGER_MS;
    report_end(runner);
}

static void note_started(Runner *runner)
{
    runner->host.page->run = runner->run.id;
    report_start(runner);
}

/* `cause` is for a failure of the machine's. */
static void take_failed_launch(Runner *runner, const Error *cause)
{
    Run *run = &runner->run;
    LaunchOutcome outcome = *runner->launching.outcome;
    bool *is_diverted = &run->progress.is_diverted[outcome.stream];
    if (outcome.result == LAUNCH_OUTPUT_IS_INPUT && !run->is_scheduler && !*is_diverted) {
        *is_diverted = true;
        sequence_go(&runner->sequence, PHASE_WRAP);
        return;
    }
    run->progress.launch = outcome;
    if (outcome.result == LAUNCH_NO_PROCESS && cause)
        run->progress.failure = (RunFailure){REASON_VACATE_STARTER_ERROR, *cause};
    sequence_go(&runner->sequence, PHASE_EXECUTE + 1);
}

/* One capture serves all the programs of a run. */
static bool begin_capture(Runner *runner)
{
    Run *run = &runner->run;
    const char *paths[STREAM_COUNT] = {0};
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        paths[stream] = capture_takes(run->job, stream) ? stream_destination(run, stream) : NULL;
    if (runner->capture.stage == CAPTURE_COPYING ||
        !(paths[STDOUT_FILENO] || paths[STDERR_FILENO]) ||
        capture_begin(&runner->capture, run->job, paths[STDOUT_FILENO], paths[STDERR_FILENO],
                      &run->progress.failure.err))
        return true;
    run_fail(run, REASON_VACATE_STARTER_ERROR);
    return false;
}

static void hear_capture(Runner *runner)
{
    Error err;
    if (capture_hear(&runner->capture, &err) || run_has_failed(&runner->run))
        return;
    error_add_context(&err, NO_ORIGIN, "Some of the job's output was lost");
    runner->run.progress.failure = (RunFailure){REASON_OUTPUT_TRANSFER, err};
}

/* A run has not ended until its output can be read, unless it was stopped and the disk is stuck. */
static int64_t capture_due_ms(const Runner *runner)
{
    bool is_hurried = runner->capture.stage == CAPTURE_FINISHING && runner->sequence.urgency;
    return is_hurried ? runner->capture.finishing_since_ms + LAST_OUTPUT_MS : NEVER;
}

/* The time of an allowed_execute_duration begins anew at each checkpoint. */
static void launch(Runner *runner)
{
    Run *run = &runner->run;
    RunWatch *watch = &runner->watch;
    watch->executing_since = clock_epoch_s();
    ad_put(run->job, NAME("JobCurrentStartExecutingDate"), value_int(watch->executing_since));

    if (!begin_capture(runner)) {
        sequence_go(&runner->sequence, PHASE_EXECUTE + 1);
        return;
    }
    Launch launch = run->launch;
    launch.streams =
        (int[]){runner->null_fd, capture_writer(&runner->capture, STDOUT_FILENO, runner->null_fd),
                capture_writer(&runner->capture, STDERR_FILENO, error_tail_begin(&runner->errors))};
    launch.progress = &runner->launching;
    Error cause;
    if (supervisor_start(runner->supervisor, &launch, &watch->terms, &cause) != LAUNCH_DONE) {
        take_failed_launch(runner, &cause);
        return;
    }
    watch->is_supervised = true;
    disk_watch_begin(&runner->disk);
    if (runner->launching.fd < 0)
        note_started(runner);
}

/* Does what the sequence has come to, if that is the runner's to do. */
static void follow_sequence(Runner *runner)
{
    const Sequence *sequence = &runner->sequence;
    while (sequence->phase == PHASE_EXECUTE && !runner->watch.is_supervised)
        launch(runner);
    if (!runner->busy || sequence->phase != PHASE_COUNT)
        return;
    capture_finish(&runner->capture);
    if (clock_steady_ms() >= capture_due_ms(runner)) {
        capture_close(&runner->capture);
        runner->sequence.was_cut = true;
    }
    if (runner->capture.stage == CAPTURE_IDLE)
        end_run(runner);
}

static int64_t slot_mib(const Run *run, const char *name)
{
    int64_t mib = ad_get_int(run->slot, name, 0);
    return MIN(MAX(mib, 0), TIB);
}

/* False if a $$(...) cannot be filled in. */
static bool take_terms(Runner *runner, const RunOrder *order, int64_t started, Error *err)
{
    Run *run = &runner->run;
    RunWatch *watch = &runner->watch;
    watch->ticket = arena_str(&runner->arena, order->ticket);
    watch->claim_mib = order->memory_mib;
    run->slot = ad_load(&runner->arena, order->slot_ad, runner->settings.machine);
    run->job = ad_load(&runner->arena, order->job_ad, NULL);
    watch->terms = (GuardTerms){.rules = runner->settings.rules,
                                .job = run->job,
                                .slot = order->unslotted ? NULL : run->slot,
                                .may_grow = order->may_grow,
                                .ceiling_mib = slot_mib(run, SLOT_MEMORY_CEILING),
                                .allowance = &watch->allowance};
    watch->allowance.room_mib = slot_mib(run, SLOT_MEMORY_ROOM);
    if (!watch->began)
        watch->allowance.lease_mib = slot_mib(run, SLOT_MEMORY_LEASE);
    report_plain(runner, RUN_ALIVE);

    /* The pool may have sent an update before it heard that the run had started. */
    int64_t status = ad_get_int(run->job, "JobStatus", JOB_IDLE);
    watch->terms.is_suspended = status == JOB_SUSPENDED;
    if (!watch->began || (status != JOB_RUNNING && status != JOB_SUSPENDED))
        run_begin(run->job, started);
    watch->began = started;
    return str_find(order->job_ad, STR("$$(")) < 0 || match_macros_expand(run->job, run->slot, err);
}

static void warn(void *context, const char *topic, const char *text)
{
    report_warning(context, topic, text);
}

void runner_start(Runner *runner, const RunOrder *order)
{
    Run *run = &runner->run;
    if (runner->has_new_execute) {
        drop_spare_scratch(runner);
        runner->space.place.prefix[0] = '\0';
        runner->has_new_execute = false;
    }
    arena_reset(&runner->arena);
    buf_clear(&runner->lasting);
    *run = (Run){.site = &runner->host.site,
                 .settings = &runner->settings,
                 .own_limits = &runner->own_limits,
                 .space = &runner->space,
                 .id = order->run,
                 .lasting = &runner->lasting};
    runner->watch = (RunWatch){0};
    runner->sequence = (Sequence){.run = run, .warn = warn, .context = runner};
    runner->busy = true;
    if (!take_terms(runner, order, clock_epoch_s(), &run->progress.failure.err))
        run_fail(run, REASON_CANNOT_EXECUTE);

    run->iwd = ad_get_string(run->job, "Iwd", "/");
    int64_t universe = ad_get_int(run->job, "JobUniverse", 0);
    run->is_scheduler = universe == UNIVERSE_SCHEDULER;
    run->is_java = universe == UNIVERSE_JAVA;
    run->image = universe == UNIVERSE_VANILLA ? image_of_job(run->job) : NULL;
    run->transfers = !run->is_scheduler && transfer_is_wanted(run->job);
    if (credentials_are_wanted(run->job))
        run->credentials = credentials_list(
            run->job,
            credentials_folder(&runner->arena, run->settings->texts[RUN_TEXT_TOKEN_FOLDER],
                               run->site->home, ad_get_string(run->job, "Owner", "")));
    sequence_go(&runner->sequence, 0);
    follow_sequence(runner);
}

static void show_disk_to_rules(Run *run)
{
    if (!run->progress.disk_bytes)
        return;
    Value kib = value_int(divide_up(run->progress.disk_bytes, KIB));
    ad_put(run->job, NAME("DiskUsage"), kib);
    ad_put(run->slot, NAME("DiskUsage"), kib);
}

/* A job that waits for memory goes on only when its ad files give its new size. */
static void update_supervisor(Runner *runner)
{
    RunWatch *watch = &runner->watch;
    if (!watch->has_new_terms || runner->sequence.unwritten_ads)
        return;
    watch->has_new_terms = false;
    if (watch->is_supervised)
        supervisor_update(runner->supervisor, &watch->terms);
}

static void replace_ad_files(Runner *runner)
{
    AUTO_BUF Buf room = {0};
    AdTexts ads = run_format_ads(&runner->run, &room);
    Error err;
    if (!runner->space.place.is_local || runner->sequence.is_working)
        sequence_replace_ads(&runner->sequence, ads);
    else if (!scratch_replace_ads(&runner->space.scratch, ads, &err))
        report_warning(runner, "AdFiles", err.message);
}

void runner_update(Runner *runner, const RunOrder *order)
{
    Run *run = &runner->run;
    RunWatch *watch = &runner->watch;
    if (!runner->busy || !run_id_equal(order->run, run->id))
        return;
    Error ignored; /* an edit has spoilt a $$(...), which the next run will report */
    take_terms(runner, order, watch->began, &ignored);
    if (watch->executing_since)
        ad_put(run->job, NAME("JobCurrentStartExecutingDate"), value_int(watch->executing_since));
    show_disk_to_rules(run);
    PhaseId phase = runner->sequence.phase;
    if (!run->is_scheduler && phase >= PHASE_PREPARE && phase <= PHASE_SAVE)
        replace_ad_files(runner);
    watch->has_new_terms = true;
    update_supervisor(runner);
}

static void stop_program(Runner *runner, StopManner manner)
{
    const Ad *job = runner->run.job;
    if (manner == STOP_NO_MEMORY)
        supervisor_refuse(runner->supervisor);
    else if (manner == STOP_AT_ONCE || runner->launching.fd >= 0)
        supervisor_kill(runner->supervisor);
    else if (manner == STOP_REMOVED)
        supervisor_stop(runner->supervisor, job_signal(job, "RemoveKillSig"));
    else if (manner == STOP_HELD)
        supervisor_stop(runner->supervisor, job_signal(job, "HoldKillSig"));
    else
        supervisor_stop(runner->supervisor, 0);
}

/* Whether the first process, which was slow to launch, has failed to. */
static bool end_slow_launch(Runner *runner)
{
    fd_close(&runner->launching.fd);
    return runner->launching.outcome->result != LAUNCH_DONE;
}

void runner_stop(Runner *runner, RunId run, StopManner manner)
{
    if (!runner->busy || !run_id_equal(run, runner->run.id))
        return;
    if (runner->watch.is_supervised)
        stop_program(runner, manner);
    if (manner != STOP_NO_MEMORY)
        sequence_stop(&runner->sequence, manner);
    follow_sequence(runner);
}

void runner_set_lease(Runner *runner, RunId run, LeaseOrder order)
{
    if (!runner->busy || !run_id_equal(run, runner->run.id))
        return;
    Allowance *allowance = &runner->watch.allowance;
    bool is_supervised = runner->watch.is_supervised;
    allowance->room_mib = order.room_mib;
    if (order.is_shrink) {
        int64_t used_bytes = is_supervised ? supervisor_read_now(runner->supervisor) : 0;
        int64_t least_mib = lease_snug_mib(divide_up(used_bytes, MIB));
        allowance->lease_mib = MIN(allowance->lease_mib, MAX(order.lease_mib, least_mib));
        report_lease(runner, true);
    } else if (allowance->lease_mib) {
        allowance->lease_mib = MAX(allowance->lease_mib, order.lease_mib);
    }
    if (is_supervised)
        supervisor_heed_allowance(runner->supervisor);
}

void runner_report_lease(Runner *runner)
{
    if (runner->busy && runner->watch.allowance.lease_mib)
        report_lease(runner, false);
}

static void take_program_end(Runner *runner, const GuardEvent *event)
{
    const RunnerHost *host = &runner->host;
    RunWatch *watch = &runner->watch;
    RunProgress *progress = &runner->run.progress;
    bool was_launching = runner->launching.fd >= 0;
    disk_walk_end(&runner->disk.walk);
    if (end_slow_launch(runner)) {
        watch->is_supervised = false;
        take_failed_launch(runner, NULL);
        return;
    }
    if (was_launching && !event->ordered)
        note_started(runner);
    watch->earlier = run_usage(runner);
    watch->is_supervised = false;

    progress->wait_status = event->wait_status;
    progress->end = PROGRAM_STOPPED;
    watch->ending = (RunReport){.ending = ENDED_BY_ORDER};
    if (event->verdict && !event->ordered) {
        keep_verdict(runner, event->verdict);
    } else if (host->was_interrupted && host->was_interrupted(host->context)) {
        watch->ending.ending = ENDED_BY_LOSS;
    } else if (!event->ordered && run_has_checkpointed(&runner->run)) {
        progress->end = PROGRAM_CHECKPOINTED;
    } else if (!event->ordered) {
        progress->end = PROGRAM_EXITED;
        watch->ending.ending = ENDED_BY_EXIT;
    }
    sequence_go(&runner->sequence, PHASE_EXECUTE + 1);
}

static void watch_disk(Runner *runner)
{
    Run *run = &runner->run;
    if (!runner->space.place.is_local) {
        sequence_measure_disk(&runner->sequence);
        runner->disk.due_ms = clock_steady_ms() + DISK_INTERVAL_MS;
    } else if (!run_has_failed(run)) {
        disk_watch_look(&runner->disk, run);
    }
    if (run_has_failed(run)) {
        supervisor_kill(runner->supervisor);
        runner->disk.due_ms = NEVER;
    }
    show_disk_to_rules(run);
}

/* As often as the disk is looked at. */
static void watch_for_steps(Runner *runner)
{
    if (runner->watch.has_steps || !steps_are_running())
        return;
    runner->watch.has_steps = true;
    report_warning(runner, "", STEPS_WARNING);
}

/* Gives the time of the next renewal. */
static int64_t watch_credentials(Runner *runner, int64_t now_ms)
{
    int64_t interval_ms = runner->settings.renewal_s * 1000;
    if (!runner->run.credentials.count || !interval_ms)
        return NEVER;
    if (now_ms >= runner->watch.renewed_ms + interval_ms) {
        sequence_renew_credentials(&runner->sequence);
        runner->watch.renewed_ms = now_ms;
    }
    return runner->watch.renewed_ms + interval_ms;
}

/* Does what is due, and gives the time of the next thing that will be. */
static int64_t meet_deadlines(Runner *runner)
{
    int64_t now_ms = clock_steady_ms();
    if (!runner->busy) {
        if (now_ms >= runner->chore_ms) {
            drop_spare_scratch(runner);
            while (waitpid(-1, NULL, WNOHANG) > 0) /* workers that were not waited for */
                continue;
            runner->chore_ms = NEVER;
        }
        return runner->chore_ms;
    }

    const Sequence *sequence = &runner->sequence;
    int64_t slow_ms = sequence->began_ms + SLOW_PHASE_MS, next_ms = NEVER;
    bool is_waiting = sequence->is_working || runner->launching.fd >= 0;
    report_wait(runner, is_waiting && now_ms >= slow_ms ? phases[sequence->phase].doing : NULL);
    if (is_waiting && now_ms < slow_ms)
        next_ms = slow_ms;
    if (!runner->watch.is_supervised || runner->run.is_scheduler)
        return next_ms;
    if (now_ms >= runner->disk.due_ms) {
        watch_disk(runner);
        watch_for_steps(runner);
    }
    int64_t renewal_ms = watch_credentials(runner, now_ms);
    return MIN(MIN(next_ms, renewal_ms), runner->disk.due_ms);
}

void runner_wait(Runner *runner, struct pollfd *fds, size_t fd_count, int timeout_ms)
{
    assert(fd_count <= RUNNER_MAX_FDS);
    Sequence *sequence = &runner->sequence;
    const Worker *worker = &sequence->worker;
    int64_t next_ms = meet_deadlines(runner);
    next_ms = MIN(next_ms, MIN(sequence_due_ms(sequence), capture_due_ms(runner)));
    int errors_fd = error_tail_watch(&runner->errors, &next_ms);
    if (next_ms != NEVER) {
        int next_in_ms = (int)MAX(0, next_ms - clock_steady_ms());
        timeout_ms = timeout_ms < 0 ? next_in_ms : MIN(timeout_ms, next_in_ms);
    }

    struct pollfd all[SUPERVISOR_MAX_FDS] = {
        {.fd = runner->launching.fd},
        {.fd = worker->pid ? worker->channel.fd : -1,
         .events = POLLIN | (worker->channel.out.len ? POLLOUT : 0)},
        {.fd = errors_fd, .events = POLLIN},
        {.fd = capture_watch(&runner->capture), .events = POLLIN}};
    struct pollfd *launching = &all[0], *working = &all[1], *errors = &all[2], *copied = &all[3],
                  *others = &all[4];
    for (size_t i = 0; i < fd_count; i++)
        others[i] = (struct pollfd){.fd = fds[i].fd, .events = fds[i].events};
    GuardEvent event = {.kind = GUARD_WOKEN};
    if (runner->watch.is_supervised)
        event = supervisor_next(runner->supervisor, all, fd_count + 4, timeout_ms);
    else
        poll(all, fd_count + 4, timeout_ms); /* if it is interrupted, nothing is ready */
    for (size_t i = 0; i < fd_count; i++)
        fds[i].revents = others[i].revents;
    if (event.kind == GUARD_ENDED)
        error_tail_drain(&runner->errors);
    else if (errors->revents)
        error_tail_read(&runner->errors);
    if (copied->revents)
        hear_capture(runner);
    if (!runner->busy)
        return;

    if (event.kind == GUARD_ENDED) {
        take_program_end(runner, &event);
    } else {
        if (launching->revents && !end_slow_launch(runner) && !sequence->urgency)
            note_started(runner);
        report_event(runner, &event);
    }
    sequence_attend(sequence, working->revents);
    if (working->revents)
        show_disk_to_rules(&runner->run);
    update_supervisor(runner);
    follow_sequence(runner);
}
