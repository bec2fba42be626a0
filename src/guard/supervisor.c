#include "guard/supervisor.h"

#include "guard/events.h"
#include "guard/job_signal.h"
#include "guard/launcher.h"
#include "guard/leftovers.h"
#include "guard/memory_wait.h"
#include "guard/monitor.h"
#include "guard/runtimes.h"
#include "guard/sentinel.h"
#include "policy/claim.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/resources.h"

#include <assert.h>
#include <math.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MS = 1000 * 1000,
    SECOND = 1000 * MS,
    FIRST_JUDGEMENT_NS = 50 * MS,
    KILL_AGAIN_NS = 5 * MS,
    UNKILLABLE_NS = 2 * SECOND,
    LONGEST_PEAK_SILENCE_S = 60,
};

enum { CHILDREN_FD, ALARM_FD, OWN_FDS };

typedef enum {
    PHASE_IDLE,
    PHASE_RUNNING, /* suspended or being vacated too: the claim has those */
    PHASE_ASKING,  /* until the caller has answered GUARD_WANTS_MEMORY */
    PHASE_KILLING,
} Phase;

typedef struct {
    Phase phase;
    Terms terms;
    Claim claim;
    pid_t first_pid; /* 0 once it has been reaped */
    int wait_status;
    const Verdict *verdict; /* that is ending the run, or would if memory is refused */
    bool ordered;
    int64_t first_ended_ns; /* once only leftovers run on */
    bool spares_no_leftovers;
    int64_t threshold_bytes; /* the least usage at which a rule would act */
    int64_t backstop_bytes;
    bool told_of_nearness, told_of_blindness, told_of_backstop;
    int64_t judge_at_ns, killed_at_ns, kill_again_at_ns;
    int64_t told_peak_mib, tell_peak_at_ns;
} Run;

struct Supervisor {
    Launcher launcher;
    Sentinel sentinel;
    Monitor monitor;
    MemoryWait wait;
    Events events;
    int64_t machine_mib;
    bool can_mark;
    LiveUsage *live;
    int children_fd; /* SIGCHLD */
    Arena scratch;
    Run run;
};

static void publish(const Supervisor *supervisor)
{
    LiveUsage *live = supervisor->live;
    const Reading *reading = &supervisor->monitor.reading;
    if (!live)
        return;
    live->peak_bytes = reading->peak_bytes;
    live->memory_bytes = reading->memory_bytes;
    live->image_bytes = reading->image_bytes;
    live->user_cpu_us = reading->user_cpu_us;
    live->system_cpu_us = reading->system_cpu_us;
}

static void write_usage(const Supervisor *supervisor)
{
    Usage usage = supervisor_usage(supervisor);
    usage_write(supervisor->run.terms.job, supervisor->run.terms.slot, &usage);
}

static Subject subject_now(const Run *run)
{
    return (Subject){.rules = run->terms.rules,
                     .job = run->terms.job,
                     .slot = run->terms.slot,
                     .now = clock_epoch_s()};
}

static int64_t slot_bytes(const Run *run, const char *name)
{
    int64_t mib = run->terms.slot ? ad_get_int(run->terms.slot, name, 0) : 0;
    return MIN(MAX(mib, 0), TIB) * MIB;
}

static int64_t ceiling_bytes(const Run *run)
{
    return MAX(run->threshold_bytes, slot_bytes(run, SLOT_MEMORY_CEILING));
}

static void remark_once(Supervisor *supervisor, bool *is_told, const char *text)
{
    if (!*is_told)
        events_add_remark(&supervisor->events, text);
    *is_told = true;
}

/*
 * The kernel kills at the backstop, should we be late. It lies well above all that the job may ever
 * have, so that file cache has room, and a late reading loses no work.
 */
static void set_backstop(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    int64_t most_bytes = ceiling_bytes(run);
    Error err;
    run->backstop_bytes =
        most_bytes > INT64_MAX / 2 ? INT64_MAX : most_bytes + MAX(most_bytes / 4, 256 * MIB);
    if (!gauge_set_backstop(&supervisor->monitor.gauge, run->backstop_bytes, &err))
        remark_once(supervisor, &run->told_of_backstop, err.message);
}

static void aim(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    Subject subject = subject_now(run);
    int64_t threshold_bytes = claim_memory_threshold(&run->claim, &subject, &supervisor->scratch);
    threshold_bytes = MAX(threshold_bytes, supervisor->monitor.reading.peak_bytes + 1);
    run->told_of_nearness &= threshold_bytes == run->threshold_bytes;
    run->threshold_bytes = threshold_bytes;
    set_backstop(supervisor);
    monitor_set_limit(&supervisor->monitor, threshold_bytes);
}

static void kill_all(Supervisor *supervisor)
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

static void vacate(Supervisor *supervisor, int signal, int64_t grace_seconds)
{
    if (grace_seconds <= 0) {
        kill_all(supervisor);
        return;
    }
    signal = signal ? signal : job_signal(supervisor->run.terms.job, "KillSig");
    supervisor_signal(supervisor, signal ? signal : SIGTERM);
    tree_continue(&supervisor->monitor.tree);
}

static void tell(Supervisor *supervisor, GuardEventKind kind)
{
    events_add(&supervisor->events, (GuardEvent){.kind = kind});
}

/* A job that was harmed, or cannot be held, starts again: with more memory, if it was asking. */
static void abandon_if_wait_failed(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    const char *failure = memory_wait_failure(&supervisor->wait);
    if (!failure || run->phase == PHASE_KILLING)
        return;
    Verdict verdict = run->verdict ? *run->verdict : (Verdict){.action = ACTION_EVICT, .rule = ""};
    verdict.reason =
        arena_printf(&supervisor->scratch, "%s%sIt could not be paused to wait for memory: %s.",
                     verdict.reason ?: "", verdict.reason ? " " : "", failure);
    run->verdict = events_keep_verdict(&supervisor->events, &verdict);
    kill_all(supervisor);
}

static void end_wait(Supervisor *supervisor)
{
    memory_wait_end(&supervisor->wait, &supervisor->monitor.tree);
    monitor_expect_growth(&supervisor->monitor);
    if (supervisor->run.first_ended_ns)
        supervisor->run.first_ended_ns = clock_steady_ns();
}

/* While it asks, a job runs on into whatever room it has been told of, and is held at its end. */
static void keep_within_room(Supervisor *supervisor)
{
    Monitor *monitor = &supervisor->monitor;
    int64_t used_bytes = monitor->reading.memory_bytes;
    int64_t next_bytes = MIN(supervisor->run.threshold_bytes, monitor->reading.peak_bytes) +
                         slot_bytes(&supervisor->run, SLOT_MEMORY_ROOM);
    if (used_bytes >= next_bytes)
        next_bytes = memory_wait_hold(&supervisor->wait, &monitor->tree, used_bytes);
    else if (memory_wait_is_on(&supervisor->wait))
        end_wait(supervisor);
    monitor_set_limit(monitor, next_bytes);
    abandon_if_wait_failed(supervisor);
}

static void ask_for_memory(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    run->phase = PHASE_ASKING;
    events_add(&supervisor->events,
               (GuardEvent){.kind = GUARD_WANTS_MEMORY, .verdict = run->verdict});
    keep_within_room(supervisor);
}

static void carry_out(Supervisor *supervisor, const Verdict *verdict, Claim claim_before)
{
    Run *run = &supervisor->run;
    switch (verdict->action) {
    case ACTION_SUSPEND:
        tree_suspend(&supervisor->monitor.tree);
        tell(supervisor, GUARD_SUSPENDED);
        break;
    case ACTION_CONTINUE:
        tell(supervisor, GUARD_RESUMED);
        break;
    case ACTION_HOLD:
    case ACTION_EVICT:
    case ACTION_REMOVE:
        run->verdict = events_keep_verdict(&supervisor->events, verdict);
        if (verdict->for_memory && run->terms.may_grow) {
            run->claim = claim_before;
            ask_for_memory(supervisor);
        } else {
            vacate(supervisor, 0, verdict->grace_seconds);
        }
        break;
    case ACTION_KILL:
        kill_all(supervisor);
        break;
    default:
        break;
    }
}

static void tell_of_peak(Supervisor *supervisor, int64_t now_ns)
{
    Run *run = &supervisor->run;
    int64_t peak_mib = divide_up(supervisor->monitor.reading.peak_bytes, MIB);
    if (peak_mib == run->told_peak_mib || now_ns < run->tell_peak_at_ns)
        return;
    int64_t age_s = clock_epoch_s() - run->claim.started;
    run->told_peak_mib = peak_mib;
    run->tell_peak_at_ns = now_ns + MIN(1 + age_s / 10, LONGEST_PEAK_SILENCE_S) * SECOND - 10 * MS;
    tell(supervisor, GUARD_PEAK_MOVED);
}

static Verdict step_claim(Supervisor *supervisor)
{
    arena_reset(&supervisor->scratch);
    write_usage(supervisor);
    claim_note_waiting(&supervisor->run.claim,
                       (int64_t)ceil(memory_wait_seconds(&supervisor->wait) - 0.1));
    Subject subject = subject_now(&supervisor->run);
    return claim_step(&supervisor->run.claim, &subject, &supervisor->scratch);
}

/* The kernel has killed some or all of the job, so there is no work left to save by growing. */
static void yield_to_backstop(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    monitor_raise_peak(&supervisor->monitor, run->backstop_bytes);
    if (run->verdict || run->ordered)
        return;
    Verdict verdict = step_claim(supervisor);
    if (verdict.for_memory)
        run->verdict = events_keep_verdict(&supervisor->events, &verdict);
}

static void judge(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    if (gauge_hit_backstop(&supervisor->monitor.gauge)) {
        kill_all(supervisor);
        return;
    }
    Claim before = run->claim;
    Verdict verdict = step_claim(supervisor);
    events_add_notices(&supervisor->events, &verdict);
    carry_out(supervisor, &verdict, before);
    if (run->phase != PHASE_RUNNING)
        return;
    aim(supervisor);
    if (run->claim.activity != ACTIVITY_SUSPENDED)
        tree_continue(&supervisor->monitor.tree);
    if (memory_wait_is_on(&supervisor->wait))
        end_wait(supervisor);

    /* Rules read the clock in whole seconds, so they can change only as one begins. */
    int64_t now_ns = clock_steady_ns();
    run->judge_at_ns = now_ns + SECOND + MS - clock_read_ns(CLOCK_REALTIME) % SECOND;
    tell_of_peak(supervisor, now_ns);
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
    monitor_end(&supervisor->monitor);
    write_usage(supervisor);
    publish(supervisor);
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
        kill_all(supervisor);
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
    kill_all(supervisor);
}

static void take_reading(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    Monitor *monitor = &supervisor->monitor;
    holder_go_on(&supervisor->wait.holder);
    bool is_over = monitor_read(monitor);
    if (is_over && run->phase == PHASE_ASKING)
        keep_within_room(supervisor);
    else if (is_over)
        judge(supervisor);
    publish(supervisor);

    /* So that its room can be brought up to date before it needs any. */
    if (run->terms.may_grow && !run->told_of_nearness && run->phase == PHASE_RUNNING &&
        monitor->reading.peak_bytes >= run->threshold_bytes / 2) {
        run->told_of_nearness = true;
        tell(supervisor, GUARD_PEAK_MOVED);
    }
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

static bool is_watching(const Run *run)
{
    return run->phase == PHASE_RUNNING || run->phase == PHASE_ASKING;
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
        kill_all(supervisor);
        reap(supervisor);
    }
    if (is_watching(run) &&
        (now_ns >= due_ns(supervisor) || (heard_children && supervisor->monitor.is_dozing)))
        take_reading(supervisor);
    if (run->phase == PHASE_RUNNING && now_ns >= run->judge_at_ns)
        judge(supervisor);
    if (is_watching(run) && now_ns >= leftovers_due_ns(supervisor))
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
        int ready = ppoll(all, OWN_FDS + fd_count, &wait, NULL);
        if (ready > 0 && all[ALARM_FD].revents)
            monitor_expect_growth(&supervisor->monitor);
        attend(supervisor, ready > 0 && all[CHILDREN_FD].revents);
        for (size_t i = 0; ready > 0 && i < fd_count; i++)
            woken |= (fds[i].revents = all[OWN_FDS + i].revents) != 0;
        woken |= clock_steady_ns() >= deadline_ns;
    }
    return event;
}

LaunchResult supervisor_start(Supervisor *supervisor, const Launch *launch, const Terms *terms,
                              Error *err)
{
    Run *run = &supervisor->run;
    assert(run->phase == PHASE_IDLE);
    events_reset(&supervisor->events);
    arena_reset(&supervisor->scratch);
    monitor_begin(&supervisor->monitor);
    memory_wait_reset(&supervisor->wait);
    *run = (Run){.terms = *terms, .claim = claim_begin(clock_epoch_s())};
    write_usage(supervisor);
    publish(supervisor);
    aim(supervisor);

    Launch sized = *launch;
    sized.env =
        runtimes_environment(&supervisor->scratch, launch->env ?: (const char *const *)environ,
                             ceiling_bytes(run) / MIB, supervisor->machine_mib);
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

void supervisor_update(Supervisor *supervisor, const Terms *terms)
{
    Run *run = &supervisor->run;
    run->terms = *terms;
    run->judge_at_ns = 0;
    if (run->phase == PHASE_ASKING) {
        run->phase = PHASE_RUNNING;
        run->verdict = NULL;
    }
}

void supervisor_withdraw_room(Supervisor *supervisor)
{
    if (supervisor->run.phase != PHASE_ASKING || !supervisor->run.terms.slot)
        return;
    ad_set_int(supervisor->run.terms.slot, SLOT_MEMORY_ROOM, 0);
    keep_within_room(supervisor);
}

void supervisor_refuse(Supervisor *supervisor)
{
    if (supervisor->run.phase == PHASE_ASKING)
        kill_all(supervisor);
}

void supervisor_stop(Supervisor *supervisor, int signal)
{
    Run *run = &supervisor->run;
    if (run->phase == PHASE_ASKING || !run->first_pid)
        supervisor_kill(supervisor);
    if (run->phase != PHASE_RUNNING || run->verdict || run->ordered)
        return;
    run->ordered = true;
    run->judge_at_ns = 0;
    Subject subject = subject_now(run);
    vacate(supervisor, signal, claim_vacate(&run->claim, &subject, &supervisor->scratch));
}

void supervisor_kill(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    if (!is_watching(run))
        return;
    if (run->phase == PHASE_ASKING)
        run->verdict = NULL;
    run->ordered = !run->verdict;
    kill_all(supervisor);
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
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    supervisor->children_fd = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    return supervisor->children_fd >= 0 || fail_errno(err, "cannot receive signals");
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
