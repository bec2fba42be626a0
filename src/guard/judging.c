/* Applying the rules to a running job, and finding the usage at which one would next act. */
#include "guard/job_signal.h"
#include "guard/supervisor_state.h"
#include "sys/clock.h"

enum { LONGEST_PEAK_SILENCE_S = 60 };

void show_usage_to_rules(const Supervisor *supervisor)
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

int64_t ceiling_bytes(const Run *run)
{
    return MAX(run->threshold_bytes, run->terms.ceiling_mib * MIB);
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

void aim(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    Subject subject = subject_now(run);
    int64_t threshold_bytes = claim_memory_threshold(&run->claim, &subject, &supervisor->scratch);
    threshold_bytes = MAX(threshold_bytes, supervisor->monitor.reading.peak_bytes + 1);
    run->told_of_nearness &= threshold_bytes == run->threshold_bytes;
    run->threshold_bytes = threshold_bytes;
    set_backstop(supervisor);
    run->slot_mib = run->terms.slot ? ad_get_int(run->terms.slot, "Memory", 0) : 0;
    keep_within_allowance(supervisor);
}

static void suspend_job(Supervisor *supervisor)
{
    memory_wait_suspend(&supervisor->wait, &supervisor->monitor.tree);
    tree_suspend(&supervisor->monitor.tree);
}

static void continue_job(Supervisor *supervisor)
{
    tree_continue(&supervisor->monitor.tree);
    memory_wait_continue(&supervisor->wait);
}

static void vacate(Supervisor *supervisor, int signal, int64_t grace_seconds)
{
    if (grace_seconds <= 0) {
        kill_job(supervisor);
        return;
    }
    signal = signal ? signal : job_signal(supervisor->run.terms.job, "KillSig");
    supervisor_signal(supervisor, signal ? signal : SIGTERM);
    continue_job(supervisor);
    let_it_hear_signal(supervisor);
}

static void carry_out(Supervisor *supervisor, const Verdict *verdict, Claim claim_before)
{
    Run *run = &supervisor->run;
    switch (verdict->action) {
    case ACTION_SUSPEND:
        suspend_job(supervisor);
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
        kill_job(supervisor);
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
    show_usage_to_rules(supervisor);
    claim_note_waiting(&supervisor->run.claim,
                       usage_waited_seconds(memory_wait_seconds(&supervisor->wait)));
    Subject subject = subject_now(&supervisor->run);
    return claim_step(&supervisor->run.claim, &subject, &supervisor->scratch);
}

/* The kernel has killed some or all of the job, so there is no work left to save by growing. */
void yield_to_backstop(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    monitor_raise_peak(&supervisor->monitor, run->backstop_bytes);
    if (run->verdict || run->ordered)
        return;
    Verdict verdict = step_claim(supervisor);
    if (verdict.for_memory)
        run->verdict = events_keep_verdict(&supervisor->events, &verdict);
}

/* A job that is being vacated must run, to clean up. */
static void follow_suspension(Supervisor *supervisor)
{
    const Run *run = &supervisor->run;
    if (run->terms.is_suspended && run->claim.activity < ACTIVITY_VACATING)
        suspend_job(supervisor);
    else if (run->claim.activity != ACTIVITY_SUSPENDED)
        continue_job(supervisor);
}

void judge(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    if (gauge_hit_backstop(&supervisor->monitor.gauge)) {
        kill_job(supervisor);
        return;
    }
    Claim before = run->claim;
    Verdict verdict = step_claim(supervisor);
    events_add_notices(&supervisor->events, &verdict);
    carry_out(supervisor, &verdict, before);
    if (run->phase != PHASE_RUNNING)
        return;
    aim(supervisor);
    tell_of_growth(supervisor);
    follow_suspension(supervisor);

    /* Rules read the clock in whole seconds, so they can change only as one begins. */
    int64_t now_ns = clock_steady_ns();
    run->judge_at_ns = now_ns + SECOND + MS - clock_read_ns(CLOCK_REALTIME) % SECOND;
    tell_of_peak(supervisor, now_ns);
}

void begin_vacating(Supervisor *supervisor, int signal)
{
    Run *run = &supervisor->run;
    Subject subject = subject_now(run);
    run->judge_at_ns = 0;
    vacate(supervisor, signal, claim_vacate(&run->claim, &subject, &supervisor->scratch));
}
