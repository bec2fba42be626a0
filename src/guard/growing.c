/* Keeping a job within what it has been allowed so far, and telling when it needs more. */
#include "guard/supervisor_state.h"
#include "sizing/lease.h"
#include "sys/clock.h"

enum { STANDING_GAP_NS = 10 * MS, LAST_WORDS_BYTES = 4 * MIB };

/* Where the lease holds the job; or INT64_MAX if it has none, or just its limit. */
static int64_t lease_end_bytes(const Run *run)
{
    int64_t lease_mib = run->terms.allowance ? run->terms.allowance->lease_mib : 0;
    if (!lease_mib || lease_mib == run->slot_mib)
        return INT64_MAX;
    return MAX(MAX(lease_mib - OVERSHOOT_MIB, 1) * MIB, run->last_words_bytes);
}

/* While it asks, a job runs on into whatever room it has been told of. */
static int64_t room_end_bytes(const Supervisor *supervisor)
{
    const Run *run = &supervisor->run;
    if (run->phase != PHASE_ASKING)
        return INT64_MAX;
    int64_t room_mib = run->terms.allowance ? run->terms.allowance->room_mib : 0;
    int64_t limit_bytes = MIN(run->threshold_bytes, supervisor->monitor.reading.peak_bytes);
    return lease_end_bytes(run) != INT64_MAX && lease_end_bytes(run) > limit_bytes
               ? INT64_MAX /* its lease is room enough */
               : limit_bytes + room_mib * MIB;
}

/* A job that was harmed, or cannot be held, starts again: with more memory, if it was asking. */
void abandon_if_wait_failed(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    const char *failure = memory_wait_failure(&supervisor->wait);
    if (!failure || run->phase == PHASE_KILLING)
        return;
    Verdict verdict =
        run->verdict ? *run->verdict : (Verdict){.action = ACTION_EVICT, .rule = RULE_CANNOT_HOLD};
    verdict.reason =
        arena_printf(&supervisor->scratch, "It could not be paused to wait for memory: %s.%s%s",
                     failure, verdict.reason ? " " : "", verdict.reason ?: "");
    run->verdict = events_keep_verdict(&supervisor->events, &verdict);
    kill_job(supervisor);
}

static void end_wait(Supervisor *supervisor)
{
    memory_wait_end(&supervisor->wait, &supervisor->monitor.tree);
    monitor_expect_growth(&supervisor->monitor);
    if (supervisor->run.first_ended_ns)
        supervisor->run.first_ended_ns = clock_steady_ns();
}

void keep_within_allowance(Supervisor *supervisor)
{
    const Run *run = &supervisor->run;
    Monitor *monitor = &supervisor->monitor;
    int64_t used_bytes = monitor->reading.memory_bytes;
    int64_t next_bytes = MIN(lease_end_bytes(run), room_end_bytes(supervisor));
    if (used_bytes >= next_bytes)
        next_bytes = memory_wait_hold(&supervisor->wait, &monitor->tree, used_bytes);
    else if (memory_wait_is_on(&supervisor->wait))
        end_wait(supervisor);
    monitor_set_marks(monitor, run->phase == PHASE_ASKING
                                   ? (Marks){next_bytes, INT64_MAX}
                                   : (Marks){run->threshold_bytes, next_bytes});
    abandon_if_wait_failed(supervisor);
    publish_usage(supervisor);
}

void let_it_hear_signal(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    if (run->phase != PHASE_RUNNING || !memory_wait_is_on(&supervisor->wait))
        return;
    run->last_words_bytes = supervisor->monitor.reading.memory_bytes + LAST_WORDS_BYTES;
    keep_within_allowance(supervisor);
}

void ask_for_memory(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    run->phase = PHASE_ASKING;
    events_add(&supervisor->events,
               (GuardEvent){.kind = GUARD_WANTS_MEMORY, .verdict = run->verdict});
    keep_within_allowance(supervisor);
}

LeaseStanding supervisor_standing(const Supervisor *supervisor)
{
    const Run *run = &supervisor->run;
    int64_t used_bytes = supervisor->monitor.reading.memory_bytes, end_bytes = lease_end_bytes(run);
    if (run_is_suspended(run))
        end_bytes = INT64_MAX; /* it could make no use of more, so it does not ask */
    return (LeaseStanding){.used_mib = divide_up(used_bytes, MIB),
                           .lease_mib = run->terms.allowance ? run->terms.allowance->lease_mib : 0,
                           .is_near = used_bytes > end_bytes - end_bytes / 16,
                           .is_held = used_bytes >= end_bytes};
}

static bool use_has_moved(const Run *run, LeaseStanding now)
{
    int64_t told_mib = run->told_standing.used_mib;
    return llabs(now.used_mib - told_mib) > told_mib / 32;
}

/* An ask is told at once, and once for each lease; other news at a bounded rate. */
static bool is_news(const Run *run, LeaseStanding now)
{
    LeaseStanding told = run->told_standing;
    bool is_new_lease = now.lease_mib != told.lease_mib;
    bool has_grown = now.used_mib > told.used_mib;
    if (now.is_held ? is_new_lease || !told.is_held : told.is_held && !is_new_lease)
        return true;
    if (now.is_near && has_grown && (is_new_lease || !told.is_near))
        return true;
    return use_has_moved(run, now) && clock_steady_ns() >= run->tell_standing_at_ns;
}

void tell_of_growth(Supervisor *supervisor)
{
    Run *run = &supervisor->run;
    Monitor *monitor = &supervisor->monitor;
    /* So that its room can be brought up to date before it needs any. */
    if (run->terms.may_grow && !run->told_of_nearness && run->phase == PHASE_RUNNING &&
        monitor->reading.peak_bytes >= run->threshold_bytes / 2) {
        run->told_of_nearness = true;
        tell(supervisor, GUARD_PEAK_MOVED);
    }

    LeaseStanding now = supervisor_standing(supervisor);
    if (!now.lease_mib || !run_is_watched(run))
        return;
    if (is_news(run, now)) {
        now.is_near &= now.used_mib > run->told_standing.used_mib || now.is_held;
        run->told_standing = now;
        run->tell_standing_at_ns = clock_steady_ns() + STANDING_GAP_NS;
        events_add(&supervisor->events, (GuardEvent){.kind = GUARD_LEASE_NEWS, .standing = now});
    } else if (use_has_moved(run, now)) {
        monitor->due_ns = MIN(monitor->due_ns, run->tell_standing_at_ns);
    }
}

void supervisor_heed_allowance(Supervisor *supervisor)
{
    if (!run_is_watched(&supervisor->run))
        return;
    keep_within_allowance(supervisor);
    tell_of_growth(supervisor);
}
