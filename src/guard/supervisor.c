/* A run from its start to its last process, and the loop that watches it. */
#include "guard/process/leftovers.h"
#include "guard/runtimes.h"
#include "guard/supervisor_state.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/resources.h"
#include "sys/signals.h"

#include <assert.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_JUDGEMENT_NS = 50 * MS, KILL_AGAIN_NS = 5 * MS, UNKILLABLE_NS = 2 * SECOND };
enum { CHILDREN_FD, ALARM_FD, EXIT_FD, OWN_FDS };

void publish_usage(const Supervisor *supervisor)
{
    LiveUsage *live = supervisor->live;
    const Reading *reading = &supervisor->monitor.reading;
    if (!live)
        return;
    live->peak_bytes = reading->peak_bytes;
    live->memory_bytes = reading->memory_bytes;
    live->lease_bytes = supervisor_standing(supervisor).lease_mib * MIB;
    live->is_held = memory_wait_is_on(&supervisor->wait) && !run_is_suspended(&supervisor->run);
    live->timeline = supervisor->monitor.timeline;
    live->image_bytes = reading->image_bytes;
    live->user_cpu_us = reading->user_cpu_us;
    live->system_cpu_us = reading->system_cpu_us;
}

void kill_job(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    gauge_kill(&supervisor->monitor.gauge, &supervisor->monitor.tree);
    int64_t now_ns = clock_steady_ns();
    if (run->phase != PHASE_KILLING)
        run->killed_at_ns = now_ns;
    else if (now_ns - run->killed_at_ns > UNKILLABLE_NS)
        tree_abandon_stuck(&supervisor->monitor.tree, UNKILLABLE_NS);
    run->phase = PHASE_KILLING;
    run->kill_again_at_ns = now_ns + KILL_AGAIN_NS;
}

static void finish(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    if (run->first_pid) /* it would not die, or may not be signalled */
        run->wait_status = W_EXITCODE(0, SIGKILL);
    if (run->phase == PHASE_ASKING) /* it has ended without the answer */
        run->verdict = NULL;
    if (gauge_hit_backstop(&supervisor->monitor.gauge))
        yield_to_backstop(supervisor);
    memory_wait_stop_clock(&supervisor->wait);
    monitor_end(&supervisor->monitor, run->threshold_bytes);
    show_usage_to_rules(supervisor);
    publish_usage(supervisor);
    run->phase = PHASE_IDLE;
    events_add(&supervisor->events, (GuardEvent){.kind = GUARD_ENDED,
                                                 .verdict = run->verdict,
                                                 .ordered = run->ordered,
                                                 .wait_status = run->wait_status});
}

/* A process that we only trace goes on to its parent, and is counted with that one. */
static void take_status(Supervisor *supervisor, pid_t pid, int status, const struct rusage *used)
{
    Run *run = &supervisor->run;
    const Tree *tree = &supervisor->monitor.tree;
    const Process *process = tree_find(tree, pid);
    bool is_child = !holder_traces(&supervisor->wait.holder, pid) || pid == run->first_pid ||
                    (process && process->stat.parent == getpid());
    holder_take_status(&supervisor->wait.holder, pid, status);
    if (WIFSTOPPED(status))
        return;
    if (is_child && !tree_is_stranger(tree, pid))
        monitor_count_reaped(&supervisor->monitor, used);
    if (pid == run->first_pid) {
        run->first_pid = 0;
        run->wait_status = status;
        run->first_ended_ns = clock_steady_ns();
        run->spares_no_leftovers = WIFSIGNALED(status);
    }
}

static void reap(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    struct rusage used;
    int status;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG | __WALL, &used)) > 0;)
        take_status(supervisor, pid, status, &used);
    abandon_if_wait_failed(supervisor);
    if (run->first_pid && run->phase != PHASE_KILLING)
        return;
    if (!tree_has_members(&supervisor->monitor.tree))
        finish(supervisor);
    else if (run->phase == PHASE_RUNNING && (run->verdict || run->ordered))
        kill_job(supervisor);
}

static int64_t leftovers_due_ns(const Supervisor *supervisor)
{
    const Run *run = &supervisor->run;
    if (run->first_pid || run->spares_no_leftovers)
        return run->first_pid ? INT64_MAX : 0;
    return memory_wait_is_on(&supervisor->wait)
               ? INT64_MAX
               : leftovers_deadline_ns(&supervisor->monitor.tree, run->first_ended_ns);
}

static void kill_leftovers_if_due(Supervisor *supervisor)
{
    tree_refresh(&supervisor->monitor.tree, REFRESH_ALL);
    if (clock_steady_ns() < leftovers_due_ns(supervisor))
        return;
    const char *names = leftovers_describe(&supervisor->monitor.tree, &supervisor->scratch);
    if (names)
        events_add_remark(&supervisor->events, names);
    supervisor->run.verdict = NULL;
    kill_job(supervisor);
}

static void take_reading(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    Monitor *monitor = &supervisor->monitor;
    holder_go_on(&supervisor->wait.holder);
    int64_t before_bytes = monitor->reading.memory_bytes;
    bool is_over = monitor_read(monitor);
    if (run->phase == PHASE_RUNNING && monitor->reading.memory_bytes >= run->threshold_bytes)
        judge(supervisor);
    else if (is_over ||
             (memory_wait_is_on(&supervisor->wait) && monitor->reading.memory_bytes < before_bytes))
        keep_within_allowance(supervisor);
    publish_usage(supervisor);
    tell_of_growth(supervisor);
    if (gauge_is_blind(&monitor->gauge, &monitor->tree))
        remark_once(supervisor, &run->told_of_blindness,
                    "the memory of some of the job's processes cannot be measured: /proc hides "
                    "them (hidepid), and the guard is in no memory cgroup");
}

static int64_t due_ns(const Supervisor *supervisor)
{
    const Run *run = &supervisor->run;
    if (run->phase == PHASE_KILLING)
        return run->kill_again_at_ns;
    int64_t soonest_ns = MIN(supervisor->monitor.due_ns, leftovers_due_ns(supervisor));
    return MIN(soonest_ns, run->phase == PHASE_RUNNING ? run->judge_at_ns : INT64_MAX);
}

static void attend(Supervisor *supervisor, bool heard_children)
{
    Run *run = &supervisor->run;
    if (heard_children) {
        struct signalfd_siginfo heard[8];
        while (read(supervisor->children_fd, heard, sizeof heard) == sizeof heard)
            continue;
        reap(supervisor);
    }
    int64_t now_ns = clock_steady_ns();
    if (run->phase == PHASE_KILLING && now_ns >= run->kill_again_at_ns) {
        kill_job(supervisor);
        reap(supervisor);
    }
    if (run_is_watched(run) &&
        (now_ns >= due_ns(supervisor) || (heard_children && supervisor->monitor.is_dozing)))
        take_reading(supervisor);
    if (run->phase == PHASE_RUNNING && now_ns >= run->judge_at_ns)
        judge(supervisor);
    if (run_is_watched(run) && now_ns >= leftovers_due_ns(supervisor))
        kill_leftovers_if_due(supervisor);
}

GuardEvent supervisor_next(Supervisor *supervisor, struct pollfd *fds, size_t fd_count,
                           int timeout_ms)
{
    assert(fd_count <= SUPERVISOR_MAX_FDS);
    struct pollfd all[OWN_FDS + SUPERVISOR_MAX_FDS] = {
        [CHILDREN_FD] = {.fd = supervisor->children_fd, .events = POLLIN}};
    for (size_t i = 0; i < fd_count; i++) {
        fds[i].revents = 0;
        all[OWN_FDS + i] = fds[i];
    }
    int64_t deadline_ns = timeout_ms < 0 ? INT64_MAX : clock_steady_ns() + (int64_t)timeout_ms * MS;

    GuardEvent event = {.kind = GUARD_WOKEN};
    for (bool woken = false; !events_take(&supervisor->events, &event) && !woken;) {
        assert(supervisor->run.phase != PHASE_IDLE);
        int64_t wait_ns = MAX(0, MIN(due_ns(supervisor), deadline_ns) - clock_steady_ns());
        struct timespec wait = {wait_ns / SECOND, wait_ns % SECOND};
        all[ALARM_FD] = supervisor->monitor.gauge.alarm;
        all[EXIT_FD] = (struct pollfd){.fd = supervisor->monitor.exit_fd, .events = POLLIN};
        int ready = ppoll(all, OWN_FDS + fd_count, &wait, NULL);
        if (ready > 0 && (all[ALARM_FD].revents || all[EXIT_FD].revents))
            monitor_expect_growth(&supervisor->monitor);
        attend(supervisor, ready > 0 && all[CHILDREN_FD].revents);
        for (size_t i = 0; ready > 0 && i < fd_count; i++)
            woken |= (fds[i].revents = all[OWN_FDS + i].revents) != 0;
        woken |= clock_steady_ns() >= deadline_ns;
    }
    return event;
}

LaunchResult supervisor_start(Supervisor *supervisor, const Launch *launch, const GuardTerms *terms,
                              Error *err)
{
    Run *run = &supervisor->run;
    assert(run->phase == PHASE_IDLE);
    events_reset(&supervisor->events);
    arena_reset(&supervisor->scratch);
    monitor_begin(&supervisor->monitor);
    memory_wait_reset(&supervisor->wait);
    *run = (Run){.terms = *terms, .claim = claim_begin(clock_epoch_s())};
    show_usage_to_rules(supervisor);
    publish_usage(supervisor);
    aim(supervisor);

    Launch sized = *launch;
    sized.env =
        runtimes_environment(&supervisor->scratch, launch->env ?: (const char *const *)environ,
                             ceiling_bytes(run) / MIB, supervisor->machine_mib);
    if (launch->is_jvm)
        runtimes_tell_jvm_quietly(&supervisor->scratch, &sized.argv, &sized.env);
    LaunchResult result = launcher_start(&supervisor->launcher, &sized,
                                         supervisor->monitor.gauge.cgroup, &run->first_pid, err);
    if (result == LAUNCH_DONE) {
        run->phase = PHASE_RUNNING;
        run->judge_at_ns = clock_steady_ns() + FIRST_JUDGEMENT_NS;
        run->tell_peak_at_ns = run->judge_at_ns + SECOND / 2;
        if (!supervisor->can_mark && !supervisor->monitor.gauge.cgroup)
            events_add_remark(&supervisor->events,
                              "if the guard is killed, only the job's first process will die with "
                              "it: the hard limits of ulimit -x, -R and -m are all finite");
    }
    return result;
}

void supervisor_update(Supervisor *supervisor, const GuardTerms *terms)
{
    Run *run = &supervisor->run;
    run->terms = *terms;
    run->judge_at_ns = 0;
    if (run->phase == PHASE_ASKING) {
        run->phase = PHASE_RUNNING;
        run->verdict = NULL;
    }
}

int64_t supervisor_read_now(Supervisor *supervisor)
{
    if (run_is_watched(&supervisor->run)) {
        monitor_expect_growth(&supervisor->monitor);
        take_reading(supervisor);
    }
    return supervisor->monitor.reading.memory_bytes;
}

void supervisor_refuse(Supervisor *supervisor)
{
    if (supervisor->run.phase == PHASE_ASKING)
        kill_job(supervisor);
}

void supervisor_stop(Supervisor *supervisor, int signal)
{
    Run *run = &supervisor->run;
    if (run->phase == PHASE_ASKING || !run->first_pid)
        supervisor_kill(supervisor);
    if (run->phase != PHASE_RUNNING || run->verdict || run->ordered)
        return;
    run->ordered = true;
    begin_vacating(supervisor, signal);
}

void supervisor_kill(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    if (!run_is_watched(run))
        return;
    if (run->phase == PHASE_ASKING)
        run->verdict = NULL;
    run->ordered = !run->verdict;
    kill_job(supervisor);
}

void supervisor_signal(Supervisor *supervisor, int signal)
{
    Run *run = &supervisor->run;
    if (run->phase != PHASE_IDLE && run->first_pid)
        kill(run->first_pid, signal);
    else if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT)
        run->spares_no_leftovers = true;
}

Usage supervisor_usage(const Supervisor *supervisor)
{
    Usage usage = monitor_usage(&supervisor->monitor);
    usage.wait_seconds = memory_wait_seconds(&supervisor->wait);
    return usage;
}

void supervisor_timeline(const Supervisor *supervisor, Buf *out)
{
    timeline_format(out, &supervisor->monitor.timeline);
}

const MeterNote *supervisor_meter(const Supervisor *supervisor)
{
    return &supervisor->monitor.gauge.note;
}

GuardMark supervisor_mark(const Supervisor *supervisor)
{
    return supervisor->launcher.mark;
}

static bool listen_for_children(Supervisor *supervisor, Error *err)
{
    supervisor->children_fd = signals_open(SIGNALS(SIGCHLD), err);
    return supervisor->children_fd >= 0;
}

Supervisor *supervisor_new(MeterChoice meter, LiveUsage *live, Error *err)
{
    GuardMark mark = mark_new();
    Supervisor *supervisor = xmalloc(sizeof *supervisor);
    *supervisor = (Supervisor){.launcher = launcher_open(mark),
                               .machine_mib = usable_memory_mib(""),
                               .can_mark = mark_can_be_set(mark),
                               .live = live,
                               .children_fd = -1};
    /* The meter comes before the sentinel, because it may need to be alone in its cgroup. */
    if (monitor_open(&supervisor->monitor, meter, mark, err) &&
        listen_for_children(supervisor, err) && sentinel_start(&supervisor->sentinel, mark, err))
        return supervisor;
    supervisor_free(supervisor);
    return NULL;
}

pid_t supervisor_first_pid(const Supervisor *supervisor)
{
    return supervisor->run.first_pid;
}

void supervisor_renew_sentinel(Supervisor *supervisor)
{
    Sentinel old = supervisor->sentinel;
    Error ignored;
    if (!sentinel_start(&supervisor->sentinel, supervisor_mark(supervisor), &ignored))
        return;
    VEC_EACH(stranger, &supervisor->monitor.tree.strangers)
        *stranger = *stranger == old.pid ? supervisor->sentinel.pid : *stranger;
    sentinel_dismiss(&old);
}

void supervisor_free(Supervisor *supervisor)
{
    supervisor_kill(supervisor);
    while (supervisor->run.phase != PHASE_IDLE)
        supervisor_next(supervisor, NULL, 0, -1);
    monitor_close(&supervisor->monitor);
    sentinel_dismiss(&supervisor->sentinel);
    meter_release();
    launcher_close(&supervisor->launcher);
    memory_wait_reset(&supervisor->wait);
    events_free(&supervisor->events);
    fd_close(&supervisor->children_fd);
    arena_free(&supervisor->scratch);
    free(supervisor);
}
