#include "guard/supervisor.h"

#include "guard/events.h"
#include "guard/job_signal.h"
#include "guard/launcher.h"
#include "guard/monitor.h"
#include "guard/sentinel.h"
#include "policy/claim.h"
#include "sys/clock.h"
#include "sys/fd.h"

#include <assert.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MS = 1000 * 1000,
    SECOND = 1000 * MS,
    FIRST_JUDGEMENT_NS = 50 * MS,
    KILL_AGAIN_NS = 5 * MS,
    LONGEST_PEAK_SILENCE_S = 60,
};

typedef enum {
    PHASE_IDLE,
    PHASE_RUNNING, /* suspended or being vacated too: the claim has those */
    PHASE_ASKING,  /* paused, until the caller has answered GUARD_WANTS_MEMORY */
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
    int64_t backstop_bytes;
    int64_t judge_at_ns, kill_again_at_ns;
    int64_t told_peak_mib, tell_peak_at_ns;
} Run;

struct Supervisor {
    Launcher launcher;
    Sentinel sentinel;
    Monitor monitor;
    Events events;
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
    Usage usage = monitor_usage(&supervisor->monitor);
    usage_write(supervisor->run.terms.job, supervisor->run.terms.slot, &usage);
}

static Subject subject_now(const Run *run)
{
    return (Subject){.rules = run->terms.rules,
                     .job = run->terms.job,
                     .slot = run->terms.slot,
                     .now = clock_epoch_s()};
}

/*
 * Past this the job is killed whatever else is going on: by the kernel if we are late, or by us if
 * it grows while paused. It is far enough that file cache has room, and a late poll loses no work.
 */
static int64_t backstop_for(int64_t threshold_bytes)
{
    return threshold_bytes > INT64_MAX / 2 ? INT64_MAX
                                           : threshold_bytes + MAX(threshold_bytes / 4, 256 * MIB);
}

static void aim(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    Subject subject = subject_now(run);
    int64_t threshold_bytes = claim_memory_threshold(&run->claim, &subject, &supervisor->scratch);
    threshold_bytes = MAX(threshold_bytes, supervisor->monitor.reading.peak_bytes + 1);
    run->backstop_bytes = backstop_for(threshold_bytes);
    monitor_set_limit(&supervisor->monitor, threshold_bytes, run->backstop_bytes);
}

static void kill_all(Supervisor *supervisor)
{
    supervisor->run.phase = PHASE_KILLING;
    gauge_kill(&supervisor->monitor.gauge, &supervisor->monitor.tree);
    supervisor->run.kill_again_at_ns = clock_steady_ns() + KILL_AGAIN_NS;
}

static void vacate(Supervisor *supervisor, int signal, int64_t grace_seconds)
{
    if (grace_seconds <= 0) {
        kill_all(supervisor);
        return;
    }
    signal = signal ? signal : job_signal(supervisor->run.terms.job, "KillSig");
    supervisor_signal(supervisor, signal ? signal : SIGTERM);
    tree_resume(&supervisor->monitor.tree);
}

static void tell(Supervisor *supervisor, GuardEventKind kind)
{
    events_add(&supervisor->events, (GuardEvent){.kind = kind});
}

static void ask_for_memory(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    run->phase = PHASE_ASKING;
    tree_pause(&supervisor->monitor.tree);
    /* SIGSTOP does not interrupt a system call that is filling memory, so the watch goes on. */
    monitor_set_limit(&supervisor->monitor, run->backstop_bytes, run->backstop_bytes);
    events_add(&supervisor->events,
               (GuardEvent){.kind = GUARD_WANTS_MEMORY, .verdict = run->verdict});
}

static void carry_out(Supervisor *supervisor, const Verdict *verdict, Claim claim_before)
{
    Run *run = &supervisor->run;
    switch (verdict->action) {
    case ACTION_SUSPEND:
        tree_pause(&supervisor->monitor.tree);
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
        tree_resume(&supervisor->monitor.tree);

    /* Rules read the clock in whole seconds, so they can change only as one begins. */
    int64_t now_ns = clock_steady_ns();
    run->judge_at_ns = now_ns + SECOND + MS - clock_read_ns(CLOCK_REALTIME) % SECOND;
    tell_of_peak(supervisor, now_ns);
}

static void finish(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    if (gauge_hit_backstop(&supervisor->monitor.gauge))
        yield_to_backstop(supervisor);
    monitor_end(&supervisor->monitor);
    write_usage(supervisor);
    publish(supervisor);
    run->phase = PHASE_IDLE;
    events_add(&supervisor->events, (GuardEvent){.kind = GUARD_ENDED,
                                                 .verdict = run->verdict,
                                                 .ordered = run->ordered,
                                                 .wait_status = run->wait_status});
}

/* The job is over when its first process is; the others do not outlive it. */
static void reap(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    Tree *tree = &supervisor->monitor.tree;
    struct rusage used;
    int status;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG | __WALL, &used)) > 0;) {
        if (!tree_is_stranger(tree, pid))
            monitor_count_reaped(&supervisor->monitor, &used);
        if (pid == run->first_pid) {
            run->first_pid = 0;
            run->wait_status = status;
        }
    }
    if (run->first_pid && run->phase != PHASE_KILLING)
        return;
    if (!tree_has_members(tree))
        finish(supervisor);
    else if (run->phase != PHASE_KILLING)
        kill_all(supervisor);
}

static void take_reading(Supervisor *supervisor)
{
    bool is_over = monitor_read(&supervisor->monitor);
    if (is_over && supervisor->run.phase == PHASE_ASKING)
        kill_all(supervisor);
    else if (is_over)
        judge(supervisor);
    publish(supervisor);
}

static int64_t due_ns(const Supervisor *supervisor)
{
    const Run *run = &supervisor->run;
    if (run->phase == PHASE_KILLING)
        return run->kill_again_at_ns;
    return MIN(supervisor->monitor.due_ns,
               run->phase == PHASE_RUNNING ? run->judge_at_ns : INT64_MAX);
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
    if (run->phase != PHASE_RUNNING && run->phase != PHASE_ASKING)
        return;
    if (now_ns >= due_ns(supervisor) || (heard_children && supervisor->monitor.is_dozing))
        take_reading(supervisor);
    if (run->phase == PHASE_RUNNING && now_ns >= run->judge_at_ns)
        judge(supervisor);
}

GuardEvent supervisor_next(Supervisor *supervisor, struct pollfd *fds, size_t fd_count,
                           int timeout_ms)
{
    assert(fd_count <= SUPERVISOR_MAX_FDS);
    struct pollfd all[SUPERVISOR_MAX_FDS + 1] = {{.fd = supervisor->children_fd, .events = POLLIN}};
    for (size_t i = 0; i < fd_count; i++) {
        fds[i].revents = 0;
        all[i + 1] = fds[i];
    }
    int64_t deadline_ns = timeout_ms < 0 ? INT64_MAX : clock_steady_ns() + (int64_t)timeout_ms * MS;

    GuardEvent event = {.kind = GUARD_WOKEN};
    for (bool woken = false; !events_take(&supervisor->events, &event) && !woken;) {
        assert(supervisor->run.phase != PHASE_IDLE);
        int64_t wait_ns = MAX(0, MIN(due_ns(supervisor), deadline_ns) - clock_steady_ns());
        struct timespec wait = {wait_ns / SECOND, wait_ns % SECOND};
        int ready = ppoll(all, fd_count + 1, &wait, NULL);
        attend(supervisor, ready > 0 && all[0].revents);
        for (size_t i = 0; ready > 0 && i < fd_count; i++)
            woken |= (fds[i].revents = all[i + 1].revents) != 0;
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
    *run = (Run){.terms = *terms, .claim = claim_begin(clock_epoch_s())};
    write_usage(supervisor);
    publish(supervisor);
    aim(supervisor);

    LaunchResult result = launcher_start(&supervisor->launcher, launch,
                                         supervisor->monitor.gauge.cgroup, &run->first_pid, err);
    if (result == LAUNCH_DONE) {
        run->phase = PHASE_RUNNING;
        run->judge_at_ns = clock_steady_ns() + FIRST_JUDGEMENT_NS;
        run->tell_peak_at_ns = run->judge_at_ns + SECOND / 2;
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

void supervisor_refuse(Supervisor *supervisor)
{
    if (supervisor->run.phase == PHASE_ASKING)
        kill_all(supervisor);
}

void supervisor_stop(Supervisor *supervisor, int signal)
{
    Run *run = &supervisor->run;
    if (run->phase == PHASE_ASKING)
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
    if (run->phase != PHASE_RUNNING && run->phase != PHASE_ASKING)
        return;
    if (run->phase == PHASE_ASKING)
        run->verdict = NULL;
    run->ordered = !run->verdict;
    kill_all(supervisor);
}

void supervisor_signal(Supervisor *supervisor, int signal)
{
    if (supervisor->run.phase != PHASE_IDLE && supervisor->run.first_pid)
        kill(supervisor->run.first_pid, signal);
}

Usage supervisor_usage(const Supervisor *supervisor)
{
    return monitor_usage(&supervisor->monitor);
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
    *supervisor = (Supervisor){.launcher = launcher_open(mark), .live = live, .children_fd = -1};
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
    events_free(&supervisor->events);
    fd_close(&supervisor->children_fd);
    arena_free(&supervisor->scratch);
    free(supervisor);
}
