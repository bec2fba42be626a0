#include "dag/manager/manager.h"

#include "classad/lines.h"
#include "client/home.h"
#include "dag/lock.h"
#include "dag/manager/run.h"
#include "dag/progress/rescue.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/path.h"
#include "sys/signals.h"
#include "sys/spawn.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    PUBLISH_EVERY_MS = 250,
    FIRST_RECONCILE_MS = 2000, /* of silence in the log; the wait then doubles */
    LAST_RECONCILE_MS = 60000,
    FIRST_RETRY_MS = 250, /* after trouble; it doubles too */
    MOST_RETRY_DOUBLINGS = 4,
};

typedef struct {
    DagRun run;
    int signal_fd;
    bool interrupted, removed;
    int rescue; /* the number that this run writes */
    const char *folder, *halt_file;
    Buf published;
    int64_t publish_at_ms, reconcile_at_ms, reconcile_wait_ms, reconciled_ms;
    int troubles; /* turns in a row that have failed */
} Manager;

static void tell_run_log(void *run, const char *line)
{
    run_log_add(run, "%s", line);
}

static int open_signals(Error *err)
{
    signal(SIGXFSZ, SIG_IGN);
    return signals_open(SIGNALS(SIGCHLD, SIGUSR1, SIGTERM), err);
}

static bool open_all(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    Arena *arena = &run->arena;
    const DagOptions *options = run->options;
    run->run_log_path = dag_run_log_file(arena, options);
    if (!(manager->folder = path_absolute(arena, ".", err)) ||
        !(run->home = home_find(arena, err)) || !run_log_open(run, err))
        return false;
    run_log_add(run, "Job %d.0, process %d, is managing %s.", run->id, getpid(),
                dag_file(arena, options, ""));
    run->batch_name =
        options->batch_name
            ? options->batch_name
            : arena_printf(arena, "%s+%d", path_name(arena, dag_file(arena, options, "")), run->id);
    run->batch_id = options->batch_id ? options->batch_id : arena_printf(arena, "%d.0", run->id);
    manager->halt_file = dag_file(arena, options, ".halt");

    if (!recovery_connect(run, err))
        return false;
    run->config =
        config_load(arena, (ConfigOptions){.allow_commands = true, .subsystem = "DAGMAN"}, err);
    run->knobs = run->config ? submit_knobs_load(arena, run->config, err) : NULL;
    if (!run->knobs || !dag_read(&run->dag, arena, &options->files, err) ||
        !dag_settings_load(&run->settings, options, &run->dag, run->config, err))
        return false;
    VEC_EACH(finding, &run->dag.findings)
        run_log_add(run, "Warning: %s", finding->message);
    return !options->save_file ||
           dag_read_rescue(&run->dag, dag_save_file(arena, options, options->save_file), err);
}

static bool load_rescue(Manager *manager, int number, Error *err)
{
    DagRun *run = &manager->run;
    int64_t next = rescue_newest(run->options, &run->settings) + 1;
    manager->rescue = (int)MIN(next, run->settings.of[DAG_MAX_RESCUES]);
    run->rescue_used = number;
    if (!number)
        return true;
    const char *path = rescue_file(&run->arena, run->options, number);
    run_log_add(run, "Starting from the rescue file %s.", path);
    return dag_read_rescue(&run->dag, path, err);
}

static bool write_rescue(Manager *manager, Error *err)
{
    return !manager->rescue ||
           rescue_write(&manager->run.progress, manager->run.options, manager->rescue, err);
}

/* Reads the log of `manager`, which is this job or the one before. */
static bool start_progress(DagRun *run, int32_t manager, bool recovering, Error *err)
{
    const char *path = dag_nodes_log_file(&run->arena, run->options, &run->settings, manager, err);
    dag_progress_free(&run->progress);
    dag_progress_start(&run->progress, &run->dag, &run->settings);
    if (manager == run->id)
        jobstate_open(run, recovering);
    return path && nodes_log_open(&run->nodes_log, path, !recovering, err) &&
           nodes_log_replay(&run->nodes_log, &run->progress, err);
}

/* Another manager has left the queue without a word. What it finished goes into a rescue file. */
static bool salvage(Manager *manager, int32_t holder, Error *err)
{
    DagRun *run = &manager->run;
    run_log_add(run, "Job %d.0 left this DAG unfinished; keeping the nodes that it had done.",
                holder);
    int64_t done_before = 0;
    VEC_EACH(node, &run->dag.nodes)
        done_before += node_counts(*node) && (*node)->done;

    /* If the store has none of its jobs, the ids in the log are another pool's. */
    bool is_known;
    if (!start_progress(run, holder, true, err) ||
        !recovery_find_jobs(run, holder, &is_known, err) ||
        (is_known && !recovery_reconcile(run, err)) ||
        !jobs_remove(run, holder, 0, "the DAG has another manager", err))
        return false;
    return run->progress.node_counts[STAGE_DONE] == done_before ||
           (write_rescue(manager, err) && load_rescue(manager, manager->rescue, err));
}

static bool publish(Manager *manager, bool now, Error *err)
{
    DagRun *run = &manager->run;
    if (!now && clock_steady_ms() < manager->publish_at_ms)
        return true;
    AUTO_BUF Buf counts = {0};
    counts_format(&counts, &run->progress);
    const int64_t *nodes = run->progress.node_counts;
    line_store_value(&counts, ATTR_DAG_BUSY,
                     value_bool(nodes[STAGE_PRE] || nodes[STAGE_POST] || run->scripts.count ||
                                jobs_are_due(run) || clock_steady_ms() < run->submit_at_ms));
    if (str_equal(buf_str(&counts), buf_str(&manager->published)))
        return true;
    buf_clear(&manager->published);
    buf_add(&manager->published, buf_str(&counts));
    manager->publish_at_ms = clock_steady_ms() + PUBLISH_EVERY_MS;
    Change change = {.kind = CHANGE_EDIT, .only = {run->id, 0}, .edits = buf_str(&counts)};
    return client_change(run->client, &change, err);
}

/* Once the service has answered, it has dealt with all that this job sent it before. */
static bool publish_anew(Manager *manager, Error *err)
{
    buf_clear(&manager->published);
    bool done = publish(manager, true, err);
    manager->publish_at_ms = 0;
    return done;
}

/* Whether the log is this job's own is told by its ad, which outlasts any of the DAG's files. */
static bool begin(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    int32_t holder;
    bool recovering, has_jobs;
    if (!recovery_read_own_job(run, &recovering, err) ||
        !lock_read(run->options, run->store, run->id, &holder, err) ||
        !load_rescue(manager, rescue_chosen(run->options, &run->settings), err) ||
        (holder && !recovering && !salvage(manager, holder, err)) ||
        !start_progress(run, run->id, recovering, err) ||
        (holder != run->id && !lock_write(run->options, run->id, err)) ||
        !publish_anew(manager, err))
        return false;
    heritage_settle(run);
    if (recovering &&
        !(recovery_find_jobs(run, run->id, &has_jobs, err) && recovery_reconcile(run, err)))
        return false;
    run->progress.tell = tell_run_log;
    run->progress.context = run;
    if (recovering) {
        jobstate_recovered(run);
        run_log_add(run, "Recovered from %s: %lld nodes are done.", run->nodes_log.path,
                    (long long)run->progress.node_counts[STAGE_DONE]);
    }
    return true;
}

static void take_removal(Manager *manager)
{
    if (manager->removed)
        return;
    manager->removed = true;
    run_log_add(&manager->run, "The DAG has been removed.");
    dag_progress_stop(&manager->run.progress, DAG_REMOVED);
}

static void take_signals(Manager *manager)
{
    struct signalfd_siginfo info;
    while (read(manager->signal_fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGUSR1)
            take_removal(manager);
        else if (info.ssi_signo == SIGCHLD)
            scripts_reap(&manager->run, manager->interrupted);
        else
            manager->interrupted = true;
    }
}

/* When the DAG is removed, its nodes' events may come before its own signal does. */
static bool check_for_removal(Manager *manager, Error *err)
{
    bool is_removed = manager->removed;
    if (!is_removed && !recovery_is_removed(&manager->run, &is_removed, err))
        return false;
    if (is_removed)
        take_removal(manager);
    return true;
}

static void reconcile_in(Manager *manager, int64_t wait_ms)
{
    manager->reconcile_wait_ms = MIN(wait_ms, LAST_RECONCILE_MS);
    manager->reconcile_at_ms = MIN(clock_steady_ms() + manager->reconcile_wait_ms,
                                   manager->reconciled_ms + LAST_RECONCILE_MS);
}

static bool reconcile(Manager *manager, Error *err)
{
    const Buf *records = &manager->run.nodes_log.unwritten;
    size_t before = records->len;
    if (!check_for_removal(manager, err) || !recovery_reconcile(&manager->run, err))
        return false;
    manager->reconciled_ms = clock_steady_ms();
    reconcile_in(manager,
                 records->len > before ? FIRST_RECONCILE_MS : 2 * manager->reconcile_wait_ms);
    return true;
}

static bool keep_nodes_log(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    if (!nodes_log_is_lost(&run->nodes_log))
        return true;
    if (!nodes_log_begin_again(&run->nodes_log, &run->progress, err))
        return false;
    run_log_add(run, "%s was deleted or changed, and is begun again.", run->nodes_log.path);
    event_reader_watch(run->nodes_log.reader);
    reconcile_in(manager, FIRST_RECONCILE_MS);
    manager->reconcile_at_ms = 0;
    return lock_write(run->options, run->id, err);
}

static bool take_events(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    Event event;
    EventStatus status;
    bool is_due = clock_steady_ms() >= manager->reconcile_at_ms;
    event_reader_wait(run->nodes_log.reader, 0);
    while ((status = nodes_log_next(&run->nodes_log, &event, err)) == EVENT_READ) {
        if (event.kind == EVENT_ABORTED && !check_for_removal(manager, err))
            return false;
        const Node *node = dag_progress_take_event(&run->progress, &event);
        if (node && event.kind == EVENT_HELD)
            scripts_start_hold(run, node);
        reconcile_in(manager, FIRST_RECONCILE_MS);
    }
    return status != EVENT_FAILED && (!is_due || reconcile(manager, err));
}

static bool remove_what_must_go(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    DagProgress *progress = &run->progress;
    for (; progress->failed_clusters.count; progress->failed_clusters.count--) {
        if (!jobs_remove(run, run->id, VEC_LAST(&progress->failed_clusters), "its node has failed",
                         err))
            return false;
    }
    if (!progress->must_clear)
        return true;
    scripts_kill(run);

    /* A manager that is being removed may be killed before its jobs have gone. */
    Error at_the_end;
    if (dag_progress_needs_rescue(progress))
        write_rescue(manager, &at_the_end);
    progress->must_clear = !jobs_remove(run, run->id, 0, "the DAG has been stopped", err);
    return !progress->must_clear;
}

/* Trouble may have left a submission in doubt, and the working folder on a mount that has died. */
static bool resume(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    run->submit_singly = MAX(run->submit_singly, 1);
    if (chdir(manager->folder) != 0)
        return fail_errno(err, "cannot enter %s", manager->folder);
    return recovery_connect(run, err) && publish_anew(manager, err) && reconcile(manager, err);
}

static bool is_halted(const Manager *manager)
{
    const DagProgress *progress = &manager->run.progress;
    return !progress->stopped && !progress->final_begun && access(manager->halt_file, F_OK) == 0;
}

/* What is under way ends as it will; then the FINAL node runs, and the rest is left to a rescue. */
static bool end_if_drained(DagRun *run)
{
    if (!dag_progress_is_drained(&run->progress) || run->running_scripts[SCRIPT_PRE])
        return false;
    run_log_add(run, "The DAG is halted, and its last job has ended.");
    nodes_log_record(&run->nodes_log, &run->progress,
                     (Record){RECORD_HALTED, run->dag.nodes.items[0]});
    return true;
}

/* Returns whether there is more to do at once in `*busy`. */
static bool take_turn(Manager *manager, bool *busy, Error *err)
{
    DagRun *run = &manager->run;
    const Buf *records = &run->nodes_log.unwritten;
    if ((manager->troubles && !resume(manager, err)) || !remove_what_must_go(manager, err) ||
        !keep_nodes_log(manager, err) || !take_events(manager, err) ||
        !remove_what_must_go(manager, err) || !nodes_log_flush(&run->nodes_log, err))
        return false;
    bool halted = is_halted(manager) && !end_if_drained(run);
    if (!scripts_start_due(run, halted, err))
        return false;
    bool recorded = records->len > 0;
    if (!halted && !jobs_submit(run, err))
        return false;
    *busy = (!halted && jobs_are_due(run)) || recorded || records->len || run->progress.must_clear;
    if (!nodes_log_flush(&run->nodes_log, err))
        return false;
    reports_write(run, REPORT_IF_DUE);
    return publish(manager, false, err);
}

static void wait_for_news(Manager *manager)
{
    DagRun *run = &manager->run;
    int64_t publish_in_ms = manager->publish_at_ms - clock_steady_ms();
    struct pollfd watched[] = {{.fd = manager->signal_fd, .events = POLLIN},
                               {.fd = event_reader_watch(run->nodes_log.reader), .events = POLLIN}};
    poll(watched, COUNT_OF(watched),
         (int)scripts_wait_ms(run, publish_in_ms > 0 ? publish_in_ms : EVENT_POLL_MS));
}

static bool finish(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    bool rescues = dag_progress_needs_rescue(&run->progress) && manager->rescue;
    if (rescues && !write_rescue(manager, err))
        return false;
    bool has_services = run->progress.by_cluster.count > 0;
    if ((has_services && !jobs_remove(run, run->id, 0, "the DAG has ended", err)) ||
        !publish(manager, true, err) || !lock_remove(run->options, err))
        return false;
    reports_write(run, REPORT_LAST);
    run_log_add_summary(run);
    if (rescues)
        run_log_add(run, "Wrote the rescue file %s.",
                    rescue_file(&run->arena, run->options, manager->rescue));
    return true;
}

static void add_error(DagRun *run, const char *prefix, const Error *err)
{
    AUTO_BUF Buf cause = {0};
    error_format(&cause, err);
    run_log_add(run, "%s: %s", prefix, buf_cstr(&cause));
}

/* Sleeps until the next try, or a signal. */
static void wait_out(Manager *manager, const Error *trouble)
{
    if (!manager->troubles)
        add_error(&manager->run, "Waiting for this to pass", trouble);
    run_log_flush(&manager->run);
    poll(&(struct pollfd){.fd = manager->signal_fd, .events = POLLIN}, 1,
         FIRST_RETRY_MS << MIN(manager->troubles, MOST_RETRY_DOUBLINGS));
    manager->troubles++;
}

/* What an old version cannot do with the pool, the new one can. */
static bool has_been_upgraded(const DagRun *run)
{
    return run->program && access(run->program, X_OK) == 0 &&
           !path_is_same_file(run->program, SPAWN_SELF);
}

static bool run_to_end(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    event_reader_watch(run->nodes_log.reader);
    manager->troubles = 0;
    manager->reconciled_ms = clock_steady_ms();
    reconcile_in(manager, FIRST_RECONCILE_MS);
    for (take_signals(manager); !manager->interrupted; take_signals(manager)) {
        bool busy = false;
        bool sound = take_turn(manager, &busy, err);
        if (sound && dag_progress_is_over(&run->progress) && !run->progress.must_clear) {
            if (finish(manager, err))
                return true;
            sound = false;
        }
        if (sound) {
            manager->troubles = 0;
            run_log_flush(run);
            if (!busy)
                wait_for_news(manager);
        } else if (has_been_upgraded(run) &&
                   (manager->troubles > MOST_RETRY_DOUBLINGS || !trouble_may_pass(err->code))) {
            manager->interrupted = true;
        } else if (trouble_may_pass(err->code)) {
            wait_out(manager, err);
        } else {
            return false;
        }
    }
    if (!nodes_log_flush(&run->nodes_log, err))
        return false;
    reports_write(run, REPORT_INTERRUPTED);
    return true;
}

static void close_all(Manager *manager)
{
    DagRun *run = &manager->run;
    scripts_kill(run);
    run_log_flush(run);
    fd_close(&run->run_log_fd);
    nodes_log_close(&run->nodes_log);
    jobstate_close(run);
    dag_progress_free(&run->progress);
    if (run->store)
        store_reader_close(run->store);
    client_close(run->client);
    VEC_FREE(&run->scripts);
    map_free(&run->warnings);
    buf_free(&run->run_log);
    buf_free(&manager->published);
    arena_free(&run->arena);
}

static bool is_told_to_end(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGTERM) || sigismember(&pending, SIGUSR1));
}

/* Each try starts from nothing. */
static bool begin_when_able(Manager *manager, Error *err)
{
    const Manager blank = *manager;
    while (!open_all(manager, err) || !begin(manager, err)) {
        if (!trouble_may_pass(err->code))
            return false;
        manager->interrupted = is_told_to_end();
        if (manager->interrupted)
            return false;
        if (manager->troubles)
            buf_clear(&manager->run.run_log);
        wait_out(manager, err);
        int troubles = manager->troubles;
        close_all(manager);
        *manager = blank;
        manager->troubles = troubles;
    }
    return true;
}

/* After any failure the lock stays, so that the next manager keeps what this one had done. */
bool dag_manage(const DagOptions *options, int32_t id, DagOutcome *outcome, Buf *failures,
                Error *err)
{
    AUTO_CLOSE int signal_fd = open_signals(err);
    Manager manager = {
        .run = {.options = options,
                .id = id,
                .started_ms = clock_epoch_ms(),
                .nodes_log.fd = -1,
                .run_log_fd = -1,
                .failures = failures},
        .signal_fd = signal_fd,
    };
    DagRun *run = &manager.run;
    bool sound = signal_fd >= 0 && begin_when_able(&manager, err) && run_to_end(&manager, err);
    bool pool_is_off = !sound && err->code == ESRCH;
    *outcome = (DagOutcome){.exit_code = sound ? dag_progress_exit_code(&run->progress) : 1,
                            .interrupted = manager.interrupted || pool_is_off};
    if (outcome->interrupted) {
        run_log_add(run, "Interrupted. The DAG goes on from here when this job next runs.");
    } else {
        if (!sound)
            add_error(run, "ERROR", err);
        run_log_add(run, "**** job %d.0 (condor_DAGMAN) pid %d EXITING WITH STATUS %d", id,
                    getpid(), outcome->exit_code);
    }
    close_all(&manager);
    return sound || outcome->interrupted;
}
