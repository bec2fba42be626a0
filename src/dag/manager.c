#include "dag/manager.h"

#include "classad/lines.h"
#include "client/home.h"
#include "dag/lock.h"
#include "dag/rescue.h"
#include "dag/run.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    PUBLISH_EVERY_MS = 250,
    FIRST_RECONCILE_MS = 2000, /* of silence in the log; the wait then doubles */
    LAST_RECONCILE_MS = 60000,
};

typedef struct {
    DagRun run;
    int signal_fd;
    bool interrupted, removed;
    int rescue; /* the number that this run writes */
    const char *halt_file;
    Buf published;
    int64_t publish_at_ms, reconcile_at_ms, reconcile_wait_ms;
} Manager;

static void tell_diary(void *run, const char *line)
{
    diary_add(run, "%s", line);
}

static bool open_signals(Manager *manager, Error *err)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    manager->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    return manager->signal_fd >= 0 || fail_errno(err, "cannot wait for signals");
}

static bool open_all(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    Arena *arena = &run->arena;
    const DagOptions *options = run->options;
    const char *diary = dag_diary_file(arena, options), *home = home_find(arena, err);
    run->diary_fd = open(diary, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (run->diary_fd < 0)
        return fail_errno(err, "cannot write %s", diary);
    /* Two that were submitted at one moment would both find no lock file. */
    if (flock(run->diary_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail(err, "another manager is running this DAG");
    diary_add(run, "Job %d.0, process %d, is managing %s.", run->id, getpid(),
              dag_file(arena, options, ""));
    run->batch_name =
        options->batch_name
            ? options->batch_name
            : arena_printf(arena, "%s+%d", path_name(arena, dag_file(arena, options, "")), run->id);
    run->batch_id = options->batch_id ? options->batch_id : arena_printf(arena, "%d.0", run->id);
    manager->halt_file = dag_file(arena, options, ".halt");

    run->client = home ? client_connect(home, START_AFTER_CRASH, err) : NULL;
    run->store = run->client ? store_reader_open(home, err) : NULL;
    run->config =
        run->store ? config_load(
                         arena, (ConfigOptions){.allow_commands = true, .subsystem = "DAGMAN"}, err)
                   : NULL;
    run->knobs = run->config ? submit_knobs_load(arena, run->config, err) : NULL;
    return run->knobs && dag_read(&run->dag, arena, &options->files, err) &&
           dag_settings_load(&run->settings, options, &run->dag, run->config, err);
}

static bool load_rescue(Manager *manager, int number, Error *err)
{
    DagRun *run = &manager->run;
    int64_t next = rescue_newest(run->options, &run->settings) + 1;
    manager->rescue = (int)MIN(next, run->settings.of[DAG_MAX_RESCUES]);
    if (!number)
        return true;
    const char *path = rescue_file(&run->arena, run->options, number);
    diary_add(run, "Starting from the rescue file %s.", path);
    return dag_read_rescue(&run->dag, path, err);
}

static bool write_rescue(Manager *manager, Error *err)
{
    return !manager->rescue ||
           rescue_write(&manager->run.course, manager->run.options, manager->rescue, err);
}

static bool start_course(DagRun *run, bool recovering, Error *err)
{
    const char *path =
        path_absolute(&run->arena, dag_file(&run->arena, run->options, ".nodes.log"), err);
    course_free(&run->course);
    course_start(&run->course, &run->dag, &run->settings);
    return path && journal_open(&run->journal, path, !recovering, err) &&
           journal_replay(&run->journal, &run->course, err);
}

/* Another manager has left the queue without a word. What it finished goes into a rescue file. */
static bool salvage(Manager *manager, int32_t holder, Error *err)
{
    DagRun *run = &manager->run;
    diary_add(run, "Job %d.0 left this DAG unfinished; keeping the nodes that it had done.",
              holder);
    return start_course(run, true, err) &&
           jobs_remove(run, holder, 0, "the DAG has another manager", err) &&
           write_rescue(manager, err) && load_rescue(manager, manager->rescue, err);
}

static bool publish(Manager *manager, bool now, Error *err)
{
    DagRun *run = &manager->run;
    if (!now && clock_steady_ms() < manager->publish_at_ms)
        return true;
    AUTO_BUF Buf counts = {0};
    diary_format_counts(&counts, &run->course);
    const int64_t *nodes = run->course.node_counts;
    line_store_value(&counts, "PlimsollDagBusy",
                     value_bool(nodes[STAGE_PRE] || nodes[STAGE_POST] || run->scripts.count ||
                                jobs_are_due(run)));
    if (str_equal(buf_str(&counts), buf_str(&manager->published)))
        return true;
    buf_clear(&manager->published);
    buf_add(&manager->published, buf_str(&counts));
    manager->publish_at_ms = clock_steady_ms() + PUBLISH_EVERY_MS;
    Change change = {.kind = CHANGE_EDIT, .only = {run->id, 0}, .edits = buf_str(&counts)};
    return client_change(run->client, &change, err);
}

static bool begin(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    int32_t holder;
    if (!lock_read(run->options, run->store, run->id, &holder, err) ||
        !load_rescue(manager, rescue_chosen(run->options, &run->settings), err))
        return false;
    bool recovering = holder == run->id;
    if ((holder && !recovering && !salvage(manager, holder, err)) ||
        !start_course(run, recovering, err))
        return false;
    run->course.tell = tell_diary;
    run->course.context = run;
    if (!recovering)
        return lock_write(run->options, run->id, err);
    diary_add(run, "Recovered from %s: %lld nodes are done.", run->journal.path,
              (long long)run->course.node_counts[STAGE_DONE]);

    /* Once the service has answered, it has dealt with all that the last manager sent it. */
    return publish(manager, true, err) && jobs_reconcile(run, err);
}

static void take_removal(Manager *manager)
{
    if (manager->removed)
        return;
    manager->removed = true;
    diary_add(&manager->run, "The DAG has been removed.");
    course_stop(&manager->run.course, DAG_REMOVED);
}

static void take_signals(Manager *manager)
{
    struct signalfd_siginfo info;
    while (read(manager->signal_fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGUSR1)
            take_removal(manager);
        else if (info.ssi_signo == SIGCHLD)
            scripts_reap(&manager->run);
        else
            manager->interrupted = true;
    }
}

/* When the DAG is removed, its nodes' events may come before its own signal does. */
static bool check_for_removal(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    Tally tally = {0};
    if (manager->removed)
        return true;
    if (!store_tally(run->store, run->id, run->id, &tally, err))
        return false;
    if (tally.queued[JOB_REMOVED] || tally.removed)
        take_removal(manager);
    return true;
}

static bool take_events(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    Event event;
    EventStatus status;
    event_reader_wait(run->journal.reader, 0);
    while ((status = journal_next(&run->journal, &event, err)) == EVENT_READ) {
        if (event.kind == EVENT_ABORTED && !check_for_removal(manager, err))
            return false;
        const Node *node = course_take_event(&run->course, &event);
        if (node && event.kind == EVENT_HELD)
            scripts_start_hold(run, node);
        manager->reconcile_wait_ms = FIRST_RECONCILE_MS;
        manager->reconcile_at_ms = clock_steady_ms() + FIRST_RECONCILE_MS;
    }
    if (status == EVENT_FAILED || clock_steady_ms() < manager->reconcile_at_ms)
        return status != EVENT_FAILED;
    manager->reconcile_wait_ms = MIN(2 * manager->reconcile_wait_ms, LAST_RECONCILE_MS);
    manager->reconcile_at_ms = clock_steady_ms() + manager->reconcile_wait_ms;
    return check_for_removal(manager, err) && jobs_reconcile(run, err);
}

static bool remove_what_must_go(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    Course *course = &run->course;
    while (course->doomed.count) {
        int32_t cluster = course->doomed.items[--course->doomed.count];
        if (!jobs_remove(run, run->id, cluster, "another job of its node failed", err))
            return false;
    }
    if (!course->must_clear)
        return true;
    course->must_clear = false;
    scripts_kill(run);

    /* A manager that is being removed may be killed before its jobs have gone. */
    return (!course_needs_rescue(course) || write_rescue(manager, err)) &&
           jobs_remove(run, run->id, 0, "the DAG has been stopped", err);
}

/* Returns whether there is more to do at once in `*busy`. */
static bool take_turn(Manager *manager, bool *busy, Error *err)
{
    DagRun *run = &manager->run;
    take_signals(manager);
    if (manager->interrupted)
        return true;
    if (!take_events(manager, err) || !remove_what_must_go(manager, err))
        return false;
    bool halted = !manager->removed && access(manager->halt_file, F_OK) == 0;
    size_t recorded = run->journal.unwritten.len;
    if (!halted) {
        scripts_start_due(run);
        recorded = run->journal.unwritten.len - recorded;
        if (!jobs_submit(run, err))
            return false;
    }
    *busy = !halted &&
            (jobs_are_due(run) || recorded || run->journal.unwritten.len || run->course.must_clear);
    return journal_flush(&run->journal, err) && publish(manager, false, err);
}

static void wait_for_news(Manager *manager)
{
    DagRun *run = &manager->run;
    int64_t publish_in_ms = manager->publish_at_ms - clock_steady_ms();
    struct pollfd watched[] = {{.fd = manager->signal_fd, .events = POLLIN},
                               {.fd = event_reader_watch(run->journal.reader), .events = POLLIN}};
    poll(watched, COUNT_OF(watched),
         (int)scripts_wait_ms(run, publish_in_ms > 0 ? publish_in_ms : EVENT_POLL_MS));
}

static bool run_to_end(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    event_reader_watch(run->journal.reader);
    manager->reconcile_wait_ms = FIRST_RECONCILE_MS;
    manager->reconcile_at_ms = clock_steady_ms() + FIRST_RECONCILE_MS;
    for (bool busy = true;
         !manager->interrupted && (!course_is_over(&run->course) || run->course.must_clear);) {
        diary_flush(run);
        if (!busy)
            wait_for_news(manager);
        if (!take_turn(manager, &busy, err))
            return false;
    }
    return journal_flush(&run->journal, err);
}

static bool finish(Manager *manager, Error *err)
{
    DagRun *run = &manager->run;
    diary_add_summary(run);
    if (course_needs_rescue(&run->course) && manager->rescue) {
        if (!write_rescue(manager, err))
            return false;
        diary_add(run, "Wrote the rescue file %s.",
                  rescue_file(&run->arena, run->options, manager->rescue));
    }
    bool has_services = run->course.by_cluster.count > 0;
    if ((has_services && !jobs_remove(run, run->id, 0, "the DAG has ended", err)) ||
        !publish(manager, true, err))
        return false;
    lock_remove(run->options);
    return true;
}

static void close_all(Manager *manager)
{
    DagRun *run = &manager->run;
    scripts_kill(run);
    diary_flush(run);
    fd_close(&run->diary_fd);
    fd_close(&manager->signal_fd);
    journal_close(&run->journal);
    course_free(&run->course);
    if (run->store)
        store_reader_close(run->store);
    client_close(run->client);
    VEC_FREE(&run->scripts);
    map_free(&run->warnings);
    buf_free(&run->diary);
    buf_free(&manager->published);
    arena_free(&run->arena);
}

/* After any failure the lock stays, so that the next manager keeps what this one had done. */
bool dag_manage(const DagOptions *options, int32_t id, DagOutcome *outcome, Buf *failures,
                Error *err)
{
    Manager manager = {
        .run =
            {.options = options, .id = id, .journal.fd = -1, .diary_fd = -1, .failures = failures},
    };
    DagRun *run = &manager.run;
    bool sound = open_signals(&manager, err) && open_all(&manager, err) && begin(&manager, err) &&
                 run_to_end(&manager, err) && (manager.interrupted || finish(&manager, err));
    bool pool_is_off = !sound && err->code == ESRCH;
    *outcome = (DagOutcome){.exit_code = sound ? course_exit_code(&run->course) : 1,
                            .interrupted = manager.interrupted || pool_is_off};
    if (outcome->interrupted) {
        diary_add(run, "Interrupted. The DAG goes on from here when this job next runs.");
    } else {
        AUTO_BUF Buf cause = {0};
        if (!sound) {
            error_format(&cause, err);
            diary_add(run, "ERROR: %s", buf_cstr(&cause));
        }
        diary_add(run, "**** job %d.0 (condor_DAGMAN) pid %d EXITING WITH STATUS %d", id, getpid(),
                  outcome->exit_code);
    }
    close_all(&manager);
    return sound || pool_is_off;
}
